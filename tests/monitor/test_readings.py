import math
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.events.identity import event_id
from streams.events.times import to_day
from tests.monitor.support import played
from tests.support import PARSER, cohort_of, daily, event, on, person, readings, story, weigh


def held(events):
    return [r.event.weight for r in readings(events) if r.held_because()]


def test_someone_else_on_the_scale_is_held():
    events = daily([80.0, 80.2, 62.0, 79.9])
    assert held(events) == [62.0]
    assert story(person(events)) == []


def test_later_readings_overturn_the_first():
    events = daily([62.0, 80.0, 80.2, 79.9])
    assert held(events[:2]) == [80.0]
    assert held(events) == [62.0]
    assert person(events).summary.first_kg == 80.0


def test_a_housemate_is_held_even_for_days_running():
    weights = [60.0 if day % 20 in (3, 9, 10, 11, 12, 13, 17) else 80.0 for day in range(154)]
    assert held(daily(weights)) == [60.0] * weights.count(60.0)


def test_pounds_called_kilograms_are_held_as_a_mix_up():
    events = daily([85.5, 85.4, 85.6, 188.4])
    last = readings(events)[-1]
    assert "unit mix-up" in last.held_because()
    assert last.to_confirm
    assert story(person(events)) == []


def test_a_real_change_over_a_long_gap_is_accepted():
    assert held(daily([80, 80.2, 79.9]) + daily([72, 72.2, 71.9], start=93)) == []


def test_a_held_reading_is_not_activity():
    assert person(daily([80, 80, 80, 62])).summary.last_active == on(2)


def test_only_the_latest_and_staff_measured_held_readings_need_confirming():
    events = [*daily([80, 62, 80, 80]), weigh(4, 61, source="clinic"), weigh(5, 80), weigh(6, 60)]
    assert [r.event.weight for r in readings(events) if r.to_confirm] == [61, 60]


@pytest.mark.parametrize(
    ("weights", "confirmed", "still_held"),
    [
        ([120, 120, 120, 105, 104.8], 3, []),
        ([80, 80, 70, 80, 80], 2, []),
        ([62, 80], 1, [62]),
        ([80, 80, 80, 62], 2, [62]),
    ],
)
def test_a_confirmed_reading_is_never_held(weights, confirmed, still_held):
    events = daily(weights)
    assert (
        held([event("confirmed", 9, target_id=event_id(events[confirmed])), *events]) == still_held
    )


@given(
    st.lists(
        st.tuples(st.integers(0, 30), st.sampled_from([60, 74, 77, 80, 83, 86])),
        max_size=14,
        unique=True,
    )
)
def test_what_is_accepted_is_a_longest_plausible_chain(series):
    def plausible(a, b, since=None):
        return abs(a[1] - b[1]) <= 4 + 0.3 * (b[0] - (since or a)[0]) + 1e-9

    def follows(a, b):
        skipped = [r for r in series if a < r < b and plausible(a, r)]
        agreeing = [r for r in skipped if abs(r[1] - a[1]) < abs(r[1] - b[1])]
        return plausible(a, b, since=max(agreeing, default=a))

    series, longest = sorted(series), []
    for i, reading in enumerate(series):
        longest.append(
            1 + max((longest[j] for j in range(i) if follows(series[j], reading)), default=0)
        )
    events = [weigh(*reading) for reading in series]
    accepted = cohort_of(events, borne_out_kg_a_day=1e-12).pasts[0].readings.accepted
    chain = [reading for reading, kept in zip(series, accepted, strict=True) if kept]
    assert len(chain) == max(longest, default=0)
    assert all(map(follows, chain, chain[1:]))


def test_a_days_weight_is_its_earliest_then_its_lowest():
    timed = [weigh(0, 80.5, clock="T07:00"), weigh(0, 79.5, clock="T21:00")]
    assert person(timed).summary.last_kg == 80.5
    assert person([*timed, weigh(0, 81.5), weigh(0, 81)]).summary.last_kg == 81


