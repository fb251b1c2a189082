"""Takes an import back. The log keeps its events, and gains an item that says they do not count."""

from typing import NamedTuple

from msgspec.structs import replace

from streams.database import imports, lists, log, outbox, tables
from streams.delivery.routes import Router
from streams.engine import survey
from streams.engine.batch import Batch
from streams.engine.engine import Engine
from streams.errors import WeighpointError
from streams.events.times import day_at, to_date
from streams.monitor.alerts import Transition
from streams.monitor.history.log import Item, Row, Undone, events_in, rebuild

_PAGE = 128


class Undid(NamedTuple):
    people: list[str]
    removed: int  # of them, who had nothing else


def undo(engine: Engine, import_id: str, by: str) -> Undid:
    """Safe to run again after an interruption."""
    db = engine.db
    if not any(each.id == import_id for each in imports.listed(db)):
        raise WeighpointError(f"There is no import {import_id[:40]}.")
    people, staying = imports.people_in(db, import_id), list[str]()
    for first in range(0, len(people), _PAGE):
        staying += _take_back(engine, people[first : first + _PAGE], import_id, by)
    survey.refresh(engine.people, engine.clock())
    for first in range(0, len(staying), _PAGE):
        ids = staying[first : first + _PAGE]
        engine.apply(Batch(ids=ids, by=by, import_id=import_id, surveyed=True))
    imports.note_undone(db, import_id, engine.clock(), by)
    return Undid(people, len(people) - len(staying))


def _take_back(engine: Engine, ids: list[str], import_id: str, by: str) -> list[str]:
    """Returns those who stay. Their states are stale now, and are rebuilt when they are judged."""
    db, now, config = engine.db, engine.clock(), engine.people.situation().config
    router, zone = Router(config, engine.options.namespace, now), config.rules.timezone
    rows, staying, gone = list[log.LogRow](), list[str](), list[str]()
    with db.writing():
        db.keep_others_out()
        for id, theirs in log.read(db, ids).items():
            if not theirs:  # they were erased meanwhile
                continue
            items: list[Item] = [Undone(import_id)]
            if events_in([*theirs, Row(now, items, by, import_id)]):
                staying.append(id)
            else:  # nobody will judge them again, so their alerts end here
                gone.append(id)
                states = rebuild({id: theirs}, zone).states
                details, simulated = states.details_of(0), bool(states.headers["simulated"][0])
                for alert in details.open_alerts:
                    items.append(ended := replace(alert, resolved_on=to_date(day_at(now, zone))))
                    messages = router.messages(Transition(id, ended, details.coach, simulated))
                    outbox.enqueue(db, messages)
            rows.append(log.as_stored(id, len(theirs) + 1, Row(now, items, by, import_id)))
        db.append(tables.log, sorted(rows))
        db.put(tables.waits, [(id, now) for id in staying])  # in case this process dies
        lists.remove(db, gone)
    return staying
