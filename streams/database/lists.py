"""The worklist, the roster, search and counts, as queries.

A `coach` or a `program` of None means every one.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, Literal, TypeVar

from sqlalchemy import Select, Table, func, select

from streams.database.connection import Database
from streams.database.search import matching
from streams.database.tables import (
    failures,
    open_alerts,
    participants,
    tallies,
    worklist,
)
from streams.monitor.alerts import KINDS, SAFETY_KINDS, AlertKind

UNASSIGNED = ""  # as a coach

Filter = AlertKind | Literal["to_confirm", "snoozed", "unanswered", "unacknowledged"]
List = Filter | Literal["worklist", "roster"]

Query = TypeVar("Query", bound="Select[*tuple[Any, ...]]")

PENDING = ("new", "acknowledged")


def page(
    db: Database,
    name: List,
    coach: str | None,
    limit: int | None,
    offset: int = 0,
    *,
    program: str | None = None,
) -> list[str]:
    """The worklist is most urgent first, a filter newest first, and the roster has leavers last."""
    return db.column(_members(name, coach, program).limit(limit).offset(offset))


def search(
    db: Database,
    name: List,
    coach: str | None,
    text: str,
    limit: int,
    offset: int = 0,
    *,
    program: str | None = None,
) -> list[str]:
    """By any part of an id, name or group. It reaches off the list, unless that is a filter."""
    id = participants.c.id
    query = _of(coach, participants, select(id).where(matching(db, text, coach)), program)
    if name not in ("worklist", "roster"):
        query = query.where(id.in_(_members(name, coach).order_by(None)))
    rank = select(worklist.c.rank).where(worklist.c.participant_id == id).scalar_subquery()
    ordered = query.order_by(id != text, func.coalesce(rank, -1).desc(), id)
    return db.column(ordered.limit(limit).offset(offset))


def with_alerts(
    db: Database,
    coaches: Collection[str] | None,
    kinds: Collection[AlertKind] | None,
    programs: Collection[str] | None = None,
) -> list[str]:
    """Those of these coaches' people who show an alert of these kinds, most urgent first."""
    id, kind, handling = open_alerts.c["participant_id", "kind", "handling"]
    showing = select(id).where(kind.in_(KINDS if kinds is None else kinds), handling.in_(PENDING))
    query = _members("worklist", None).where(worklist.c.participant_id.in_(showing))
    if programs is not None:
        query = query.where(worklist.c.program.in_(programs))
    return db.column(query if coaches is None else query.where(worklist.c.coach.in_(coaches)))


def counts(db: Database, coach: str | None, *, program: str | None = None) -> Counter[List]:
    """Of the worklist and of every filter."""
    summed = select(tallies.c.list, func.sum(tallies.c.people)).group_by(tallies.c.list)
    return Counter(dict(db.rows(_of(coach, tallies, summed, program))))


def open_by_kind(db: Database) -> Counter[AlertKind]:
    """Closed and snoozed alerts are among them."""
    kind = open_alerts.c.kind
    return Counter(dict(db.rows(select(kind, func.count()).group_by(kind))))


def open_by_program(db: Database) -> dict[tuple[str, str], int]:
    by = open_alerts.c.program, open_alerts.c.kind
    rows = db.rows(select(*by, func.count()).group_by(*by))
    return {(program, kind): number for program, kind, number in rows}


def pending_by_day(db: Database) -> Sequence[tuple[AlertKind, int, int]]:
    """Each kind and day of opening, with the number of alerts that still show."""
    by = open_alerts.c.kind, open_alerts.c.opened_on
    pending = open_alerts.c.handling.in_(PENDING)
    return db.rows(select(*by, func.count()).where(pending).group_by(*by))


def by_coach(db: Database, name: List, *, program: str | None = None) -> Counter[str]:
    """The roster counts those who are still in the program."""
    members = _members(name, None, program).order_by(None)
    if name == "roster":
        members = members.where(~participants.c.has_left)
    coach = members.get_final_froms()[0].c.coach
    (id,) = members.selected_columns
    counted = members.with_only_columns(coach, func.count(id.distinct()))
    return Counter(dict(db.rows(counted.group_by(None).group_by(coach))))


def size(db: Database) -> int:
    return int(db.value(select(func.count()).select_from(participants)))


def statuses_by_program(db: Database) -> dict[str, dict[str, int]]:
    by, found = participants.c["program", "status"], dict[str, dict[str, int]]()
    query = select(*by, func.count()).where(by.status.is_not(None)).group_by(*by)
    for program, status, people in db.rows(query):
        found.setdefault(program, {})[status] = people
    return found


def programs(db: Database, coach: str | None = None) -> list[str]:
    """Those that have a participant, past or present."""
    program, found = participants.c.program, [""]
    first = _of(coach, participants, select(func.min(program)))
    while name := db.value(first.where(program > found[-1])):  # DISTINCT would read everyone
        found.append(name)
    return found[1:]


def coaches(db: Database) -> list[str]:
    """All who have a participant, past or present; and UNASSIGNED, if anyone is."""
    return db.column(select(participants.c.coach).distinct().order_by(participants.c.coach))


def groups(db: Database, coach: str | None) -> list[str]:
    group = participants.c.group
    query = select(group).where(~participants.c.has_left, group.is_not(None))
    return db.column(_of(coach, participants, query).distinct().order_by(group))


def failing(db: Database, coach: str | None = None) -> dict[str, str]:
    """Those for whom alerts cannot be worked out, with the cause."""
    query = select(failures.c.participant_id, failures.c.cause).order_by(failures.c.participant_id)
    if coach is not None:
        theirs = participants.c.id == failures.c.participant_id, participants.c.coach == coach
        query = query.where(*theirs)
    return dict(db.rows(query))


def _members(name: List, coach: str | None, program: str | None = None) -> Select[Any]:
    if name == "roster":
        roster = select(participants.c.id).order_by(participants.c.has_left, participants.c.id)
        return _of(coach, participants, roster, program)
    if name in ("worklist", "to_confirm"):
        id = worklist.c.participant_id
        listed = _of(coach, worklist, select(id), program).order_by(worklist.c.rank.desc(), id)
        return listed.where(worklist.c.to_confirm) if name == "to_confirm" else listed
    id, kind, handling, day = open_alerts.c["participant_id", "kind", "handling", "opened_on"]
    alerts = _of(coach, open_alerts, select(id), program)
    if name == "snoozed":  # naming every kind lets it use the index
        snoozed = alerts.where(kind.in_(KINDS), handling == "snoozed")
        return snoozed.group_by(id).order_by(func.max(day).desc(), id)
    if name == "unacknowledged":
        new = alerts.where(kind.in_(SAFETY_KINDS), handling == "new")
        return new.group_by(id).order_by(func.max(day).desc(), id)
    if name == "unanswered":
        new = alerts.where(kind.in_(KINDS), handling == "new")
        return new.group_by(id).order_by(func.min(day), id)
    return alerts.where(kind == name, handling.in_(PENDING)).order_by(day.desc(), id)


def _of(coach: str | None, table: Table, query: Query, program: str | None = None) -> Query:
    if program is not None:
        query = query.where(table.c.program == program)
    return query if coach is None else query.where(table.c.coach == coach)
