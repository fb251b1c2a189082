"""Sends the outbox's alerts, rejections and scores to their topics."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from streams import metrics
from streams.database import outbox
from streams.database.connection import Database
from streams.database.outbox import ALERTS_QUEUE, REJECTED_QUEUE, SCORES_QUEUE, Message
from streams.errors import Unavailable
from streams.kafka.cluster import Cluster

_LEASE_SECONDS = 30  # longer than the producer keeps trying
_AT_ONCE = 500
_HEADERS = [("content-type", b"application/cloudevents+json")]


class Publisher:
    def __init__(self, db: Database, cluster: Cluster, clock: Callable[[], float]) -> None:
        self._db, self._cluster, self._clock = db, cluster, clock
        self._producer = cluster.producer()

    def publish(self) -> bool:
        """Sends one round. True if there was anything to send."""
        # Each queue is on its way before the next is claimed. Then all are waited for, even if
        # a later one could not be sent.
        busy = False
        with ExitStack() as settling:
            for queue in (ALERTS_QUEUE, REJECTED_QUEUE, SCORES_QUEUE):
                if messages := outbox.claim(
                    self._db, queue, self._clock(), _LEASE_SECONDS, _AT_ONCE
                ):
                    with self._delivering(queue):
                        receipts = [self._send(message) for message in messages]
                    settling.callback(self._settle, queue, messages, receipts)
                    busy = True
        return busy

    def close(self) -> None:
        self._producer.close(timeout=1)

    def _send(self, message: Message) -> Any:
        if message.queue == REJECTED_QUEUE:
            return self._producer.send(self._cluster.rejected, message.body, message.key.encode())
        topic = self._cluster.alerts if message.queue == ALERTS_QUEUE else self._cluster.scores
        key = (message.participant_id or "").encode()
        return self._producer.send(topic, message.body, key, _HEADERS)

    def _settle(self, queue: str, messages: list[Message], receipts: list[Any]) -> None:
        with self._delivering(queue):
            for receipt in receipts:
                receipt.get()
        outbox.sent(self._db, messages)
        metrics.DELIVERED.labels(queue).inc(len(messages))

    @contextmanager
    def _delivering(self, queue: str) -> Iterator[None]:
        try:
            with self._cluster.reachable():
                yield
        except Unavailable:
            metrics.DELIVERY_FAILURES.labels(queue).inc()
            raise
