"""Sends the outbox's alerts and rejections to their topics."""

from collections.abc import Callable

import msgspec

from streams import metrics
from streams.delivery.messages import AlertEvent
from streams.errors import Unavailable
from streams.kafka.cluster import Cluster
from streams.kafka.queues import ALERTS_QUEUE, REJECTED_QUEUE
from streams.store.contract import Message, Store

_LEASE_SECONDS = 30  # longer than the producer keeps trying
_AT_ONCE = 500
_HEADERS = [("content-type", b"application/cloudevents+json")]


class Publisher:
    def __init__(self, store: Store, cluster: Cluster, clock: Callable[[], float]) -> None:
        self._store, self._cluster, self._clock = store, cluster, clock
        self._producer = cluster.producer()

    def publish(self) -> bool:
        """Sends one round. True if there was anything to send."""
        busy = False
        for queue in (ALERTS_QUEUE, REJECTED_QUEUE):
            if messages := self._store.claim(queue, self._clock(), _LEASE_SECONDS, _AT_ONCE):
                try:
                    self._send(messages)
                except Unavailable:
                    metrics.DELIVERY_FAILURES.labels(queue).inc()
                    raise
                self._store.sent(messages)
                metrics.DELIVERED.labels(queue).inc(len(messages))
                busy = True
        return busy

    def close(self) -> None:
        self._producer.close(timeout=1)

    def _send(self, messages: list[Message]) -> None:
        with self._cluster.reachable():
            receipts = []
            for message in messages:
                if message.queue == ALERTS_QUEUE:
                    key = msgspec.json.decode(message.body, type=AlertEvent).subject.encode()
                    topic, headers = self._cluster.alerts, _HEADERS
                else:
                    key, topic, headers = message.key.encode(), self._cluster.rejected, []
                receipts.append(self._producer.send(topic, message.body, key, headers))
            for receipt in receipts:
                receipt.get()
