"""The event schema and its readers."""
