"""A made-up program in full swing, and the events that come next."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import TypeVar
from zoneinfo import ZoneInfo

import msgspec
import numpy as np
from msgspec.structs import replace

from streams.database import commit, log
from streams.database.erasure import erase, key_of
from streams.delivery.scores import assessed
from streams.engine.engine import Engine
from streams.events.schema import SIMULATED, Enrolled, WeighIn
from streams.events.times import midnight, to_day
from streams.models.scorer import Models
from streams.monitor.caution import Caution
from streams.monitor.header import SEAL_BYTES
from streams.monitor.history.log import Row, gather
from streams.monitor.participant import participants
from streams.monitor.programs import Only
from streams.monitor.rules import rules_for
from streams.monitor.states import States
from streams.monitor.step import NO_NEWS, step
from streams.state.people import Loaded
from trainers.simulator.profile import draw_profile

PEOPLE, READINGS = 20_000, 100
LATE, REPEATED, BAD = 0.05, 0.01, 0.01
CASELOAD = 200
RULES = rules_for()
# Their days overlap with UTC's for most of the day, but they cost what any zone costs.
_ZONES = ("Europe/London", "Atlantic/Reykjavik", "Africa/Accra")

T = TypeVar("T")
Line = tuple[bytes, bytes]  # a key, and one event as JSON


class Person:
    """Half send ids with their weights, a tenth enrolled lately, and a twentieth are silent."""

    def __init__(self, number: int, readings: int, today: date) -> None:
        rng = self._rng = np.random.default_rng(number)
        self.profile, self._first_kg, _ = draw_profile(rng)
        self.zone, self.sends_ids = ZoneInfo(_ZONES[number % 3]), number % 2 == 0
        self.silent = number % 20 == 7
        gaps = rng.choice([1, 1, 1, 2, 3], readings)
        ago = np.cumsum(gaps)[::-1] + 12 * self.silent
        self.days = [today - timedelta(int(days)) for days in ago]
        # Newcomers bring their scale's history along, and are whom the three early models score.
        self.enrolled = today - timedelta(15 + number % 11) if number % 10 == 3 else self.days[0]
        self._loss, self._pace = rng.normal(0.07, 0.05), rng.uniform(40, 160)
        self._regain = rng.exponential(0.02) * (rng.random() < 0.4)

    def weigh_in(self, id: str, day: date) -> dict[str, object]:
        rng, age = self._rng, (day - self.days[0]).days
        share = 1 + self._loss * math.expm1(-age / self._pace) + self._regain * min(age / 150, 3)
        kg = self._first_kg * share + rng.normal(0, 0.4)
        if rng.random() < 0.005:  # someone else on the scale
            kg *= 0.7
        moment = datetime(day.year, day.month, day.day, 6, tzinfo=self.zone)
        moment += timedelta(seconds=int(rng.integers(4 * 3600)))
        event = {"participant_id": id, "time": moment.isoformat(), "source": SIMULATED}
        if self.sends_ids:
            event["event_id"] = f"w-{rng.integers(1 << 48):012x}"
        return event | {"weight": round(kg, 1), "unit": "kg"}

    @cached_property
    def past(self) -> list[WeighIn]:
        return [WeighIn(**self.weigh_in("", day)) for day in self.days]

    def enrolment(self, number: int) -> Enrolled:
        return Enrolled(
            participant_id=f"p{number}",
            time=str(self.enrolled),
            timezone=self.zone.key,
            source=SIMULATED,
            coach=f"c{number // CASELOAD}",
            profile=self.profile,
        )


@dataclass
class Program:
    """To load quickly, its participants are copies of `distinct` histories under their own ids."""

    today: date
    readings: int = READINGS
    distinct: int = 1000
    readings_a_row: int = 1  # of the log; more, if the past was imported

    @cached_property
    def persons(self) -> list[Person]:
        return [Person(number, self.readings, self.today) for number in range(self.distinct)]

    @property
    def noon(self) -> float:
        return midnight(to_day(self.today), RULES.timezone) + 12 * 3600

    @cached_property
    def _judged(self) -> States:
        events = [
            replace(event, participant_id=f"{number:06}")
            for number, person in enumerate(self.persons)
            for event in (person.enrolment(number), *person.past)
        ]
        states = gather(events, RULES.timezone).states
        states, models = (
            step(states, NO_NEWS, self.noon, Only(RULES), Models(), Caution()).states,
            Models(),
        )
        states.headers["seq"] = 1
        assessed(states, models, "", self.noon)  # which notes that the scores topic has them
        return states

    @cached_property
    def _readings(self) -> list[list[str]]:
        return [
            list(map(log.as_json, chunks(each.past, self.readings_a_row))) for each in self.persons
        ]

    def fill(self, engine: Engine, people: int) -> None:
        """As a feed would have left them after last midnight."""
        erase(engine.db, "someone", self.noon)  # so that every batch has to look out for them
        situation = engine.people.situation()
        for first in range(0, people, 1000):
            numbers = np.arange(first, min(first + 1000, people))
            states, rows = self._judged.take(numbers % self.distinct), []
            states.ids = [f"p{number}" for number in numbers]
            for place, number in enumerate(numbers.tolist()):
                rows += self._adopt(states, place, number)
            changes = commit.Commit(situation.installation, self.noon, True, rows=rows)
            changes.relisted = changes.roster_changed = participants(states)
            nothing = np.zeros(len(states), f"V{SEAL_BYTES}"), np.ones(len(states), bool)
            loaded = Loaded(states, situation, list(map(key_of, states.ids)), *nothing)
            _, save = engine.people.saving(loaded, states)
            save(commit.write(engine.db, changes))

    def _adopt(self, states: States, place: int, number: int) -> list[log.LogRow]:
        """Makes a copy of a history this person's own, and returns their log."""
        id, details = f"p{number}", states.details_of(place)
        enrolment = self.persons[number % self.distinct].enrolment(number)
        details.coach = enrolment.coach
        details.alerts = [replace(a, id=f"{number:08x}{a.id[8:]}") for a in details.alerts]
        states.details[place] = msgspec.msgpack.encode(details)
        rows = [log.as_stored(id, 1, Row(0, [enrolment, *details.alerts]))]
        own = f'"participant_id":"{id}"'
        for seq, items in enumerate(self._readings[number % self.distinct], start=2):
            rows.append(
                (id, seq, 0.0, "kafka", None, False, items.replace('"participant_id":""', own))
            )
        states.headers["seq"][place] = len(rows)
        return rows

    def day(self, ahead: int, people: int, events: int = PEOPLE, seed: int = 0) -> list[Line]:
        """A weight from each of `events` people in random order, some late, repeated or bad."""
        rng, lines = np.random.default_rng([ahead, seed]), list[Line]()
        for number in rng.permutation(people)[:events].tolist():
            id, luck, day = f"p{number}", rng.random(), self.today + timedelta(ahead)
            if luck < REPEATED and lines:
                lines.append(lines[rng.integers(len(lines))])
                continue
            if luck > 1 - LATE:
                day -= timedelta(int(rng.integers(1, 11)))
            event = {"type": "weigh_in"} | self.persons[number % self.distinct].weigh_in(id, day)
            text = json.dumps(event)
            if REPEATED <= luck < REPEATED + BAD:
                faults = (text[:-9], json.dumps(event | {"weight": 0}), text.replace("kg", "m"))
                text = faults[number % 3]
            lines.append((id.encode(), text.encode()))
        return lines


def chunks(items: list[T], size: int) -> Iterator[list[T]]:
    return (items[first : first + size] for first in range(0, len(items), size))
