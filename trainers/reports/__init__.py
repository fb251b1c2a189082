"""Self-contained HTML reports. Nothing here imports a training library."""
