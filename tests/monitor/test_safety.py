from datetime import date

import numpy as np
import pytest

from streams.database import lists
from streams.monitor.alerts import SAFETY_KINDS
from streams.monitor.rules import reason
from tests.monitor.support import alerts_of, answer, played, showing, through
from tests.support import Program, daily, event, person, play, story, weigh, why


def small(height_cm=168, age=72):
    return event("enrolled", 0, profile={"height_cm": height_cm, "age": age})


def test_72_to_48_kg_is_rapid_for_a_small_person_and_then_low():
    people = played("small-and-large.jsonl")
    rapid, low = people["small"].alerts
    assert (rapid.kind, rapid.opened_on) == ("rapid_loss", date(2026, 10, 1))
    assert "1.40 kg (2.0%) a week" in why(rapid)
    assert (low.kind, low.facts["trend_kg"]) == ("low_weight", pytest.approx(62, abs=0.4))
    assert "a BMI of 21.9, under the limit of 22; ask a clinician" in why(low)
    assert [alert.kind for alert in people["large"].open_alerts] == ["rapid_loss"]


def test_a_sudden_drop_alerts_within_its_days_and_a_lone_low_reading_is_to_confirm():
    people = played("acute-drop.jsonl")
    (alert,) = alerts_of(people["acute"], "rapid_loss")
    assert alert.opened_on == date(2026, 12, 30)
    assert "Dropped 4.7 kg (4.8%) in the 5 days to 29 Dec 2026" in why(alert)
    assert not alerts_of(people["weekly"], "rapid_loss")
    assert people["weekly"].needs_confirming


def test_a_weekly_weighers_drop_alerts_once_the_next_weight_bears_it_out():
    weights = [100, 99.5, 99, 98.5, 98, 97.5, 90.3, 90.2]
    participant = person([weigh(7 * week, kg) for week, kg in enumerate(weights)])
    assert (participant.summary.held, story(participant)) == (0, [("rapid_loss", 49, None)])


@pytest.mark.parametrize("odd", [76.2, 83.8])
def test_one_odd_reading_is_no_sudden_drop(odd):
    assert story(person(daily([80] * 15 + [odd] + [80] * 5))) == []


def test_a_sudden_drop_stays_open_for_14_days_though_the_weight_comes_back():
    events = daily([80] * 30 + [78, 76.4, 76.4, 78] + [80] * 30)
    assert story(person(events), "rapid_loss") == [("rapid_loss", 32, 46)]


def test_the_first_weeks_water_is_no_sudden_drop():
    assert story(person(through((0, 80), (6, 76), (20, 75.5)))) == []


def test_a_rate_that_only_noise_puts_over_the_limit_is_no_alert():
    events = [weigh(7 * week, kg) for week, kg in enumerate([130, 129.6, 127.9, 125.3])]
    assert story(person(events)) == []
    assert story(person(events, rapid_errors=0)) == [("rapid_loss", 21, None)]


@pytest.mark.parametrize("gap", [1, 7, 28])
def test_small_people_who_lose_safely_are_left_alone(gap):
    rng, events, days = np.random.default_rng(gap), [], np.arange(0, 85, gap)
    for number in range(100):
        kg, who = rng.uniform(60, 80), f"p{number}"
        height = round(100 * (kg / rng.uniform(25, 32)) ** 0.5)
        profile = {"height_cm": height, "age": int(rng.integers(30, 80))}
        weights = kg - np.interp(days, [0, 7, 84], [0, 2, 7.5]) + rng.normal(0, 0.5, len(days))
        events.append(event("enrolled", 0, who=who, profile=profile))
        events += [weigh(int(d), round(w, 1), who=who) for d, w in zip(days, weights, strict=True)]
    people = play(events).participants.values()
    assert sum(bool(story(each, *SAFETY_KINDS)) for each in people) <= 10


@pytest.mark.parametrize(
    ("age", "first_bmi", "last_bmi", "is_low"),
    [
        (40, 18.4, 18.4, True),
        (40, 19.5, 19, False),
        (40, 22, 19.9, True),
        (69, 24, 21, False),
        (70, 24, 21.9, True),
        (70, 22.5, 21.5, False),
    ],
)
def test_the_limit_of_low_weight_goes_by_age_and_loss(age, first_bmi, last_bmi, is_low):
    events = [small(200, age), weigh(0, 4 * first_bmi), weigh(100, 4 * last_bmi)]
    assert bool(story(person(events), "low_weight")) == is_low


def test_low_weight_names_the_limit_for_their_age_and_not_the_bmi_at_5_percent_lost():
    (alert,) = alerts_of(person([small(200), weigh(0, 92), weigh(100, 86)]), "low_weight")
    assert "a BMI of 21.5, under the limit of 22;" in why(alert)


