"""Sets aside a state or an event that always fails, so that the rest can go on.

A few failures are the data's fault. Many are the program's, and then stopping loses the least.
"""

import logging
import re
import traceback
from collections.abc import Callable, Sequence
from hashlib import blake2b
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from streams.errors import WeighpointError
from streams.store.contract import Record, Store

log = logging.getLogger(__name__)
T = TypeVar("T")

TABLE = "set_aside"
FAILED_REASON = "Weighpoint fails on this event; `weighpoint doctor` has the cause"
_WINDOW_SECONDS = 600


class SetAside(Struct, omit_defaults=True):
    participant_id: str  # empty for a message that could not be read at all
    cause: str
    state: bytes | None = None
    event: bytes | None = None


class Quarantine:
    def __init__(self, store: Store, limit: int, now: float) -> None:
        self._store, self._limit, self._now = store, limit, now

    def search(
        self, items: Sequence[T], attempt: Callable[[Sequence[T]], object]
    ) -> list[tuple[T, Exception]]:
        """Runs `attempt` on all of them in parts, and returns those that fail even alone."""
        failed: list[tuple[T, Exception]] = []
        parts = [items]
        while parts:
            part = parts.pop()
            try:
                attempt(part)
            except WeighpointError:
                raise
            except Exception as error:
                if len(part) > 1:
                    parts += [part[len(part) // 2 :], part[: len(part) // 2]]
                    continue
                failed.append((part[0], error))
                if len(failed) > self._limit:
                    raise self._flood(cause(error)) from None
        return failed

    def keep(self, items: Sequence[SetAside]) -> None:
        """Stores them all, or none if that would be a flood."""
        recent = {
            record.key
            for record in self._store.records(TABLE, limit=self._limit + 1)
            if record.at > self._now - _WINDOW_SECONDS
        }
        records = [Record(TABLE, key(each), msgspec.json.encode(each), self._now) for each in items]
        if len(recent | {record.key for record in records}) > self._limit:
            raise self._flood(items[0].cause)
        self._store.put(*records)
        for item, record in zip(items, records, strict=True):
            if record.key not in recent:
                what = "an event" if item.state is None else "a participant's state"
                log.error("Set aside %s: %s. Run `weighpoint doctor`.", what, item.cause)

    def _flood(self, cause: str) -> WeighpointError:
        return WeighpointError(
            f"More than {self._limit} states or events failed within ten minutes ({cause}). "
            "Stopping, so that no more are set aside. Mend the cause, or raise failure_limit."
        )


def key(item: SetAside) -> str:
    content = msgspec.json.encode((item.participant_id, item.state, item.event))
    return blake2b(content, digest_size=12).hexdigest()


def everything(store: Store) -> list[SetAside]:
    return [msgspec.json.decode(record.value, type=SetAside) for record in store.scan(TABLE)]


def forget(store: Store, participant_id: str) -> None:
    """Drops the messages that could not be read at all, and that name this person."""
    written = re.escape(msgspec.json.encode(participant_id)[1:-1])
    named = re.compile(rb'"participant_id"\s*:\s*"?%b["\s,}]|"Patient/%b"' % (written, written))
    for item in everything(store):
        if not item.participant_id and named.search(item.event or b""):
            store.delete(TABLE, key(item))


def cause(error: Exception) -> str:
    """Its type and place. Its text is left out of logs, since it may quote a participant's data."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} in {Path(frame.filename).name}, line {frame.lineno}"
