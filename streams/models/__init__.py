"""Scores participants with ONNX Runtime. Nothing here imports a training library."""
