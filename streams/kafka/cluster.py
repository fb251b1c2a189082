"""Where Kafka is, what the topics are called, and clients for it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import KafkaError, TopicAlreadyExistsError

from streams.errors import Unavailable


@dataclass(frozen=True)
class Cluster:
    servers: str  # host:port, or several with commas
    namespace: str
    partitions: int = 6

    @property
    def events(self) -> str:
        return f"{self.namespace}.events"

    @property
    def alerts(self) -> str:
        return f"{self.namespace}.alerts"

    @property
    def rejected(self) -> str:
        return f"{self.namespace}.rejected"

    @contextmanager
    def reachable(self) -> Iterator[None]:
        try:
            yield
        except KafkaError as error:
            raise Unavailable(f"Kafka at {self.servers} is unavailable: {error}") from error

    def create_topics(self) -> None:
        """Only those that are missing. The broker's default sets their replication."""
        wanted = {self.events: self.partitions, self.alerts: self.partitions, self.rejected: 1}
        with self.reachable(), closing(KafkaAdminClient(**self._connection())) as admin:
            for topic in wanted.keys() - set(admin.list_topics()):
                with suppress(TopicAlreadyExistsError):  # another worker was quicker
                    admin.create_topics({topic: {"num_partitions": wanted[topic]}})
            admin.wait_for_topics(list(wanted))

    def producer(self) -> KafkaProducer:
        with self.reachable():
            return KafkaProducer(
                **self._connection(),
                acks="all",
                batch_size=256 * 1024,
                max_block_ms=10_000,
                request_timeout_ms=10_000,
                delivery_timeout_ms=20_000,
            )

    def consumer(self) -> KafkaConsumer:
        """One that joins no group and commits nothing."""
        with self.reachable():
            return KafkaConsumer(
                **self._connection(), enable_auto_commit=False, auto_offset_reset="earliest"
            )

    def _connection(self) -> dict[str, Any]:
        return {"bootstrap_servers": self.servers.split(","), "bootstrap_timeout_ms": 10_000}
