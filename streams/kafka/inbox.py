"""The fetches that Faust has handed over, until they are in the log."""

import asyncio
from collections import deque
from collections.abc import Mapping
from typing import Any

from streams.kafka.reader import Fetch

_MOST_BYTES = 2_500_000  # the batches that the engine overlaps, and the next
_MESSAGE_BYTES = 100  # what each adds to its own size


class Inbox:
    """The event loop fills it, while the engine's thread takes from it."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self.arrived, self._left = asyncio.Event(), asyncio.Event()
        self._waiting, self._taken = deque[Any](), deque[Any]()  # Faust's events
        self._bytes = 0

    def __bool__(self) -> bool:
        return self._bytes > 0

    async def put(self, event: Any) -> None:
        """Returns once there is room for another."""
        self._bytes += _size(event.value)
        self._waiting.append(event)
        self.arrived.set()
        while self._bytes > _MOST_BYTES:
            self._left.clear()
            await self._left.wait()

    def take(self) -> list[Fetch]:
        """All that it holds, also what was taken before a fault."""
        while self._waiting:
            self._taken.append(self._waiting.popleft())
        return [event.value for event in self._taken]

    def take_next(self, expected: Mapping[int, int]) -> Fetch | None:
        """One more, if it begins at the offset that is expected in its partition."""
        fetch: Fetch | None = self._waiting[0].value if self._waiting else None
        if fetch is None or fetch.offsets[0] != expected.get(fetch.partition, 0):
            return None
        self._taken.append(self._waiting.popleft())
        return fetch

    def acknowledge(self, stored: Mapping[int, int]) -> None:
        """Those that were taken, in order, as far as they are in the log."""
        while self._taken:
            fetch = self._taken[0].value
            if fetch.offsets[-1] >= stored.get(fetch.partition, 0):
                return
            self._loop.call_soon_threadsafe(self._release, self._taken.popleft())

    def _release(self, event: Any) -> None:
        event.ack()
        self._bytes -= _size(event.value)
        self._left.set()


def _size(fetch: Fetch) -> int:
    return sum(map(len, fetch.values)) + _MESSAGE_BYTES * len(fetch.values)
