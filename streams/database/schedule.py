"""Who is to be judged again though no event comes: at midnight, or when a wait has ended."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import delete, func, select, update

from streams.database.connection import Database
from streams.database.many import among
from streams.database.tables import midnights, participants, waits


class Midnight(NamedTuple):
    """How far a zone's participants have been judged."""

    zone: str
    day: int
    cursor: str | None  # the last id that was judged on that day; None once all were


def zones(db: Database) -> list[Midnight]:
    return [Midnight(*row) for row in db.rows(select(midnights))]


def add_zones(db: Database, days: Mapping[str, int]) -> None:
    db.put(midnights, [Midnight(zone, day, None) for zone, day in days.items()], replacing=())


def next_in(db: Database, zone: str, after: str, limit: int) -> list[str]:
    id, ongoing = participants.c.id, participants.c.ongoing
    query = select(id).where(participants.c.zone == zone, ongoing, id > after)
    return db.column(query.order_by(id).limit(limit))


def move(db: Database, was: Midnight, to: Midnight) -> None:
    """Nothing happens if the walk was started again meanwhile."""
    zone, day, cursor = midnights.c
    as_it_was = zone == was.zone, day == was.day, cursor.is_not_distinct_from(was.cursor)
    db.run(update(midnights).where(*as_it_was).values(day=to.day, cursor=to.cursor))


def judge_again(db: Database, *, leavers_too: bool) -> None:
    if leavers_too:
        db.run(update(participants).where(~participants.c.ongoing).values(ongoing=True))
    # Below every day, and other than before, so that a walk in progress cannot `move` it.
    lowest = min(db.value(select(func.min(midnights.c.day))) or 0, 0)
    db.run(update(midnights).values(day=lowest - 1, cursor=None))


def due(db: Database, moment: float, limit: int) -> list[str]:
    query = select(waits.c.participant_id).where(waits.c.until <= moment)
    return db.column(query.order_by(waits.c.until).limit(limit))


def earliest_wait(db: Database) -> float | None:
    earliest: float | None = db.value(select(func.min(waits.c.until)))
    return earliest


def end_waits(db: Database, ids: Collection[str], moment: float) -> None:
    over = delete(waits).where(among(waits.c.participant_id), waits.c.until <= moment)
    db.run(over, these=list(ids))
