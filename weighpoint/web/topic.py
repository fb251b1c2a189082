"""The way to the events topic. Coaches keep their worklists while the broker is away."""

from collections.abc import Sequence
from contextlib import suppress

from streams.errors import Unavailable, WeighpointError
from streams.events.schema import Event
from streams.kafka.cluster import Cluster
from streams.kafka.producer import EventProducer


class EventsTopic:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._producer: EventProducer | None = None
        with suppress(Unavailable):  # a wrong password, though, stops the start
            self.connect()

    def connect(self) -> None:
        """A job of its own, so that no request waits for it."""
        self._producer = self._producer or EventProducer(self._cluster)

    def send(self, events: Sequence[Event]) -> None:
        if self._producer is None:
            raise Unavailable(f"Kafka at {self._cluster.servers} has not answered yet.")
        try:
            self._producer.send(events)
        except WeighpointError as error:
            # Even a refused sign-in is no fault of the sender's, who should try again.
            raise Unavailable(str(error)) from None

    def close(self) -> None:
        if self._producer:
            self._producer.close()
