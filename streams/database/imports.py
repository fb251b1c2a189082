"""The list of imports, and what a reader of files may ask about the earlier ones."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from hashlib import blake2b
from typing import NamedTuple

import msgspec
from sqlalchemy import delete, select, tuple_

from streams.database import aliases, log, tables
from streams.database.connection import Database, as_json
from streams.database.many import among
from streams.events.schema import Event
from streams.files.options import Earlier
from streams.monitor.history.log import events_in

# An undo has a row of its own, and so has a restored export. Neither names a file.
UNDO, _NO_FILES = "undo-", "[]"
_imports, _log = tables.imports.c, tables.log.c


class Import(NamedTuple):
    id: str
    at: float
    by: str
    files: list[str]
    undone: tuple[float, str] | None  # when, and by whom


def begin(db: Database, id: str, at: float, by: str, files: list[str]) -> None:
    db.put(tables.imports, [(id, at, by, as_json(files))])


def note_undone(db: Database, id: str, at: float, by: str) -> None:
    with db.writing():
        db.put(tables.imports, [(UNDO + id, at, by, _NO_FILES)], replacing=())
        db.run(delete(tables.rejections).where(tables.rejections.c.import_id == id))


def listed(db: Database) -> list[Import]:
    """Newest first."""
    rows = db.rows(select(tables.imports).order_by(_imports.at.desc(), _imports.id))
    when = {id: (at, by) for id, at, by, _ in rows}
    return [
        Import(id, at, by, msgspec.json.decode(files), when.get(UNDO + id))
        for id, at, by, files in rows
        if files != _NO_FILES
    ]


def people_in(db: Database, id: str) -> list[str]:
    """It reads the whole log: an index would slow every commit for the sake of a rare undo."""
    return sorted(db.column(select(_log.participant_id).where(_log.import_id == id).distinct()))


def mapping_for(db: Database, headings: Sequence[str]) -> dict[str, str]:
    """The uses that a manager last chose for a table with this header."""
    found = tables.mappings.c
    uses = db.value(select(found.uses).where(found.header == _hash(headings)))
    chosen = msgspec.json.decode(uses or "[]")
    return {heading: use for heading, use in zip(headings, chosen, strict=False) if use}


def remember(db: Database, headings: Sequence[str], mapping: Mapping[str, str]) -> None:
    db.put(tables.mappings, [(_hash(headings), as_json([mapping.get(h, "") for h in headings]))])


def _hash(headings: Sequence[str]) -> str:
    return blake2b(as_json(headings).encode(), digest_size=16).hexdigest()


class Stored(Earlier):
    def __init__(self, db: Database) -> None:
        super().__init__(aliases.read(db))
        self._db = db

    def events_of(self, participant_id: str) -> Sequence[Event]:
        if not (id := self.record_of(participant_id)).isprintable():
            return ()
        return events_in(log.read(self._db, [id])[id])

    def known(self, ids: Collection[str]) -> set[str]:
        id = tables.participants.c.id
        found = self._db.column(select(id).where(among(id)), these=list(ids)) if ids else []
        return {*found, *self.aliases.keys() & ids}

    def members_of(self, groups: Collection[str]) -> Sequence[str]:
        people = tables.participants.c
        present = self._db.column(select(people.id).where(among(people.group)), these=list(groups))
        return sorted({*present, *self._whose("cohort", groups)})

    def named(self, event_ids: Collection[str]) -> Iterator[Event]:
        wanted = set(event_ids)
        for id in sorted(self._whose("event_id", wanted, like="%/%")):  # as FHIR's ids are
            yield from (each for each in self.events_of(id) if each.event_id in wanted)

    def _whose(self, field: str, values: Collection[str], like: str = "%") -> set[str]:
        """Who has an event with one of these values. It searches the whole log."""
        key, text, whose = (_log.participant_id, _log.seq), _log["items"], set[str]()
        query = (
            select(*key, text).where(text.like(f'%"{field}":"{like}')).order_by(*key).limit(1000)
        )
        find = re.compile(rf'"{field}":("(?:[^"\\]|\\.)*")').findall
        wanted, last = set(map(as_json, values)), ("", 0)
        while wanted and (page := self._db.rows(query.where(tuple_(*key) > last))):
            whose.update(id for id, _, items in page if not wanted.isdisjoint(find(items)))
            last = tuple(page[-1][:2])
        return whose
