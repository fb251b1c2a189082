import json

import pytest
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from streams.kafka.cluster import Cluster
from tests.support import eventually


class Feed:
    """A namespace on the real servers, seen through plain kafka-python clients."""

    def __init__(self, cli, address, namespace):
        self.cli, self.address, self.namespace = cli, address, namespace

    def start_worker(self, **env):
        worker = self.cli.start("worker", "--metrics-port", 0, **env)
        eventually(lambda: "Consuming" in worker.log.read_text() or worker.poll() is not None)
        assert worker.poll() is None
        return worker

    def create_topics(self):
        Cluster(self.address, self.namespace, partitions=3).create_topics()

    def produce(self, *messages):
        # All in one request: a pause within a history would count as an absence.
        producer = KafkaProducer(bootstrap_servers=self.address, linger_ms=30_000, batch_size=2**19)
        receipts = []
        for message in messages:
            key = message["participant_id"].encode() if isinstance(message, dict) else b"raw"
            value = json.dumps(message).encode() if isinstance(message, dict) else message
            receipts.append(producer.send(f"{self.namespace}.events", value, key))
        producer.flush(60)
        places = [receipt.get(30) for receipt in receipts]
        producer.close()
        return places

    def read(self, topic, at_least=0):
        """All that the topic holds, once it holds enough."""
        topic, found = f"{self.namespace}.{topic}", []
        consumer = KafkaConsumer(bootstrap_servers=self.address, auto_offset_reset="earliest")
        places = [TopicPartition(topic, each) for each in consumer.partitions_for_topic(topic)]
        consumer.assign(places)

        def enough():
            found.extend(r for records in consumer.poll(200).values() for r in records)
            return len(found) >= max(at_least, sum(consumer.end_offsets(places).values()))

        eventually(enough)
        consumer.close()
        return [json.loads(record.value) for record in found]


@pytest.fixture
def feed(cli, kafka_server, on_servers, namespace):
    cli.env = on_servers.env | {
        "kafka": kafka_server.address,
        "backfill_minutes": 0.01,
        "partitions": 3,
        "settle_seconds": 0.5,
    }
    return Feed(cli, kafka_server.address, namespace)
