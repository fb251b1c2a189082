"""Who viewed or changed whom. An entry is stored before the data is shown or changed."""

from collections.abc import Callable, Iterable
from hashlib import blake2b
from typing import NamedTuple
from uuid import uuid4

from sqlalchemy import delete, select

from streams.database.connection import Database
from streams.database.erasure import key_of
from streams.database.tables import audit, erased
from weighpoint.web.accounts import Who

LISTED = "saw in a list"

_NEWEST_FIRST = audit.c.at.desc(), audit.c.key.desc()


class Entry(NamedTuple):
    at: float
    who: str
    did: str
    participant_id: str


class Audit:
    def __init__(self, db: Database, clock: Callable[[], float]) -> None:
        self._db, self._clock = db, clock
        self._day, self._noted = 0, set[str]()

    def note(self, who: Who, did: str, participant_ids: Iterable[str] = ("",)) -> None:
        self._put(who, did, {uuid4().hex: id for id in participant_ids})

    def note_daily(self, who: Who, did: str, participant_ids: Iterable[str]) -> None:
        """Once a day for each, where it repeats all day, as the worklist's refresh does."""
        if (day := int(self._clock() // 86_400)) != self._day:
            self._day, self._noted = day, set()
        keyed = {
            blake2b(f"{day}\n{who.name}\n{did}\n{id}".encode(), digest_size=16).hexdigest(): id
            for id in participant_ids
        }
        self._put(who, did, {k: id for k, id in keyed.items() if k not in self._noted})
        self._noted.update(keyed)

    def latest(self, limit: int, offset: int = 0) -> list[Entry]:
        query = select(*audit.c[Entry._fields]).order_by(*_NEWEST_FIRST)
        return [Entry(*row) for row in self._db.rows(query.limit(limit).offset(offset))]

    def trim(self, keep: int) -> None:
        older = select(audit.c.key).order_by(*_NEWEST_FIRST).offset(keep)
        self._db.run(delete(audit).where(audit.c.key.in_(older)))

    def _put(self, who: Who, did: str, keyed: dict[str, str]) -> None:
        """An upload may name someone who was erased, and must not bring their id back."""
        if keyed:
            hashes = {id: key_of(id) for id in keyed.values()}
            gone = set(
                self._db.column(
                    select(erased.c.hash).where(self._db.among(erased.c.hash, hashes.values()))
                )
            )
            now = self._clock()
            self._db.put(
                audit,
                [
                    (key, now, who.name, did, id)
                    for key, id in keyed.items()
                    if hashes[id] not in gone
                ],
            )
