"""What any long-running process needs: health, probes and upkeep."""
