"""Removes a person from the store, and keeps them out of it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import blake2b

import msgspec

from streams.store import progress
from streams.store.contract import Receipt, Record, Store

TABLE = "erased"
_PLACE = re.compile(r"participant (.+) at \d{4}-.*")  # where an import puts a refused event


def erase(store: Store, participant_id: str, now: float) -> bool:
    """False if they had no state. Safe to run again after an interruption."""
    found = store.remove(participant_id, Record(TABLE, _tombstone(participant_id), b"{}", now))
    for queue in store.queues():
        store.sent([m for m in store.waiting(queue) if _mentions(m.body, participant_id)])
    for table in store.tables():
        for record in store.scan(table):
            if _mentions(record.value, participant_id):
                store.delete(table, record.key)
    store.write([], Receipt({progress.LAST_ERASURE: now}))
    return found


def erased(store: Store, participant_ids: Sequence[str]) -> set[str]:
    found = store.get_many(TABLE, [_tombstone(id) for id in participant_ids])
    return {id for id, tombstone in zip(participant_ids, found, strict=True) if tombstone}


def named_in(value: bytes) -> set[str]:
    """The participants whom a record or a message is about."""
    try:
        return set(_named(msgspec.json.decode(value)))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return set()


def _named(value: object) -> Iterator[str]:
    if isinstance(value, list):
        for each in value:
            yield from _named(each)
    elif isinstance(value, dict):
        for key, each in value.items():
            if key in ("participant_id", "subject") and isinstance(each, str | int):
                yield str(each).strip()
            elif key == "file" and (place := _PLACE.fullmatch(str(each))):
                yield place[1]
            elif key == "text" and isinstance(each, str):  # a rejected line, quoted
                with suppress(UnicodeError):
                    yield from named_in(each.encode())
            else:
                yield from _named(each)


def _mentions(value: bytes, participant_id: str) -> bool:
    return participant_id in named_in(value)


def _tombstone(participant_id: str) -> str:
    return blake2b(participant_id.encode(), digest_size=16, person=b"erased").hexdigest()
