"""Who viewed or changed whom. An entry is stored before the data is shown or changed."""

from collections.abc import Callable, Collection, Iterable, Iterator
from hashlib import blake2b
from typing import NamedTuple
from uuid import uuid4

from sqlalchemy import delete, literal, or_, select, tuple_, union_all

from streams.database.connection import Database
from streams.database.erasure import key_of
from streams.database.many import among
from streams.database.tables import audit, erased, imports
from weighpoint.web.accounts import Who

LISTED, UPLOADED = "saw in a list", "uploaded"

_NEWEST_FIRST = audit.c.at.desc(), audit.c.key.desc()


class Entry(NamedTuple):
    at: float
    who: str
    did: str
    participant_id: str


class Search(NamedTuple):
    text: str = ""  # part of who did it, what they did, or to whom
    tokens: Collection[str] = ()  # those whose label has that text
    who: str | None = None
    since: float | None = None
    before: float | None = None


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

    def pages(self, size: int) -> Iterator[list[Entry]]:
        """Newest first. An offset would repeat entries whenever more are added between pages."""
        query = select(*audit.c[Entry._fields], audit.c.key).order_by(*_NEWEST_FIRST).limit(size)
        rows = self._db.rows(query)
        while rows:
            yield [Entry(*row[:-1]) for row in rows]
            last = rows[-1].at, rows[-1].key
            rows = self._db.rows(query.where(tuple_(audit.c.at, audit.c.key) < last))

    def find(self, search: Search, limit: int, offset: int) -> list[Entry]:
        """An import is one line. Its line for each person shows in a search for their id."""
        each = select(*audit.c[Entry._fields], audit.c.key).where(
            (audit.c.did != UPLOADED) | (audit.c.participant_id == search.text)
        )
        did = literal("imported ").concat(imports.c.files)
        whole = select(imports.c.at, imports.c.by, did, literal(""), imports.c.id)
        whole = whole.where(imports.c.files != "[]")  # an undo or a restore names no file
        *columns, key = union_all(each, whole).subquery().c
        at, who, *_ = columns
        query = select(*columns).order_by(at.desc(), key.desc())
        if search.text:
            has_it = (column.icontains(search.text, autoescape=True) for column in columns[1:])
            query = query.where(or_(who.in_(search.tokens), *has_it))
        if search.who:
            query = query.where(who == search.who)
        if search.since is not None:
            query = query.where(at >= search.since)
        if search.before is not None:
            query = query.where(at < search.before)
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
                    select(erased.c.hash).where(among(erased.c.hash)), these=list(hashes.values())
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
