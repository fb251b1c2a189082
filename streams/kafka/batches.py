"""Moves messages from Faust's consumer to its agent in bulk.

For every message Faust would start four tasks and turn the event loop several times, which costs
as much as the monitor's own work on an event.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from faust.transport.drivers import aiokafka as driver
from faust.types import TP, EventT, Message

from streams.kafka.turns import Turns

# The agent's queue is bounded by bytes, below, since one message may hold thousands of events.
QUEUE_MESSAGES = 2**31
# The agent takes up to this much at once: several batches, which the engine overlaps.
HAND_BYTES = 1_250_000
_LIGHT_BYTES = 20_000  # with less in hand than this, the worker is keeping up
_AHEAD_BYTES = 8_000_000
_MESSAGE_BYTES = 1000  # what Faust's objects add to each
_YIELD_EVERY = 1024
_POLL_SECONDS = 0.005


class BulkConsumer(driver.Consumer):
    logger = driver.logger
    _ahead = 0  # bytes queued since the agent last had them all

    @cached_property
    def turns(self) -> Turns:
        return Turns()

    async def getmany(self, timeout: float) -> AsyncIterator[tuple[TP, Message]]:
        """Delivers what simply comes next. A gap, a repeat or a rebalance is left to Faust."""
        while self._is_far_ahead() and self.flow_active:
            await asyncio.sleep(_POLL_SECONDS)
        await self.turns.before_fetch()
        count = 0
        async for place, message in super().getmany(timeout):
            self._ahead += _MESSAGE_BYTES + len(message.value or b"")
            if self._read_offset[place] == message.offset - 1 and self.app.flow_control.is_active():
                await self.callback(message)
                self._read_offset[place] = message.offset
            else:
                yield place, message
            if (count := count + 1) % _YIELD_EVERY == 0:
                await asyncio.sleep(0)
        self.turns.after_fetch()

    def busy(self) -> set[int]:
        """The partitions with a message that the agent has yet to finish."""
        queues: list[Any] = [topic.queue for topic in self.app.topics]
        queued = [event.message for queue in queues for event in queue._queue]
        # Faust goes on listing a message that was acknowledged before, as after a rebalance.
        return {m.partition for m in (*queued, *self._unacked_messages) if not m.acked}

    def _is_far_ahead(self) -> bool:
        if all(topic.empty() for topic in self.app.topics):
            self._ahead = 0
        return self._ahead > _AHEAD_BYTES


async def batches(stream: Any) -> AsyncIterator[list[EventT[bytes]]]:
    """Whatever has arrived, without waiting for more. The caller acknowledges each event."""
    queue, consumer = stream.channel.queue, stream.app.consumer
    with suppress(StopAsyncIteration):  # how Faust closes the queue
        while True:
            batch = [await queue.get()]
            size = len(batch[0].message.value or b"")
            while size < HAND_BYTES and not queue.empty():
                batch.append(queue.get_nowait())
                size += len(batch[-1].message.value or b"")
            # A rebalance or a shutdown waits for these.
            consumer._unacked_messages.update(event.message for event in batch)
            # Or Faust would report that the stream stands still.
            places = {event.message.tp for event in batch}
            stream.app.monitor.stream_inbound_time.update(dict.fromkeys(places, time.monotonic()))
            if size < _LIGHT_BYTES:
                consumer.turns.before_work()
                yield batch
                await consumer.turns.after_work()
            else:
                yield batch
