"""The fetches that Faust has handed over, until they are in the log."""

import asyncio
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from streams.kafka.reader import Fetch

_MOST_BYTES = 2_500_000  # the batches that the engine overlaps, and the next
_MESSAGE_BYTES = 100  # what each adds to its own size


class _Held(NamedTuple):
    fetch: Fetch
    size: int
    ack: Callable[[], object]  # tells Faust that its offset may be committed


class Inbox:
    """The event loop fills it, while the engine's thread takes from it."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self.arrived, self._left = asyncio.Event(), asyncio.Event()
        self._waiting, self._taken = deque[_Held](), deque[_Held]()
        self._bytes = 0

    def __bool__(self) -> bool:
        return self._bytes > 0

    @property
    def is_full(self) -> bool:
        return self._bytes > _MOST_BYTES

    async def put(self, event: Any) -> None:
        """Returns once there is room for another."""
        self._waiting.append(held := _Held(event.value, _size(event.value), event.ack))
        self._bytes += held.size
        self.arrived.set()
        while self.is_full:
            self._left.clear()
            await self._left.wait()

    def take(self) -> list[Fetch]:
        """All that it holds, also what was taken before a fault."""
        while self._waiting:
            self._taken.append(self._waiting.popleft())
        return [held.fetch for held in self._taken]

    def take_next(self, expected: Mapping[int, int]) -> Fetch | None:
        """One more, if it begins at the offset that is expected in its partition."""
        fetch = self._waiting[0].fetch if self._waiting else None
        if fetch is None or fetch.offsets[0] != expected.get(fetch.partition, 0):
            return None
        self._taken.append(self._waiting.popleft())
        return fetch

    def acknowledge(self, stored: Mapping[int, int]) -> None:
        """Those that were taken, in order, as far as they are in the log."""
        over = []
        while self._taken and _is_stored(self._taken[0].fetch, stored):
            over.append(self._taken.popleft())
        if over:
            self._loop.call_soon_threadsafe(self._release, over)

    def _release(self, over: list[_Held]) -> None:
        for held in over:
            held.ack()
            self._bytes -= held.size
        self._left.set()


def _is_stored(fetch: Fetch, stored: Mapping[int, int]) -> bool:
    return fetch.offsets[-1] < stored.get(fetch.partition, 0)


def _size(fetch: Fetch) -> int:
    return sum(map(len, fetch.values)) + _MESSAGE_BYTES * len(fetch.values)