def test_a_date_alone_is_that_day_in_every_zone():
    home = event("enrolled", 0, timezone="America/New_York")
    assert person([home, weigh(3, 80)]).summary.last_active == on(3)
    assert person([home, weigh(3, 80, clock="T02:00Z")]).summary.last_active == on(2)
    assert person(
        [weigh(3, 80, clock="T02:00Z")], timezone="America/Chicago"
    ).summary.last_active == on(2)


@pytest.mark.parametrize("hour", [0, 7, 23])
def test_clock_changes_neither_skip_nor_double_a_day(hour):
    first = datetime(2025, 3, 1, hour, 30, tzinfo=ZoneInfo("America/New_York"))
    times = [(first + timedelta(days=day)).astimezone(ZoneInfo("UTC")) for day in range(260)]
    common = {"type": "weigh_in", "participant_id": "p1", "weight": 80, "unit": "kg"}
    events = [PARSER.record(common | {"time": time.isoformat()}) for time in times]
    days = cohort_of([*events, event("enrolled", 0, timezone="America/New_York")]).weights.days.day
    assert days.tolist() == [to_day(date(2025, 3, 1)) + day for day in range(260)]


def test_the_trend_is_exponential_smoothing_with_a_cap():
    rng = np.random.default_rng(1)
    days = np.cumsum(rng.choice([1, 1, 2, 7, 13, 14, 40], 70)).tolist()
    weights = rng.normal(90, 0.5, 70).tolist()
    expected = [weights[0]]
    for gap, kg in zip(np.diff(days), weights[1:], strict=True):
        share = 1 - math.exp(-gap / 7)
        expected.append(
            expected[-1] + (min(share, 0.5) if gap < 14 else share) * (kg - expected[-1])
        )
    trend = cohort_of(daily([70, 71]), [*map(weigh, days, weights)]).pasts[1].weights.trend
    assert trend == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("owners_days", "guest"),
    [
        (range(0, 36, 7), [weigh(36, 77, clock=f"T07:0{minute}") for minute in range(3)]),
        (range(0, 91, 30), [weigh(91, 65, clock=f"T07:0{minute}") for minute in range(3)]),
        (range(0, 99, 7), daily([65] * 9, start=99)),
    ],
)
def test_a_few_readings_that_agree_do_not_excuse_a_jump(owners_days, guest):
    assert held([weigh(day, 85) for day in owners_days] + guest) == [r.weight for r in guest]


def test_a_long_burst_of_junk_does_not_break_the_chain():
    burst = [
        weigh(99, 40 + second / 100, clock=f"T09:{second // 60:02}:{second % 60:02}")
        for second in range(80)
    ]
    assert len(held(daily([80] * 110) + burst)) == 80


def test_confirming_a_jump_keeps_a_baseline_that_staff_measured():
    events = [weigh(0, 140), weigh(60, 115, event_id="w"), event("confirmed", 61, target_id="w")]
    assert story(person(events, program="clinic")) == [("rapid_loss", 61, None)]


def test_a_trend_at_its_lowest_is_exactly_nothing_above_it():
    weights = cohort_of(daily([100, 99.9, 99.7])).pasts[0].weights
    assert (weights.trend == weights.lowest).all()


def test_a_reading_that_every_later_one_agrees_with_ends_up_accepted():
    assert played("held-agreeing.csv")["m1"].summary.held == 0


def test_the_weight_before_surgery_is_the_baseline():
    people = played("surgery.jsonl", "clinic")
    found = {id: (each.summary.first_kg, each.summary.held) for id, each in people.items()}
    assert found == {"sleeve": (150, 0), "bypass": (165, 0), "home": (150, 0)}


@pytest.mark.parametrize(
    ("weights", "wrong"), [([160, 139, 138, 137], 160), ([100, 82, 99, 98], 82)]
)
def test_a_slip_of_the_pen_is_not_borne_out(weights, wrong):
    events = [weigh(30 * visit, kg, source="clinic") for visit, kg in enumerate(weights)]
    assert held(events) == [wrong]
