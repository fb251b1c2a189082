"""When someone was seen, when they are expected, and their habit."""
