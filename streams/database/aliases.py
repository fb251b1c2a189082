"""Other ids of a participant: a record that was merged into theirs, or a file's respelling."""

from collections.abc import Mapping

from sqlalchemy import delete, select, update

from streams.database import installation, tables
from streams.database.connection import Database

_aliases = tables.aliases.c


def read(db: Database) -> dict[str, str]:
    """Each other id, with the id of the record. No record's id is among the others."""
    return {row.id: row.participant_id for row in db.rows(select(tables.aliases))}


def add(db: Database, aliases: Mapping[str, str], import_id: str | None = None) -> None:
    with db.writing():
        for alias, id in aliases.items():
            theirs = update(tables.aliases).where(_aliases.participant_id == alias)
            db.run(theirs.values(participant_id=id))
            db.put(tables.aliases, [(alias, id, import_id)])
        installation.revise(db)


def forget(db: Database, import_id: str) -> None:
    """Those that were given with this import."""
    with db.writing():
        if db.value(select(_aliases.id).where(_aliases.import_id == import_id).limit(1)):
            db.run(delete(tables.aliases).where(_aliases.import_id == import_id))
            installation.revise(db)