def test_low_weight_opens_in_a_pause_and_resolves_half_a_point_above():
    weights = [weigh(60 * visit, 4 * bmi) for visit, bmi in enumerate([23, 19.9, 20.4, 20.6])]
    events = [small(200, 40), event("paused", 5), *weights]
    assert story(person(events)) == [("low_weight", 60, 180)]


def test_low_weight_waits_for_a_height(on_sqlite):
    program = Program(on_sqlite)
    program.day(1, *daily([48, 48]))
    assert showing(program) == {}
    program.day(2, event("enrolled", 2, profile={"height_cm": 168}))
    assert showing(program) == {"low_weight": "new"}


def follow(program, events, days):
    for day in days:
        program.day(day, events[day])


@pytest.mark.parametrize(("action", "days"), [("close", None), ("snooze", 30)])
def test_a_hidden_safety_alert_returns_when_the_loss_speeds_up(on_sqlite, action, days):
    program, events = Program(on_sqlite), through((0, 150), (35, 142), (56, 130))
    program.day(28, *events[:29])
    answer(program, action, "rapid_loss", days)
    follow(program, events, range(29, 40))
    assert (showing(program), program.delivered()) == ({}, [("rapid_loss", "opened")])
    follow(program, events, range(40, 57))
    assert showing(program) == {"rapid_loss": "new"}
    assert sorted(program.delivered()) == [("rapid_loss", "opened"), ("rapid_loss", "resolved")]
    _, again = program.person().alerts
    assert why(again).startswith("Worse since it was closed or snoozed. ")


def test_closing_rapid_loss_leaves_low_weight_and_lasts_for_a_further_5_percent(on_sqlite):
    program, events = Program(on_sqlite), through((0, 72), (120, 48))
    program.day(60, small(), *events[:61])
    assert showing(program) == {"rapid_loss": "new", "low_weight": "new"}
    assert lists.counts(program.db, None)["unacknowledged"] == 1
    assert lists.by_coach(program.db, "unacknowledged") == {"": 1}
    answer(program, "close", "rapid_loss")
    follow(program, events, range(61, 75))
    assert showing(program) == {"low_weight": "new"}
    follow(program, events, [75, 76])
    assert showing(program) == {"rapid_loss": "new", "low_weight": "new"}


def test_a_worse_weight_that_was_typed_after_the_closing_brings_it_back(on_sqlite):
    program = Program(on_sqlite)
    program.day(80, small(), weigh(0, 70), weigh(50, 61))
    answer(program, "close", "low_weight")
    program.day(80, weigh(78, 57.5))
    assert showing(program)["low_weight"] == "new"


@pytest.mark.parametrize(("kg", "shown"), [(133, "new"), (135.5, None)])
def test_a_closed_alert_that_a_gap_resolved_returns_only_if_worse(on_sqlite, kg, shown):
    program = Program(on_sqlite)
    program.day(28, *through((0, 150), (28, 142)))
    answer(program, "close", "rapid_loss")
    program.day(57)
    assert "rapid_loss" not in [alert.kind for alert in program.person().open_alerts]
    program.day(58, weigh(58, kg))
    assert "rapid_loss" in [alert.kind for alert in program.person().open_alerts]
    assert showing(program).get("rapid_loss") == shown


def test_a_drop_that_has_stopped_stays_closed_while_the_rate_catches_up(on_sqlite):
    program, events = Program(on_sqlite), through((0, 100), (20, 98), (25, 92), (45, 92))
    program.day(25, *events[:26])
    answer(program, "close", "rapid_loss")
    for day in range(26, 46):
        program.day(day, events[day])
        assert showing(program) == {}


def test_an_open_alert_is_worded_from_the_corrected_history(on_sqlite):
    program = Program(on_sqlite)
    weekly = [weigh(7 * week, kg) for week, kg in enumerate([93.6, 91.9, 90.2])]
    program.day(21, *weekly, weigh(21, 85.5, event_id="w"))
    program.day(22, weigh(21, 88.5, event_id="w", revision=1))
    (alert,) = (participant := program.person()).alerts
    today = participant.facts_today(alert, program.people.config.rules)
    assert "1.70 kg a week" in reason(alert.kind, today)
    assert "2.60 kg a week" in why(alert)
    assert participant.rested_on_corrected(alert)


def test_only_a_later_correction_of_its_own_readings_marks_an_alert(on_sqlite):
    program, kg = Program(on_sqlite), [120] * 10 + [118, 116, 114, 112]
    weekly = [weigh(7 * n, each, event_id=f"w{n}") for n, each in enumerate(kg)]
    program.day(91, *weekly, weigh(84, 114.2, event_id="w12", revision=1))
    program.day(92, weigh(7, 120.3, event_id="w1", revision=1))
    (alert,) = [each for each in program.person().alerts if each.kind == "rapid_loss"]
    assert not program.person().rested_on_corrected(alert)
    program.day(93, event("retracted", 93, target_id="w11"))
    assert program.person().rested_on_corrected(alert)
