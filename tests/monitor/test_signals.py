"""Activities, measurements and medication in a history."""

import pytest

from streams.events.parse import BadEvent
from streams.events.times import to_day
from streams.monitor.history import add
from streams.monitor.history.add import Outcome
from streams.monitor.history.timeline import timeline
from streams.monitor.ragged import NEVER
from tests.support import day_of, event, losing, on, person, play, states_of, story, weigh


def meal(day, **fields):
    return event("activity", day, **{"kind": "meal_logged"} | fields)


def steps(day, value=8000, **fields):
    return event("measurement", day, **{"kind": "steps", "value": value} | fields)


def test_someone_who_logs_meals_and_has_stopped_weighing_in_is_active():
    logger = person([*losing(14), *map(meal, range(14, 70))], until=70)
    assert (logger.status, logger.summary.last_active, story(logger)) == ("active", on(69), [])
    assert logger.summary.weigh_ins == 14


def test_an_activity_ends_a_silence_and_a_measurement_does_not():
    events = [*losing(14), *map(steps, range(14, 40)), meal(30)]
    assert story(person(events, until=33), "silent") == [("silent", 21, 30)]


def test_a_retracted_activity_does_not_count():
    events = [weigh(0, 90), meal(3, event_id="m"), event("retracted", 4, target_id="m")]
    assert person(events).summary.last_active == on(0)


def test_signals_are_told_apart_by_type_kind_and_value():
    events = [meal(0), meal(0, kind="steps"), steps(0), steps(0, 1), steps(0, kind="sleep")]
    again = [meal(0, kind=" Meal-Logged"), steps(0, 8000.0)]
    assert play(events + again).outcomes == {Outcome.ADDED: 5, Outcome.DUPLICATE: 2}


def test_one_id_for_two_kinds_is_a_conflict():
    events = [meal(0, event_id="x"), meal(0, event_id="x", kind="lesson")]
    assert play(events).outcomes == {Outcome.ADDED: 1, Outcome.CONFLICT: 1}


def test_signals_and_weigh_ins_have_limits_of_their_own(monkeypatch):
    monkeypatch.setattr(add, "MAX_ENTRIES", 3)
    monkeypatch.setattr(add, "MAX_SIGNALS", 10)
    played = play([*map(meal, range(11)), *losing(4, start=11)])
    assert [each for each, _ in played.troubled] == [meal(10), *losing(1, start=14)]


def test_a_kind_too_many_is_refused_and_the_others_go_on():
    kinds = [meal(n // 20, kind=f"k{n}") for n in range(add.MAX_KINDS + 1)]
    played = play([*kinds, meal(5, kind="k0"), meal(5, kind="k50", who="p2")])
    assert played.troubled == [(kinds[-1], Outcome.OVERFLOW)]


def test_medication_is_a_note_and_no_activity():
    events = [stop(9), supply(2, status="Filled"), weigh(0, 90)]
    notes = [each.note for each in timeline(states_of(events), 0)]
    assert [(n.status, n.days_supply) for n in notes] == [("dispensed", 28), ("stopped", None)]
    assert person(events).summary.last_active == on(0)


def supply(day, **fields):
    usual = {"status": "dispensed", "drug": "semaglutide", "dose_mg": 0.5, "days_supply": 28}
    return event("medication", day, **usual | fields)


def stop(day, **fields):
    return event("medication", day, status="stopped", **fields)


@pytest.mark.parametrize(
    ("later", "ends"),
    [
        ([], 31),
        ([supply(24)], 59),
        ([supply(40)], 68),
        ([supply(24, dose_mg=1)], 52),
        ([supply(24, days_supply=None)], None),
        ([stop(3)], None),
        ([stop(10, drug="Wegovy")], None),
        ([stop(10), supply(20)], 48),
        ([supply(20, drug="tirzepatide"), stop(20, drug="Semaglutide")], 48),
    ],
)
def test_when_the_supply_ends(later, ends):
    day = day_of([*later, supply(3), weigh(0, 90)], until=45)
    assert day["treated_from"][0] == to_day(on(3))
    assert day["supply_ends"][0] == (to_day(on(ends)) if ends else NEVER)


@pytest.mark.parametrize(
    ("type", "fields", "reason"),
    [
        ("activity", {}, "kind"),
        ("activity", {"kind": " - "}, "blank"),
        ("activity", {"kind": "a\0b"}, "control character"),
        ("measurement", {"kind": "steps"}, "value"),
        ("measurement", {"kind": "steps", "value": float("nan")}, "value"),
        ("measurement", {"kind": "steps", "value": 1e300}, "value"),
        ("medication", {"status": "attended"}, "status"),
        ("medication", {"status": "dispensed", "days_supply": 0}, "days_supply"),
        ("weigh_in", {"weight": 20, "unit": "lb"}, "outside 67-881 lb"),
    ],
)
def test_a_bad_event_is_rejected_with_its_cause(type, fields, reason):
    with pytest.raises(BadEvent, match=reason):
        event(type, 0, **fields)
