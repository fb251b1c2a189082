"""Offline work: the simulator, datasets and trainers."""
