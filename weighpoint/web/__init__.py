"""The coach's page and the HTTP API."""
