"""From files into the store, and a preview of what that would do."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from streams.engine import Engine
from streams.errors import Unreadable
from streams.events.identity import event_id
from streams.events.options import ReadOptions
from streams.events.parse import Parser
from streams.events.reading import MAX_LISTED, Reading
from streams.events.schema import Appointment, Enrolled, Event, Rejection, WeighIn
from streams.events.sheets import details
from streams.events.times import day_at, known_zone
from streams.monitor.history import OVERFLOW_REASON, History, Outcome
from streams.monitor.participant import Participant
from streams.monitor.rules import Rules
from streams.store import rejections
from streams.store.contract import Store
from streams.store.erasure import erased

_REFUSALS = {
    Outcome.OVERFLOW: OVERFLOW_REASON,
    Outcome.FAILED: "the monitor fails on this event, so it is set aside",
}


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


def preview(reading: Reading, store: Store | None, rules: Rules) -> Preview:
    """Changes nothing. Without a store, it is as for an empty one."""
    result = Preview()
    for batch in reading.batches():
        ids = list(dict.fromkeys(event.participant_id for event in batch))
        found = store.load(ids) if store else [None] * len(ids)
        result.new_people += found.count(None)
        gone = erased(store, ids) if store else set()
        result.new_people -= len(gone)
        histories = {
            id: Participant.unpack(stored.state).history if stored else History(id, rules.timezone)
            for id, stored in zip(ids, found, strict=True)
        }
        for event in batch:
            if event.participant_id in gone:
                result.outcomes[Outcome.ERASED] += 1
                continue
            replaced: list[Event] = []
            history = histories[event.participant_id]
            outcome = history.add(event, replaced)
            result.superseded += bool(history.marked) and history.is_retracted(event)
            result.outcomes[outcome] += 1
            if outcome == Outcome.CORRECTED and len(result.corrections) < MAX_LISTED:
                before = ", ".join(_value(old, event) for old in replaced)
                after = _value(event, replaced[0])
                result.corrections.append(
                    Correction(event.participant_id, event.time, before, after)
                )
    return result


def apply(
    reading: Reading, engine: Engine, on_batch: Callable[[list[Event]], object] = len
) -> Counter[Outcome]:
    outcomes: Counter[Outcome] = Counter()
    for batch in reading.batches():
        applied = engine.apply(batch).outcomes
        outcomes.update(applied)
        note_troubles(reading, zip(batch, applied, strict=True))
        on_batch(batch)
    engine.store.put(*rejections.as_records(reading.rejections, engine.clock()))
    engine.store.trim(rejections.TABLE, rejections.KEEP)
    return outcomes


def note_troubles(reading: Reading, outcomes: Iterable[tuple[Event, Outcome]]) -> None:
    conflict = Outcome.CONFLICT
    for event, outcome in outcomes:
        if outcome == conflict:
            reading.conflicts.append(f"{event.participant_id}, event {event_id(event)}")
        elif outcome in _REFUSALS:
            place = f"participant {event.participant_id} at {event.time}"
            reading.reject(Rejection(place, 0, _REFUSALS[outcome]))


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
