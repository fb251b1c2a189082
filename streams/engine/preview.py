"""What an import would do, and what about it a person should confirm. It changes nothing."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from operator import attrgetter
from statistics import median
from typing import NamedTuple

import numpy as np

from streams.database import erasure, log
from streams.database.connection import Database
from streams.engine import doubts
from streams.engine.doubts import Doubt
from streams.events.identity import event_key
from streams.events.restating import Change, Restated, restate
from streams.events.schema import (
    KG_PER,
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
from streams.monitor.presets import GapSurvey
from streams.monitor.programs import Programs
from streams.monitor.rules import Rules
from streams.state.people import People

_FEWEST_CELLS, _FEWEST_PEOPLE, _SAMPLES = 3, 5, 5
_USUAL_KG = 55, 170  # for the median of a group
_PAGES_SURVEYED = 5
_WHOSE = attrgetter("participant_id")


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
    stated: dict[str, tuple[list[Event], list[Event]]]  # each one's events, in the log and the file


def parts(reading: Reading, db: Database | None, *, to_compare: bool = False) -> Iterator[Part]:
    """`to_compare` leaves out those whose rows there is nothing to hold against."""
    tables = reading.tables
    for ids in reading.pages():
        part = Part([], log.read(db, ids) if db else {id: [] for id in ids}, [], {})
        for id, rows in part.logs.items():
            overlaps = tables > 1 or (tables and rows)
            if to_compare and not (overlaps or doubts.is_name(id, reading)):
                continue
            part.stated[id] = logged, events = events_in(rows), reading.of(id)
            if overlaps:
                part.restated.append(restate(logged, events))
                events = part.restated[-1].events
            part.events.extend(events)
        yield part


@dataclass
class Comparison:
    """A file's cells against those of the sheets before it."""

    corrections: list[Correction] = field(default_factory=list)  # the first MAX_LISTED
    going_back: list[Correction] = field(default_factory=list)  # to an earlier sheet's value
    respellings: list[Doubt] = field(default_factory=list)
    _namesakes: list[Doubt] = field(default_factory=list)
    _agree: Counter[type] = field(default_factory=Counter)
    _differ: Counter[type] = field(default_factory=Counter)
    _weights: int = 0  # of those who are here already
    _swapped: int = 0

    def add(self, part: Part, reading: Reading, db: Database | None) -> None:
        for each in part.restated:
            self._agree.update(map(type, each.unchanged))
            self._differ.update(type(change.after) for change in each.changes if _denies(change))
            for before, after, goes_back in each.changes[: MAX_LISTED - len(self.corrections)]:
                self.corrections.append(_correction(before, after))
                self.going_back += self.corrections[-1:] * goes_back
        settled = reading.settled
        for id, (logged, news) in part.stated.items() if reading.tables else ():
            if id not in settled and (doubt := doubts.namesake(id, news, logged, reading, db)):
                self._namesakes.append(doubt)
            if logged and logged != news:
                known, weights = set(_weights(logged)), _weights(news)
                unknown = (each for each in weights if each not in known)
                swapped = ((f"{day[:4]}-{day[8:]}-{day[5:7]}", weight) for day, weight in unknown)
                self._swapped += sum(each in known for each in swapped)
                self._weights += len(weights)
            elif logged:
                self._weights += len(news)

    @property
    def doubts(self) -> list[Doubt]:
        """Where a whole file contradicts an earlier one, it is not that everyone has a namesake."""
        stands_out = len(self._namesakes) < _FEWEST_CELLS or not self.contradiction
        return self.respellings + self._namesakes * stands_out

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
    result = Comparison(respellings=list(doubts.respellings(reading, db)))
    for part in parts(reading, db, to_compare=True) if reading.tables else ():
        result.add(part, reading, db)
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
    db, erased = (people.db, people.situation().erased) if people else (None, frozenset[str]())
    result = Preview(respellings=list(doubts.respellings(reading, db)))
    a_weight_each, extremes = list[WeighIn](), list[WeighIn]()
    for part in parts(reading, db):
        logs = {id: rows for id, rows in part.logs.items() if erasure.key_of(id) not in erased}
        events = part.events
        if len(logs) < len(part.logs):
            events = [event for event in events if event.participant_id in logs]
            result.outcomes[Outcome.ERASED] += len(part.events) - len(events)
        result.add(part, reading, db)
        _try_adding(result, logs, events, rules.timezone)

        weights = [each for each in events if type(each) is WeighIn]
        _describe(result, events, weights)
        a_weight_each += dict(zip(map(_WHOSE, weights), weights, strict=True)).values()
        if weights := weights + extremes:
            kgs = [each.weight * KG_PER[each.unit] for each in weights]
            extremes = [weights[kgs.index(pick(kgs))] for pick in (min, max)]
        names = {e.participant_id: e.profile.get("name") for e in events if type(e) is Enrolled}
        new = (id for id in logs if not part.stated[id][0])
        result.newcomers += [f"{names[id]} ({id})" if names.get(id) else id for id in new]
    result.extremes = tuple(map(_value, extremes))
    result.warnings += _other_unit(a_weight_each)
    return result


