"""What an import would do, and what about it a person should confirm. It changes nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from statistics import median
from typing import NamedTuple

import numpy as np

from streams.database import erasure, log
from streams.database.connection import Database
from streams.events.identity import event_key
from streams.events.restating import Change, Restated, restate
from streams.events.schema import (
    Activity,
    Appointment,
    Enrolled,
    Event,
    Exited,
    Measurement,
    WeighIn,
)
from streams.events.sheets import details
from streams.files.reading import MAX_LISTED, Reading
from streams.monitor.history.add import OUTCOMES, News, Outcome, add
from streams.monitor.history.log import History, Row, events_in, rebuild
from streams.monitor.rules import Rules
from streams.state.people import People

_FEWEST_CELLS, _FEWEST_PEOPLE, _SAMPLES = 3, 5, 5
_USUAL_KG = 55, 170  # for the median of a group
_NAMES_COMPARED = 1_000_000  # pairs


class Correction(NamedTuple):
    participant_id: str
    time: str
    before: str  # such as "210.4 lb" or "attended"
    after: str


class Part(NamedTuple):
    """One batch of a reading, as it goes into the log."""

    events: list[Event]
    logs: dict[str, list[Row]]
    restated: list[Restated]

    @property
    def outdated(self) -> int:
        return sum(each.outdated for each in self.restated)


def parts(reading: Reading, db: Database | None) -> Iterator[Part]:
    tables = sum(found.is_table for found in reading.found)
    for batch in reading.batches():
        theirs = defaultdict(list)
        for event in batch:
            theirs[event.participant_id].append(event)
        part = Part([], log.read(db, theirs) if db else {id: [] for id in theirs}, [])
        for id, events in theirs.items():
            if tables > 1 or (tables and part.logs[id]):
                part.restated.append(restate(events_in(part.logs[id]), events))
                events = part.restated[-1].events
            part.events.extend(events)
        yield part


@dataclass
class Comparison:
    """A file's cells against those of the sheets before it."""

    corrections: list[Correction] = field(default_factory=list)  # the first MAX_LISTED
    going_back: list[Correction] = field(default_factory=list)  # to an earlier sheet's value
    _agree: Counter[type] = field(default_factory=Counter)
    _differ: Counter[type] = field(default_factory=Counter)
    _weights: int = 0
    _swapped: int = 0

    def add(self, part: Part) -> None:
        for each in part.restated:
            self._agree.update(map(type, each.unchanged))
            self._differ.update(type(change.after) for change in each.changes if _denies(change))
            for before, after, goes_back in each.changes[: MAX_LISTED - len(self.corrections)]:
                self.corrections.append(_correction(before, after))
                self.going_back += self.corrections[-1:] * goes_back
        known = {_weight(e) for rows in part.logs.values() for e in events_in(rows)}
        for who, day, amount in filter(None, map(_weight, part.events)):
            swapped = f"{day[:4]}-{day[8:]}-{day[5:7]}"
            self._weights += 1
            self._swapped += (who, swapped, amount) in known and (who, day, amount) not in known

    @property
    def contradiction(self) -> str | None:
        """Why it looks more like a mistake, or another source, than like a few corrections."""
        for kind, name in ((WeighIn, "weights"), (Appointment, "visits")):
            differ, agree = self._differ[kind], self._agree[kind]
            if differ >= _FEWEST_CELLS and differ > agree:
                return (
                    f"It would replace {differ:,} of the {differ + agree:,} {name} that an earlier "
                    "file gave for the same times. Check its unit and whose it is."
                )
        if self._swapped >= max(_FEWEST_CELLS, self._weights / 2):
            return (
                f"{self._swapped:,} of its weights are here already with day and month swapped. "
                "Check the order of its dates; if the earlier import was wrong, undo that first."
            )
        return None


def compare(reading: Reading, db: Database | None) -> Comparison:
    result, tables = Comparison(), sum(found.is_table for found in reading.found)
    for part in parts(reading, db) if tables > 1 or (tables and db) else ():
        result.add(part)
    return result


@dataclass
class Preview(Comparison):
    newcomers: list[str] = field(default_factory=list)  # by name, where they have one
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    superseded: int = 0  # rows that were retracted before, and stay so
    kinds: Counter[str] = field(default_factory=Counter)  # "weights", "attended", "missed", ...
    days: tuple[str, ...] = ()  # the first and the last
    extremes: tuple[str, ...] = ()  # the lowest and the highest weight
    samples: list[tuple[str, str, str]] = field(default_factory=list)  # who, when and what
    warnings: list[str] = field(default_factory=list)

    @property
    def new_people(self) -> int:
        return len(self.newcomers)


