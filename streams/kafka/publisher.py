"""Sends the outbox's alerts, rejections and scores to their topics."""

from collections.abc import Callable
from typing import Any

from streams import metrics
from streams.database import outbox
from streams.database.connection import Database
from streams.database.outbox import ALERTS_QUEUE, REJECTED_QUEUE, SCORES_QUEUE, Message
from streams.errors import Unavailable
from streams.kafka.cluster import Cluster

QUEUES = (ALERTS_QUEUE, REJECTED_QUEUE, SCORES_QUEUE)

_LEASE_SECONDS = 30  # longer than the producer keeps trying
_AT_ONCE = 1000
_HEADERS = [("content-type", b"application/cloudevents+json")]


class Publisher:
    """Each queue may have a thread of its own, so that alerts wait for nothing else."""

    def __init__(self, db: Database, cluster: Cluster, clock: Callable[[], float]) -> None:
        self._db, self._cluster, self._clock = db, cluster, clock
        self._producer = cluster.producer()

    def publish(self, queue: str) -> bool:
        """Sends one round. True if more may be waiting."""
        if not (messages := outbox.claim(self._db, queue, self._clock(), _LEASE_SECONDS, _AT_ONCE)):
            return False
        try:
            with self._cluster.reachable():
                for receipt in [self._send(message) for message in messages]:
                    receipt.get()
        except Unavailable:
            metrics.DELIVERY_FAILURES.labels(queue).inc()
            raise
        outbox.sent(self._db, messages)
        metrics.DELIVERED.labels(queue).inc(len(messages))
        return len(messages) == _AT_ONCE

    def close(self) -> None:
        self._producer.close(timeout=1)

    def _send(self, message: Message) -> Any:
        if message.queue == REJECTED_QUEUE:
            return self._producer.send(self._cluster.rejected, message.body, message.key.encode())
        topic = self._cluster.alerts if message.queue == ALERTS_QUEUE else self._cluster.scores
        key = (message.participant_id or "").encode()
        return self._producer.send(topic, message.body, key, _HEADERS)
