"""Sends one of the outbox's queues to its topic: alerts, rejections or scores."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError

from streams import metrics
from streams.database import outbox
from streams.database.outbox import ALERTS_QUEUE, REJECTED_QUEUE, SCORES_QUEUE, Message
from streams.engine.engine import Engine
from streams.kafka.cluster import Cluster

QUEUES = (ALERTS_QUEUE, REJECTED_QUEUE, SCORES_QUEUE)

# The client may try for three requests' time after a round is given up. The lease outlasts that,
# or a message could land after the newer one that another worker has sent in its place.
_ROUND_SECONDS, _REQUEST_SECONDS, _LEASE_SECONDS = 10, 5, 30
_AT_ONCE = 1000
_HEADERS = [("content-type", b"application/cloudevents+json")]

Aside = Callable[[Callable[[], Any]], Awaitable[Any]]  # runs blocking work off the event loop


class Publisher:
    """It sends with Faust's client, whose messages cost a third of kafka-python's."""

    def __init__(self, queue: str, engine: Engine, cluster: Cluster, aside: Aside) -> None:
        self.queue, self._engine, self._cluster, self._aside = queue, engine, cluster, aside
        self._producer: AIOKafkaProducer | None = None

    async def publish(self) -> bool:
        """Sends one round. True if more may be waiting."""
        db, now = self._engine.db, self._engine.clock()
        claim = partial(outbox.claim, db, self.queue, now, _LEASE_SECONDS, _AT_ONCE)
        if not (messages := await self._aside(claim)):
            return False
        await self._send_all(messages)
        await self._aside(partial(outbox.sent, db, messages))
        metrics.DELIVERED.labels(self.queue).inc(len(messages))
        return len(messages) == _AT_ONCE

    async def close(self) -> None:
        """The next round begins with a new client."""
        producer, self._producer = self._producer, None
        if producer:
            with suppress(KafkaError, OSError):
                await producer.stop()

    async def _send_all(self, messages: list[Message]) -> None:
        """Returns once the broker has them all."""
        receipts: list[asyncio.Future[Any]] = []
        try:
            async with asyncio.timeout(_ROUND_SECONDS):
                for message in messages:
                    receipts.append(await self._send(message))
                await asyncio.gather(*receipts)
        except (KafkaError, OSError) as error:
            asyncio.gather(*receipts, return_exceptions=True)  # or each would be logged
            metrics.DELIVERY_FAILURES.labels(self.queue).inc()
            await self.close()
            raise await self._aside(partial(self._cluster.fault, error)) from error

    async def _send(self, message: Message) -> Any:
        """Returns its receipt."""
        cluster = self._cluster
        if not self._producer:
            options = cluster.options() | {"request_timeout_ms": 1000 * _REQUEST_SECONDS}
            self._producer = AIOKafkaProducer(**options, acks="all", max_batch_size=256 * 1024)
            await self._producer.start()
        if self.queue == REJECTED_QUEUE:
            return await self._producer.send(cluster.rejected, message.body, message.key.encode())
        topic = cluster.alerts if self.queue == ALERTS_QUEUE else cluster.scores
        key = (message.participant_id or "").encode()
        return await self._producer.send(topic, message.body, key, headers=_HEADERS)
