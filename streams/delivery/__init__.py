"""Gets messages from the outbox to where they are going, at least once."""
