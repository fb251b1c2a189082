"""Writes people's rows in the lists, and keeps the worklist's counts in step with them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Double, cast, delete, select, update

from streams.database.connection import Database, Rows
from streams.database.lists import PENDING, UNASSIGNED
from streams.database.many import among, pairs
from streams.database.search import words
from streams.database.tables import (
    failures,
    former_members,
    open_alerts,
    participants,
    storable,
    tallies,
    waits,
    worklist,
)
from streams.events.times import to_day
from streams.monitor.alerts import SAFETY_KINDS
from streams.monitor.participant import Participant

_REMOVE = {
    table: delete(table).where(among(table.c.participant_id)).returning(table)
    for table in (worklist, open_alerts, failures, waits, former_members)
}
_id, _rank = pairs().c
_RERANK = update(worklist).where(worklist.c.participant_id == _id).values(rank=cast(_rank, Double))


def as_rostered(db: Database, people: Sequence[Participant]) -> list[tuple[Participant, str, str]]:
    """Those of them who are on the roster, each with the coach and program that it names."""
    if not people:
        return []
    by_id, listed = {each.id: each for each in people}, participants.c.status.is_not(None)
    query = select(*participants.c["id", "coach", "program"]).where(
        among(participants.c.id), listed
    )
    return [(by_id[id], coach, program) for id, coach, program in db.rows(query, these=list(by_id))]


def rewrite_roster(db: Database, people: Sequence[Participant]) -> None:
    if not people:
        return
    roster = []
    for each in people:
        details, coach = each.details, each.details.coach or UNASSIGNED
        known = " ".join(words(f"{each.id} {details.name or ''} {details.group or ''}"))
        standing = each.status, not each.in_program, each.ongoing
        roster.append((each.id, *standing, each.zone, coach, details.group, known, each.program))
    db.put(participants, roster)
    db.put(former_members, [(group, each.id) for each in people for group in each.former_groups])


def rewrite_worklist(db: Database, people: Sequence[Participant]) -> None:
    """Replaces these people's places on it and their open alerts, and lifts any flag."""
    if not people:
        return
    listed, alerts = [], []
    for each in people:
        coach = each.details.coach or UNASSIGNED
        if each.rank is not None:
            listed.append((each.id, coach, each.rank, each.needs_confirming, each.program))
        for alert in each.open_alerts:
            state = to_day(alert.opened_on), each.handling(alert)
            alerts.append((each.id, alert.kind, coach, *state, each.program))
    db.routine(_REMOVE[failures], these=[each.id for each in people])
    _replace(db, [each.id for each in people], listed, alerts)


def remove(db: Database, ids: Collection[str]) -> None:
    """From every list. It leaves their log."""
    with db.writing():
        _replace(db, list(ids), [], [])
        for table in (failures, waits, former_members):
            db.routine(_REMOVE[table], these=list(ids))
        db.run(delete(participants).where(among(participants.c.id)), these=list(ids))


def _replace(db: Database, ids: list[str], listed: Rows, alerts: Rows) -> None:
    change = _tally(listed, alerts)
    change.subtract(_tally(*(db.routine(_REMOVE[t], these=ids) for t in (worklist, open_alerts))))
    db.put(worklist, listed)
    db.put(open_alerts, alerts)
    db.put(tallies, [(*key, more) for key, more in change.items() if more], adding=True)


def _tally(listed: Rows, alerts: Rows) -> Counter[tuple[str, ...]]:
    """How many people these rows put on each list, by coach and program.

    `lists.page` says the same in SQL, and a test holds the two together.
    """
    members = set[tuple[str, ...]]()
    for id, coach, _, to_confirm, program in listed:
        members.add((id, coach, program, "worklist"))
        if to_confirm:
            members.add((id, coach, program, "to_confirm"))
    for id, kind, coach, _, handling, program in alerts:
        belongs = {
            kind: handling in PENDING,
            "snoozed": handling == "snoozed",
            "unanswered": handling == "new",
            "unacknowledged": handling == "new" and kind in SAFETY_KINDS,
        }
        members |= {(id, coach, program, name) for name in belongs if belongs[name]}
    return Counter((storable(coach), *rest) for _, coach, *rest in members)


def rerank(db: Database, ranks: Mapping[str, float]) -> None:
    if ranks:
        db.routine(_RERANK, these=ranks)
