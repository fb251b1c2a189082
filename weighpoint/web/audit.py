"""Who viewed or changed whom. An entry is stored before the data is shown or changed."""

import time
from collections.abc import Iterable
from hashlib import blake2b
from uuid import uuid4

import msgspec
from msgspec import Struct

from streams.store.contract import Record, Store
from weighpoint.web.accounts import Who

TABLE = "audit"
LISTED = "saw in a list"


class Entry(Struct):
    at: float
    who: str
    did: str
    participant_id: str


class Audit:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._day, self._noted = 0, set[str]()

    def note(self, who: Who, did: str, participant_ids: Iterable[str] = ("",)) -> None:
        self._put(who, did, {uuid4().hex: id for id in participant_ids})

    def note_daily(self, who: Who, did: str, participant_ids: Iterable[str]) -> None:
        """Once a day for each, where it repeats all day, as the worklist's refresh does."""
        if (day := int(time.time() // 86_400)) != self._day:
            self._day, self._noted = day, set()
        keyed = {
            blake2b(f"{day}\n{who.name}\n{did}\n{id}".encode(), digest_size=16).hexdigest(): id
            for id in participant_ids
        }
        self._put(who, did, {k: id for k, id in keyed.items() if k not in self._noted})
        self._noted.update(keyed)

    def latest(self, limit: int, offset: int = 0) -> list[Entry]:
        records = self._store.records(TABLE, limit=limit, offset=offset)
        return [msgspec.json.decode(record.value, type=Entry) for record in records]

    def _put(self, who: Who, did: str, keyed: dict[str, str]) -> None:
        now = time.time()
        if records := [
            Record(TABLE, key, msgspec.json.encode(Entry(now, who.name, did, id)), now)
            for key, id in keyed.items()
        ]:
            self._store.put(*records)
