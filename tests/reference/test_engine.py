"""Plays populations through the engine, and holds it to the plain monitor after every day."""

import json
from collections import defaultdict
from datetime import UTC, date, datetime, time, timedelta
from math import isclose
from typing import get_args

import msgspec
import pytest

from benchmarks.rig import Rig
from benchmarks.workload import Program
from streams.engine.batch import Batch
from streams.engine.sweep import catch_up
from streams.events.parse import Parser
from streams.models.card import NAMES
from streams.monitor.alerts import AlertKind
from streams.monitor.attendance.status import Status
from streams.monitor.day import Day
from streams.monitor.features import features
from streams.monitor.participant import participants
from streams.monitor.weight.patterns import Pattern
from tests.reference.plain.history import number
from tests.reference.plain.person import Person
from tests.reference.population import muddles, on, population

# tests/monitor/test_class_calendar.py has the plain twin of `make_up`.
KINDS = set(get_args(AlertKind)) - {"make_up"}
LIMITS = [{"measurement": "systolic", "below": 90, "above": 160}]
CLOSURES = [on(day) for day in (-30, *range(50, 58))]


def plainly(value):
    return number(value) if isinstance(value, date) else value


def differences(engine, plain, within):
    """As {name: (the engine's, the reference's)}."""

    def same(a, b):
        if isinstance(a, tuple):
            return all(map(same, a, b))
        if isinstance(a, float) and isinstance(b, int | float):
            return isclose(a, b, abs_tol=within) or (a != a and b != b)
        return a == b

    pairs = {name: (engine.get(name), plain.get(name)) for name in engine | plain}
    return {name: pair for name, pair in pairs.items() if not same(*pair)}


class Witness:
    """Hears the same events as the engine, checks its store, and notes what came up."""

    def __init__(self, engine):
        self.engine, self.programs = engine, (programs := engine.people.config.programs)
        rules = {None: programs.default} | {name: programs.of(name) for name in programs.names}
        self.people, self.seen = defaultdict(lambda: Person(rules)), defaultdict(set)

    def hear(self, events, now):
        for event in events:
            self.people[event["participant_id"]].add(event, now)

    def check(self, now):
        states = self.engine.people.states(list(self.people))
        stored, today = participants(states), states.headers["as_of"].astype(int)
        days = (Day(states, today, self.programs.of(n), over=False) for n in self.programs.names)
        by_program = {day.rules.name: features(day) for day in days}
        for i, (participant, person) in enumerate(zip(stored, self.people.values(), strict=True)):
            person.assess(now)
            columns = by_program[participant.program]
            where, expected = f"{participant.id} on {now:%F}", person.summary()
            summary = {name: plainly(getattr(participant.summary, name)) for name in expected}
            assert not differences(summary, expected, 1e-8), where
            if person.activity.followed:
                inputs = {name: float(column[i]) for name, column in columns.items()}
                assert not differences(inputs, person.inputs, 1e-6), where
            assert not differences(participant.scores, person.scores, 1.5e-4), where  # 4 decimals
            alerts = [(a.kind, a.onset, a.opened_on, a.resolved_on) for a in participant.alerts]
            alerts = {tuple(map(plainly, alert)) for alert in alerts}
            assert alerts == {tuple(vars(alert).values()) for alert in person.alerts}, where
            assert len(participant.alerts) == len(person.alerts), where

            for name, value in (expected | person.inputs | person.scores).items():
                self.seen[name] |= {value} if value == value else set()
            self.seen["opened"] |= {alert.kind for alert in person.alerts}
            self.seen["resolved"] |= {alert.kind for alert in person.alerts if alert.resolved_on}
        self.inputs = list(columns)


def noon(day):
    return datetime.combine(day, time(12), UTC)


def play(place, rules, days, programs=()):
    """The sweep follows the day's events, so that everyone is assessed once, as in `check`.

    The plain monitor sees one person at a time, and so knows of no stopped feeds.
    """
    now = noon(on(0))
    programs = {name: own | {"feed_share": 0} for name, own in dict(programs).items()}
    engine = place.open(
        lambda: now.timestamp(),
        rules=rules | {"feed_share": 0, "limits": LIMITS},
        programs=programs,
    )
    witness = Witness(engine)
    for events in days:
        engine.apply(Batch([Parser(number(now.date())).record(each) for each in events]))
        catch_up(engine)
        witness.hear(events, now)
        witness.check(now)
        now += timedelta(1)
    return witness


@pytest.mark.parametrize(
    ("seed", "rules"),
    [(4, {}), (2, {"program": "group", "closures": CLOSURES})],
    ids=["online", "group"],
)
def test_a_varied_program(on_sqlite, seed, rules):
    witness = play(on_sqlite, rules, population(seed, people=28, days=110))
    seen = witness.seen
    assert seen["status"] == set(get_args(Status))
    assert seen["pattern"] == {None, *get_args(Pattern)}
    assert seen["degree"] == {None, 1, 2, 3}
    assert seen["opened"] == seen["resolved"] == KINDS
    for name in (*NAMES, *witness.inputs, "provisional", "held", "to_confirm"):
        assert len(seen[name]) > 1, f"{name} never varies"
    long = [each.weights for each in witness.people.values() if len(each.weights) > 300]
    assert any(weights[-1].day - weights[0].day > 365 for weights in long)


def test_a_clinic(on_sqlite):
    rules = {"program": "clinic", "alert_on_starters": True}
    assert play(on_sqlite, rules, population(3, people=14, days=60)).seen["weighs_at_home"] == {0}


def test_treatment_with_drugs(on_sqlite):
    seen = play(on_sqlite, {"program": "glp1"}, population(3, people=14, days=40)).seen
    assert seen["opened"] >= {"refill_overdue", "low_response"}
    assert "slow_start" not in seen["opened"]


def test_several_programs_and_moves_between_them(on_sqlite):
    programs = {
        "weekly": {"preset": "group", "length_days": 60, "closures": [f"{on(10)}/{on(20)}"]},
        "drugs": {"preset": "glp1", "off": ["silent", "regain"]},
    }
    days = population(3, people=16, days=40, programs=[*programs, "unknown"])
    witness = play(on_sqlite, {"silent_days": 4}, days, programs)
    assert witness.seen["program"] == {"online", *programs}
    moved = [p for p in witness.people.values() if sum("program" in e for e in p.events) == 2]
    assert len(moved) > 1


def test_muddled_readings(on_sqlite):
    seen = play(on_sqlite, {}, [list(muddles(0, people=500))]).seen
    assert seen["held"] >= set(range(8))


def test_the_benchmarks_program(on_sqlite):
    program = Program(date(2025, 10, 20), distinct=60)  # London's clocks change on the 26th
    rig = Rig(on_sqlite.open(kafka="unused:1"), program, 60)
    witness = Witness(rig.engine)
    for i, person in enumerate(program.persons):
        past = json.loads(msgspec.json.encode([person.enrolment(i), *person.past]))
        witness.hear((event | {"participant_id": f"p{i}"} for event in past), noon(person.enrolled))
    witness.check(noon(program.today))

    for day in range(10):
        rig.seconds(lines := rig.next_day(50))
        now = noon(program.today + timedelta(day)) + timedelta(hours=1)  # every wait has ended
        rig.go_to(now.timestamp())
        catch_up(rig.engine)
        whole = [json.loads(line) for _, line in lines if line.endswith(b'"kg"}')]
        witness.hear((event for event in whole if event["weight"]), now)
        witness.check(now)
    assert all(witness.seen[name] for name in NAMES)
    assert len(witness.seen["opened"]) >= 4