def preview(reading: Reading, people: People | None, rules: Rules) -> Preview:
    """Without `people`, it is as for an empty installation."""
    result, erased = Preview(), people.situation().erased if people else frozenset()
    a_weight_each, extremes = dict[str, WeighIn](), list[WeighIn]()
    newcomers = dict[str, set[tuple[str, float]]]()
    for part in parts(reading, people.db if people else None):
        logs = {id: rows for id, rows in part.logs.items() if erasure.key_of(id) not in erased}
        events = [event for event in part.events if event.participant_id in logs]
        unlogged = {
            Outcome.ERASED: len(part.events) - len(events),
            Outcome.DUPLICATE: part.outdated,
        }
        result.outcomes += Counter(unlogged)
        result.add(part)
        _try_adding(result, logs, events, rules.timezone)
        _describe(result, events)

        weights = [each for each in events if isinstance(each, WeighIn)]
        a_weight_each |= {each.participant_id: each for each in weights}
        ranked = sorted([*extremes, *weights], key=lambda each: each.kg)
        extremes = ranked[:1] + ranked[-1:]
        new = {id: set[tuple[str, float]]() for id, rows in logs.items() if not events_in(rows)}
        for each in weights:
            if each.participant_id in new and len(new[each.participant_id]) < _SAMPLES:
                new[each.participant_id].add((each.time[:10], each.weight))
        names = {e.participant_id: e.profile.get("name") for e in events if isinstance(e, Enrolled)}
        result.newcomers += [f"{names[id]} ({id})" if names.get(id) else id for id in new]
        newcomers |= new
    result.extremes = tuple(map(_value, extremes))
    result.warnings += _other_unit(list(a_weight_each.values()))
    if people:
        result.warnings += _respellings(reading, people.db, newcomers)
    return result


def _try_adding(
    result: Preview, logs: dict[str, list[Row]], events: list[Event], zone: str
) -> None:
    place = {id: person for person, id in enumerate(logs)}
    before = rebuild(logs, zone)
    known = [history.stated for history in before.histories()]
    owner = np.array([place[event.participant_id] for event in events], np.int64)
    amended = np.flatnonzero(before.states.headers["amended"]).tolist()
    gone = {i: History([], before.states.entries[i], amended=True).retracted_keys for i in amended}
    news = News(events, owner, np.zeros(len(owner)), owner >= 0)
    added = add(before.states, news, zone)
    result.outcomes.update(OUTCOMES[added.outcome].tolist())
    for event in news.where(added.kept):
        known[place[event.participant_id]].append(event)
    for number in sorted(added.replaced)[: MAX_LISTED - len(result.corrections)]:
        if events[number].revision:  # a changed cell is listed already
            old = [known[owner[number]][at] for at in added.replaced[number]]
            result.corrections.append(_correction(old, events[number]))
    result.superseded += sum(
        i in gone and event_key(e) in gone[i] for i, e in zip(owner.tolist(), events, strict=True)
    )


def _describe(result: Preview, events: list[Event]) -> None:
    for event in events:
        kind = "weights" if isinstance(event, WeighIn) else type(event).__name__.lower()
        kind = event.status if isinstance(event, Appointment) else kind
        result.kinds[kind] += 1
        if result.kinds[kind] <= 2 and len(result.samples) < _SAMPLES:
            result.samples.append((event.participant_id, event.time, _value(event)))
    if days := {*result.days, *(event.time[:10] for event in events)}:
        result.days = min(days), max(days)


def _other_unit(weights: list[WeighIn]) -> list[str]:
    if len(weights) < _FEWEST_PEOPLE:
        return []
    middle, units = median(each.kg for each in weights), {each.unit for each in weights}
    if middle > _USUAL_KG[1] and "kg" in units:
        return [f"Half of these people weigh {middle:.0f} kg or more. Are the weights in pounds?"]
    if middle < _USUAL_KG[0] and "lb" in units:
        return [
            f"Half of these people weigh {middle:.0f} kg or less. Are the weights in kilograms?"
        ]
    return []


def _respellings(
    reading: Reading, db: Database, newcomers: dict[str, set[tuple[str, float]]]
) -> Iterator[str]:
    weighed = {id: weights for id, weights in newcomers.items() if weights}
    pages = log.pages_of_ids(db, 10_000) if weighed else ()
    absent = [id for page in pages for id in page if id not in reading]
    for id in list(weighed)[: _NAMES_COMPARED // len(absent) if absent else 0]:
        for other, rows in log.read(db, get_close_matches(id, absent, cutoff=0.75)).items():
            theirs = {each[1:] for each in map(_weight, events_in(rows)) if each}
            if len(weighed[id] & theirs) * 2 > min(len(weighed[id]), len(theirs)):
                yield (
                    f"Is {id} the same person as {other}? They have the same weights. If so, "
                    f"write {other} in the file again, or there will be two records."
                )


def _denies(change: Change) -> bool:
    """A booking that gets its outcome is no contradiction, and nor is a miss that is made up."""
    old, new = change.before[0], change.after
    if isinstance(old, Appointment) and isinstance(new, Appointment):
        return {old.status, new.status} == {"attended", "missed"}
    return True


def _weight(event: Event) -> tuple[str, str, float] | None:
    if isinstance(event, WeighIn):
        return event.participant_id, event.time[:10], event.weight
    return None


def _correction(before: Sequence[Event], after: Event) -> Correction:
    was = ", ".join(_value(each, after) for each in before)
    return Correction(after.participant_id, after.time, was, _value(after, before[0]))


def _value(event: Event, other: Event | None = None) -> str:
    """What it says, as far as that differs from the other."""
    if isinstance(event, WeighIn):
        return f"{event.weight:g} {event.unit}"
    if isinstance(event, Appointment):
        minutes = event.activity_minutes
        return event.status + ("" if minutes is None else f" ({minutes:g} active minutes)")
    if isinstance(event, Measurement):
        return f"{event.kind} {event.value:g}"
    if isinstance(event, Activity):
        return event.kind
    if isinstance(event, Enrolled):
        theirs = details(other) if isinstance(other, Enrolled) else {}
        changed = (f"{k} {v}" for k, v in details(event).items() if theirs.get(k) != v)
        return ", ".join(changed)[:200] or "enrolled"
    return "left" if isinstance(event, Exited) else type(event).__name__.lower()
