"""What a participant's events come to: entries, corrections, and their current episode."""
