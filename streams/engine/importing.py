"""From files and exports into the log, and a preview of what that would do."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streams.database import erasure, export, log, refusals, snapshot
from streams.database.export import Part
from streams.engine import survey, sweep
from streams.engine.batch import Batch
from streams.engine.engine import Engine
from streams.errors import Unreadable
from streams.events.identity import event_id, event_key
from streams.events.messages import read_message
from streams.events.parse import Parser
from streams.events.schema import Appointment, Enrolled, Event, Rejection, WeighIn
from streams.events.sheets import details
from streams.events.times import day_at, known_zone
from streams.files.options import ReadOptions
from streams.files.reading import MAX_LISTED, Reading
from streams.monitor.history.add import OUTCOMES, REFUSALS, News, Outcome, add
from streams.monitor.history.log import History, Row, rebuild
from streams.monitor.rules import Rules
from streams.state.people import People


class Correction(NamedTuple):
    participant_id: str
    time: str
    before: str  # such as "210.4 lb" or "attended"
    after: str


@dataclass
class Preview:
    new_people: int = 0
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    corrections: list[Correction] = field(default_factory=list)  # the first MAX_LISTED
    superseded: int = 0  # rows that were corrected or retracted before, and stay so


def parser_for(rules: Rules, now: float) -> Parser:
    return Parser(day_at(now, rules.timezone), rules.timezone, rules.min_kg, rules.max_kg)


def read_files(
    paths: Iterable[Path], options: ReadOptions, rules: Rules, now: float, name: str | None = None
) -> Reading:
    """Raises Unreadable, or its subclass Unclear, which names the option that is needed."""
    try:
        known_zone(options.timezone or rules.timezone)
    except ValueError as error:
        raise Unreadable(f"--timezone: {error}") from None
    return Reading(paths, options, parser_for(rules, now), name)


def apply(
    reading: Reading, engine: Engine, by: str, on_batch: Callable[[list[Event]], object] = len
) -> Counter[Outcome]:
    """One import. When it returns, its people's alerts are decided."""
    id, outcomes, waiting = secrets.token_hex(4), Counter[Outcome](), list[str]()
    barred = defaultdict[str, list[Event]](list)  # the events of the erased
    log.begin_import(engine.db, id, engine.clock(), by, sorted({f.file for f in reading.found}))

    def batches() -> Iterator[Batch]:
        for events in reading.batches():
            on_batch(events)
            yield Batch(events, by=by, import_id=id)

    for batch, applied in engine.apply_each(batches()):
        outcomes.update(applied.outcomes)
        note_troubles(reading, zip(batch.events, applied.outcomes, strict=True))
        waiting += applied.waiting
        if Outcome.ERASED in applied.outcomes:
            for event, outcome in zip(batch.events, applied.outcomes, strict=True):
                if outcome is Outcome.ERASED:
                    barred[event.participant_id].append(event)
    refusals.reject(engine.db, reading.rejections, engine.clock(), id)
    refusals.trim(engine.db)
    erased, named = erasure.keys(engine.db), {each.participant_id for each in reading.rejections}
    for whose in {*barred, *(each for each in named if each and erasure.key_of(each) in erased)}:
        erasure.clear(engine.db, whose, [Row(0, barred[whose], import_id=id)])

    # Now that all of it is in, one absence can be told from a feed that has stopped.
    survey.refresh(engine.people, engine.clock())
    for first in range(0, len(waiting), size := engine.room):
        engine.apply(Batch(ids=waiting[first : first + size], by=by, import_id=id, surveyed=True))
    return outcomes


def restore(engine: Engine, parts: Iterable[Part], name: str) -> Iterator[int]:
    """Yields how many people each step brought."""
    yield from export.restore(engine.db, parts, name)
    sweep.list_restored(engine)


def restore_file(engine: Engine, path: Path) -> Iterator[int]:
    return restore(engine, snapshot.parts(path), snapshot.name_of(path))


def retry_set_aside(engine: Engine) -> int:
    """Appends the events that no longer fail, and returns their number."""
    parser, applied = parser_for(engine.people.situation().config.rules, engine.clock()), 0
    for item in refusals.set_aside(engine.db):
        try:
            parsed = read_message(item.event or b"", parser)
        except Exception:
            continue
        outcomes = engine.apply(Batch(parsed.events, by="repair")).outcomes
        if item.event and Outcome.FAILED not in outcomes:
            refusals.reject(engine.db, parsed.rejections, engine.clock())
            refusals.forget(engine.db, item)
            applied += len(outcomes)
    return applied


def preview(reading: Reading, people: People | None, rules: Rules) -> Preview:
    """Changes nothing. Without `people`, it is as for an empty installation."""
    result, erased = Preview(), people.situation().erased if people else frozenset()
    for batch in reading.batches():
        ids = [
            id
            for id in dict.fromkeys(e.participant_id for e in batch)
            if erasure.key_of(id) not in erased
        ]
        logs = log.read(people.db, ids) if people else {id: [] for id in ids}
        place = {id: person for person, id in enumerate(ids)}
        events = [event for event in batch if event.participant_id in place]
        result.new_people += sum(not rows for rows in logs.values())
        result.outcomes += Counter({Outcome.ERASED: len(batch) - len(events)})

        before = rebuild(logs, rules.timezone)
        known = [history.stated for history in before.histories()]
        owner = np.array([place[event.participant_id] for event in events], np.int64)
        news = News(events, owner, np.zeros(len(owner)), owner >= 0)
        added = add(before.states, news, rules.timezone)
        result.outcomes.update(OUTCOMES[added.outcome].tolist())
        for event in news.where(added.kept):
            known[place[event.participant_id]].append(event)
        for number in sorted(added.replaced)[: MAX_LISTED - len(result.corrections)]:
            event = events[number]
            old = [known[owner[number]][at] for at in added.replaced[number]]
            was = ", ".join(_value(each, event) for each in old)
            result.corrections.append(
                Correction(event.participant_id, event.time, was, _value(event, old[0]))
            )
        amended = np.flatnonzero(before.states.headers["amended"]).tolist()
        gone = {
            i: History([], before.states.entries[i], amended=True).retracted_keys for i in amended
        }
        result.superseded += sum(
            i in gone and event_key(e) in gone[i]
            for i, e in zip(owner.tolist(), events, strict=True)
        )
    return result


def note_troubles(reading: Reading, outcomes: Iterable[tuple[Event, Outcome]]) -> None:
    conflict, refused = Outcome.CONFLICT, (Outcome.OVERFLOW, Outcome.FAILED)
    for event, outcome in outcomes:
        if outcome is conflict:
            reading.conflicts.append(f"{event.participant_id}, event {event_id(event)}")
        elif outcome in refused:
            place = f"participant {event.participant_id} at {event.time}"
            reading.reject(Rejection(place, 0, REFUSALS[outcome], event.participant_id))


def _value(event: Event, other: Event) -> str:
    """What it says, as far as that differs from the other."""
    if isinstance(event, WeighIn):
        return f"{event.weight:g} {event.unit}"
    if isinstance(event, Appointment):
        minutes = event.activity_minutes
        return event.status + ("" if minutes is None else f" ({minutes:g} active minutes)")
    if isinstance(event, Enrolled) and isinstance(other, Enrolled):
        theirs = details(other)
        changed = (f"{k} {v}" for k, v in details(event).items() if theirs.get(k) != v)
        return ", ".join(changed) or "enrolled"
    return type(event).__name__.lower()
