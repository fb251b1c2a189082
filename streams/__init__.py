"""The engine and everything it needs to run: events, monitor, models, database and Kafka."""