def advice(reading: Reading, people: People | None, programs: Programs) -> list[str]:
    """Whether its people will be judged by the right rules. A large file's first ones tell."""
    gaps, unknown = GapSurvey(), Counter[str]()
    for ids in islice(reading.pages(), _PAGES_SURVEYED):
        gaps.add(events := [each for id in ids for each in reading.of(id)])
        unknown += programs.unknown_in(events)
    if people:
        gaps.named |= {each.id: each.program for each in people.some(gaps.unnamed)}
    return [*filter(None, [gaps.advice(programs), programs.notice(unknown)])]


def _try_adding(
    result: Preview, logs: dict[str, list[Row]], events: list[Event], zone: str
) -> None:
    place = {id: person for person, id in enumerate(logs)}
    before = rebuild(logs, zone)
    revises = any(map(attrgetter("revision"), events))  # a changed cell is listed already
    known = [history.stated for history in before.histories()] if revises else []
    owner = np.fromiter(map(place.__getitem__, map(_WHOSE, events)), np.int64)
    amended = np.flatnonzero(before.states.headers["amended"]).tolist()
    gone = {i: History([], before.states.entries[i], amended=True).retracted_keys for i in amended}
    news = News(events, owner, np.zeros(len(owner)), owner >= 0)
    added = add(before.states, news, zone)
    result.outcomes.update(OUTCOMES[added.outcome].tolist())
    for event in news.where(added.kept) if revises else ():
        known[place[event.participant_id]].append(event)
    for number in sorted(added.replaced)[: MAX_LISTED - len(result.corrections)]:
        if events[number].revision:
            old = [known[owner[number]][at] for at in added.replaced[number]]
            result.corrections.append(_correction(old, events[number]))
    for number in np.flatnonzero(np.isin(owner, amended)).tolist():
        result.superseded += event_key(events[number]) in gone[owner[number]]


def _describe(result: Preview, events: list[Event], weights: list[WeighIn]) -> None:
    others = [each for each in events if type(each) is not WeighIn]
    for event in (*weights[:2], *others):
        kind = "weights" if isinstance(event, WeighIn) else type(event).__name__.lower()
        kind = event.status if isinstance(event, Appointment) else kind
        result.kinds[kind] += 1
        if result.kinds[kind] <= 2 and len(result.samples) < _SAMPLES:
            result.samples.append((event.participant_id, event.time, _value(event)))
    result.kinds += Counter(weights=len(weights[2:]))
    if times := [*result.days, *map(attrgetter("time"), events)]:
        result.days = min(times)[:10], max(times)[:10]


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


def _denies(change: Change) -> bool:
    """A booking that gets its outcome is no contradiction, and nor is a miss that is made up."""
    old, new = change.before[0], change.after
    if isinstance(old, Appointment) and isinstance(new, Appointment):
        return {old.status, new.status} == {"attended", "missed"}
    return True


def _weights(events: list[Event]) -> list[tuple[str, float]]:
    return [(each.time[:10], each.weight) for each in events if type(each) is WeighIn]


def _correction(before: Sequence[Event], after: Event) -> Correction:
    was, now = ", ".join(_value(each, after) for each in before), _value(after)
    if isinstance(after, Enrolled):
        old = {k: v for e in before if isinstance(e, Enrolled) for k, v in details(e).items()}
        changed = (f"{k} {v}" for k, v in details(after).items() if old.get(k, v) != v)
        now = ", ".join(changed)[:200] or now
    return Correction(after.participant_id, after.time, was, now)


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
