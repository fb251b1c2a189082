"""Input that is in no log: the latest rejections, and the events that were set aside."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

import msgspec
from sqlalchemy import delete, func, select

from streams.database import tables
from streams.database.connection import Database
from streams.events.schema import Rejection

KEEP = 10_000


class SetAside(NamedTuple):
    participant_id: str | None  # none for a message that could not be read at all
    cause: str
    event: bytes | None
    state: bytes | None = None

    @property
    def key(self) -> str:
        return _key((self.participant_id or "", self.state, self.event))


def reject(
    db: Database, rejections: Sequence[Rejection], now: float, import_id: str | None = None
) -> None:
    if not rejections:
        return
    table = tables.rejections
    rows = [
        (_key(r), now, r.file, r.row, r.reason, r.participant_id, import_id) for r in rejections
    ]
    db.put(table, rows[-KEEP:])


def trim(db: Database) -> None:
    table = tables.rejections
    older = select(table.c.key).order_by(table.c.at.desc(), table.c.key.desc()).offset(KEEP)
    db.run(delete(table).where(table.c.key.in_(older)))


def rejections(db: Database, limit: int = KEEP) -> list[Rejection]:
    """Newest first."""
    table = tables.rejections
    query = select(*table.c["file", "row", "reason"]).order_by(
        table.c.at.desc(), table.c.key.desc()
    )
    return [Rejection(*row) for row in db.rows(query.limit(limit))]


def put_aside(db: Database, items: Sequence[SetAside], now: float) -> None:
    db.put(tables.set_aside, [(each.key, now, *each) for each in items])


def set_aside(db: Database, since: float = -1) -> list[SetAside]:
    table = tables.set_aside
    query = select(*table.c[SetAside._fields]).where(table.c.at > since).order_by(table.c.at)
    return [SetAside(*row) for row in db.rows(query)]


def any_about(db: Database, participant_id: str) -> bool:
    both = tables.rejections, tables.set_aside
    return any(db.rows(select(t.c.key).where(t.c.participant_id == participant_id)) for t in both)


def count_set_aside(db: Database) -> int:
    return int(db.value(select(func.count()).select_from(tables.set_aside)))


def forget(db: Database, item: SetAside) -> None:
    db.run(delete(tables.set_aside).where(tables.set_aside.c.key == item.key))


def _key(content: object) -> str:
    return blake2b(msgspec.json.encode(content), digest_size=12).hexdigest()
