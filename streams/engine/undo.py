"""Takes an import back. The log keeps its events, and gains an item that says they do not count."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from streams.database import aliases, imports, jobs, log, outbox, relisting, tables
from streams.delivery.routes import Router
from streams.engine import survey
from streams.engine.batch import Batch
from streams.engine.engine import Engine
from streams.errors import WeighpointError
from streams.events.schema import Appointment
from streams.events.times import day_at, to_date
from streams.files import cohorts
from streams.monitor.alerts import Alert, Transition
from streams.monitor.history.log import Item, Reimplied, Row, Undone, events_in, rebuild
from streams.monitor.step import days_at

_PAGE = 128


class Undid(NamedTuple):
    people: list[str]
    removed: int  # of them, who had nothing else


def undo(engine: Engine, import_id: str, by: str) -> Undid:
    """Safe to run again after an interruption."""
    db, now = engine.db, engine.clock()
    if not any(each.id == import_id for each in imports.listed(db)):
        raise WeighpointError(f"There is no import {import_id[:40]}.")
    mark = Row(now, [Undone(import_id)], by, import_id)
    rows = defaultdict(list, {id: [mark] for id in imports.people_in(db, import_id)})
    for id, items in _implied_again(engine, list(rows), mark).items():
        rows[id].append(Row(now, items, by, imports.UNDO + import_id))
    people, staying = sorted(rows), list[str]()
    for page in _pages(people):
        staying += amend(engine, {id: rows[id] for id in page})
    aliases.forget(db, import_id)
    survey.refresh(engine.people, engine.clock())
    for page in _pages(staying):
        engine.apply(Batch(ids=page, by=by, import_id=import_id, surveyed=True))
    imports.note_undone(db, import_id, engine.clock(), by)
    jobs.ask(db, "check", engine.clock())
    return Undid(people, len(people) - len(staying))


def amend(engine: Engine, news: dict[str, list[Row]]) -> list[str]:
    """Appends rows that change what the earlier ones mean, and returns who has any event left.

    Their states are stale now, and are rebuilt when they are judged.
    """
    db, rows, staying, gone = engine.db, list[log.LogRow](), list[str](), list[str]()
    with db.writing():
        db.keep_others_out()
        for id, theirs in log.read(db, news).items():
            if not theirs:  # they were erased meanwhile
                continue
            *added, last = news[id]
            if events_in([*theirs, *news[id]]):
                staying.append(id)
            else:  # nobody will judge them again, so their alerts end here
                gone.append(id)
                last = replace(last, items=[*last.items, *_end_alerts(engine, id, theirs)])
            for seq, row in enumerate([*added, last], len(theirs) + 1):
                rows.append(log.as_stored(id, seq, row))
        db.append(tables.log, sorted(rows))
        db.put(tables.waits, [(id, engine.clock()) for id in staying])  # in case this process dies
        relisting.remove(db, gone)
    return staying


def _end_alerts(engine: Engine, id: str, rows: list[Row]) -> Iterator[Alert]:
    now, config = engine.clock(), engine.people.situation().config
    router, zone = Router(config, engine.options.namespace, now), config.rules.timezone
    states = rebuild({id: rows}, zone).states
    details, simulated = states.details_of(0), bool(states.headers["simulated"][0])
    ((rules, _),) = config.programs.split(states, days_at(now, states))
    for alert in details.open_alerts:
        ended = replace(alert, resolved_on=to_date(day_at(now, zone)))
        news = Transition(id, ended, details.coach, simulated, rules.name)
        outbox.enqueue(engine.db, router.messages(news))
        yield ended


def _implied_again(engine: Engine, people: list[str], mark: Row) -> dict[str, list[Item]]:
    """A DPRP file bears on the misses of everyone in its cohorts, also by way of other files."""
    groups = {
        item.cohort
        for page in _pages(people)
        for rows in log.read(engine.db, page).values()
        for row in rows
        if row.import_id == mark.import_id
        for item in row.items
        if isinstance(item, Appointment) and item.cohort
    }
    members = imports.Stored(engine.db).members_of(groups)
    known = {id: events_in([*rows, mark]) for id, rows in log.read(engine.db, members).items()}
    items: dict[str, list[Item]] = {id: [Reimplied(sorted(groups))] for id in known if known[id]}
    for event in cohorts.implied(known, groups):
        items[event.participant_id].append(event)
    return items


def _pages(ids: Sequence[str]) -> Iterator[Sequence[str]]:
    return (ids[first : first + _PAGE] for first in range(0, len(ids), _PAGE))
