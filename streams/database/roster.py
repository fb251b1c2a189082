"""The questions that a manager asks of the lists. A filter that is None lets everyone through."""

from typing import Any, Literal, NamedTuple

from sqlalchemy import Select, func, select

from streams.database import lists
from streams.database.connection import Database
from streams.database.search import matching
from streams.database.tables import open_alerts, participants
from streams.monitor.alerts import AlertKind
from streams.monitor.attendance.status import Status

Standing = Status | Literal["in_program"]


class Filters(NamedTuple):
    coach: str | None = None
    status: Standing | None = None
    group: str | None = None
    search: str = ""
    program: str | None = None


class Backlog(NamedTuple):
    people: int
    oldest: int  # the day on which the oldest alert opened


def page(db: Database, filters: Filters, limit: int | None, offset: int = 0) -> list[str]:
    """Leavers come last."""
    query = _matching(db, filters).order_by(participants.c.has_left, participants.c.id)
    return db.column(query.limit(limit).offset(offset))


def count(db: Database, filters: Filters) -> int:
    return int(db.value(select(func.count()).select_from(_matching(db, filters).subquery())))


def groups(db: Database, coach: str | None) -> list[str]:
    """Also those that have ended, which come last."""
    group, has_left = participants.c.group, participants.c.has_left
    query = (
        _matching(db, Filters(coach)).with_only_columns(group, has_left).where(group.is_not(None))
    )
    found = db.column(query.distinct().order_by(has_left, group))
    return list(dict.fromkeys(found))


def unanswered(db: Database, *, program: str | None = None) -> dict[str, Backlog]:
    """By coach: the people with an alert that nobody has acted on."""
    id, coach, day = open_alerts.c["participant_id", "coach", "opened_on"]
    query = select(coach, func.count(id.distinct()), func.min(day)).group_by(coach)
    if program is not None:
        query = query.where(open_alerts.c.program == program)
    rows = db.rows(query.where(open_alerts.c.handling == "new"))
    return {coach: Backlog(people, oldest) for coach, people, oldest in rows}


def opened_between(
    db: Database,
    kind: AlertKind,
    coach: str | None,
    days: range,
    limit: int,
    offset: int,
    *,
    program: str | None = None,
) -> list[str]:
    """Those who show an alert of this kind that opened on one of these days, newest first."""
    id, day, handling = open_alerts.c["participant_id", "opened_on", "handling"]
    query = select(id).where(
        open_alerts.c.kind == kind,
        handling.in_(lists.PENDING),
        day.between(days[0], days[-1]),
    )
    if coach is not None:
        query = query.where(open_alerts.c.coach == coach)
    if program is not None:
        query = query.where(open_alerts.c.program == program)
    return db.column(query.order_by(day.desc(), id).limit(limit).offset(offset))


def _matching(db: Database, filters: Filters) -> Select[Any]:
    query = select(participants.c.id)
    if filters.coach is not None:
        query = query.where(participants.c.coach == filters.coach)
    if filters.program is not None:
        query = query.where(participants.c.program == filters.program)
    if filters.group is not None:
        query = query.where(participants.c.group == filters.group)
    if filters.status == "in_program":
        query = query.where(~participants.c.has_left)
    elif filters.status:
        query = query.where(participants.c.status == filters.status)
    return query.where(matching(db, filters.search, filters.coach)) if filters.search else query
