"""Under light load, fetching and assessing take turns.

They share one interpreter. Side by side, Faust would fetch every few events and interrupt the
engine each time, and both would take twice as long.
"""

import asyncio
from contextlib import suppress

# Neither waits longer than this for the other.
_AGENT_SECONDS, _FETCH_SECONDS = 0.05, 0.01
# The first fetch was sent before the agent's turn began, so only the second is up to date.
_FETCHES = 2


class Turns:
    def __init__(self) -> None:
        self._may_fetch, self._fetched, self._fetches = asyncio.Event(), asyncio.Event(), 0
        self._may_fetch.set()

    async def before_fetch(self) -> None:
        await _wait(self._may_fetch, _AGENT_SECONDS)

    def after_fetch(self) -> None:
        self._fetches += 1
        if self._fetches == _FETCHES:
            self._fetched.set()

    def before_work(self) -> None:
        self._may_fetch.clear()

    async def after_work(self) -> None:
        self._fetches = 0
        self._fetched.clear()
        self._may_fetch.set()
        await _wait(self._fetched, _FETCH_SECONDS)


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
