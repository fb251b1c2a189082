"""The outbox queues that end in Kafka topics."""

ALERTS_QUEUE = "kafka-alerts"
REJECTED_QUEUE = "kafka-rejected"
