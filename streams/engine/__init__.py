"""Takes batches through the monitor: from a feed, from files, at midnight, and in a replay."""
