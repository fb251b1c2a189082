"""Each class's calendar, by the name of its group, and who has ever been in that group."""

from collections.abc import Callable, Iterable

import msgspec
from sqlalchemy import select

from streams.database import installation
from streams.database.connection import Database, as_json
from streams.database.tables import calendars, former_members, participants, waits
from streams.monitor.attendance.classes import ClassCalendar, Classes
from streams.monitor.history.entries import code

_decode = msgspec.json.Decoder(ClassCalendar).decode


def classes(rows: Iterable[tuple[str, str]]) -> Classes:
    """From the table's rows, which an export holds too."""
    return Classes({code(group): _decode(days) for group, days in rows})


def read(db: Database) -> Classes:
    return classes(db.rows(select(calendars)))


def change(
    db: Database, group: str, edit: Callable[[ClassCalendar], ClassCalendar], moment: float
) -> None:
    """Edits it as it now stands. Its members are judged again once `moment` has passed."""
    if edit(old := _one(db, group)) == old:
        return
    with db.writing():
        db.keep_others_out()
        db.put(calendars, [(group, as_json(edit(_one(db, group))))])
        db.put(waits, [(id, moment) for id in members(db, group)])
        installation.revise(db)


def running(db: Database) -> list[str]:
    """The groups that have a calendar, and a member who is still in the program."""
    in_use = select(participants.c.group).where(~participants.c.has_left)
    return db.column(select(calendars.c.group).where(calendars.c.group.in_(in_use)))


def members(db: Database, group: str, coach: str | None = None) -> list[str]:
    """Also those who have left it, or have moved to another."""
    id, has_left = participants.c.id, participants.c.has_left
    # Naming `has_left` lets the index be used.
    here = select(id).where(has_left.in_((False, True)), participants.c.group == group)
    moved = select(id).where(id == former_members.c.participant_id, former_members.c.group == group)
    if coach is not None:
        here, moved = (query.where(participants.c.coach == coach) for query in (here, moved))
    return sorted(db.column(here.union(moved)))


def former_groups(db: Database, coach: str | None) -> list[str]:
    """Those that someone has moved out of."""
    query = select(former_members.c.group).distinct()
    if coach is not None:
        theirs = select(participants.c.id).where(participants.c.coach == coach)
        query = query.where(former_members.c.participant_id.in_(theirs))
    return sorted(db.column(query))


def _one(db: Database, group: str) -> ClassCalendar:
    stored = db.value(select(calendars.c.days).where(calendars.c.group == group))
    return _decode(stored) if stored else ClassCalendar()
