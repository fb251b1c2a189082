"""Deletes a person from a database, and keeps them out of it."""

import re
from collections.abc import Collection, Sequence
from hashlib import blake2b

import msgspec
from sqlalchemy import delete, select, update

from streams.database import aliases, installation, log, refusals, relisting, tables
from streams.database.connection import Database, as_json
from streams.database.many import among
from streams.database.search import words
from streams.events.messages import named_in
from streams.events.schema import Enrolled
from streams.monitor.history.episode import NAME_FIELDS
from streams.monitor.history.log import Row

_HIDDEN = "(erased)"
_HASH = blake2b(digest_size=16, person=b"erased")


def key_of(participant_id: str) -> str:
    """A one-way hash. It names their state, and is all that an erasure leaves of them."""
    hashed = _HASH.copy()  # twice as quick as setting one up
    hashed.update(participant_id.encode())
    return hashed.hexdigest()


def keys(db: Database) -> frozenset[str]:
    return frozenset(db.column(select(tables.erased.c.hash)))


def erase(db: Database, participant_id: str, now: float) -> None:
    """Under all of their ids. Safe to run again after an interruption."""
    for id in ids_of(db, participant_id):
        _erase(db, id, now)


def ids_of(db: Database, participant_id: str) -> list[str]:
    """Their record's comes last, since the others are found through it."""
    known = aliases.read(db)
    record = known.get(participant_id, participant_id)
    return [*(alias for alias, id in known.items() if id == record), record]


def _erase(db: Database, participant_id: str, now: float) -> None:
    with db.writing():  # once this is in, no commit can add anything about them
        db.put(tables.erased, [(key_of(participant_id), now)], replacing=())
        installation.revise(db)
    clear(db, participant_id, log.read(db, [participant_id])[participant_id])


def repeat(db: Database, erased: Collection[str], now: float) -> None:
    """Erases whoever has one of these keys: they were erased in another copy of the database."""
    for page in log.pages_of_logs(db):
        for id in page:
            if key_of(id) in erased:
                erase(db, id, now)


def clear(db: Database, participant_id: str, rows: Sequence[Row]) -> None:
    """Deletes all that tells of them. An old file or export may have brought some of it back."""
    with db.writing():
        _clear_input(db, participant_id, rows)
        relisting.remove(db, [participant_id])
        for table in tables.metadata.tables.values():
            if "participant_id" in table.c:
                db.run(delete(table).where(table.c.participant_id == participant_id))


def _clear_input(db: Database, id: str, rows: Sequence[Row]) -> None:
    """Input that never became an event names them only in its text, or by its file's name."""
    enrolments = [item for row in rows for item in row.items if isinstance(item, Enrolled)]
    names = " ".join(str(each.profile.get(n) or "") for each in enrolments for n in NAME_FIELDS)
    by_id = re.compile(rf"(?<![^\W_]){re.escape(id)}(?![^\W_])").search
    own_words = set(words(names))

    def tells(file: str) -> bool:
        return bool(by_id(file) or own_words.intersection(words(file.replace("_", " "))))

    rejections, imports = tables.rejections, tables.imports
    theirs = {row.import_id for row in rows if row.import_id}
    shared = select(tables.log.c.import_id).where(tables.log.c.participant_id != id).distinct()
    if theirs:  # a file of theirs alone may be named after them in any way
        theirs -= set(db.column(shared.where(among(tables.log.c.import_id)), these=theirs))
    for import_id, files in db.rows(select(imports.c.id, imports.c.files)):
        was = msgspec.json.decode(files)
        kept = [_HIDDEN if import_id in theirs or tells(file) else file for file in was]
        if kept != was:
            db.run(update(imports).where(imports.c.id == import_id).values(files=as_json(kept)))

    doomed = [
        each.key
        for each in db.rows(select(rejections))
        if each.import_id in theirs
        or (each.participant_id is None and tells(each.reason))
        # Kafka's and the API's places are no names.
        or ((each.import_id or each.participant_id is None) and tells(each.file))
    ]
    db.run(delete(rejections).where(among(rejections.c.key)), these=doomed)
    for item in refusals.set_aside(db):
        if id in named_in(item.event or b""):
            refusals.forget(db, item)
