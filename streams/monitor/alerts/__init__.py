"""One small function a rule; `decide` lists them and keeps the alerts in step."""
