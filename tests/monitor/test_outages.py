"""Which days count as an outage of a signal, and when the operator is told."""

import numpy as np
import pytest

from streams.database.surveys import Survey
from streams.engine.overdue import _still_down
from streams.engine.survey import _past_days
from streams.events.times import to_day
from streams.monitor.outages import SignalCensus
from streams.monitor.programs import Programs
from streams.monitor.rules import rules_for
from tests.support import day_of, event, on, visit

STEPS = "measurement:steps"


def look(sends, today, people=30, **rules):
    """In the early morning: the past days that were down, and whether the operator is told."""
    histories = [
        [
            *(visit(day) for day in range(0, today, 7)),
            *(event("measurement", d, kind="steps", value=1) for d in range(today) if sends(n, d)),
        ]
        for n in range(people)
    ]
    census, settings = SignalCensus(to_day(on(today)), [STEPS]), rules_for(**rules)
    census.add(day_of(*histories, until=today, **rules).states, settings)
    outages = list(census.outages())
    past = _past_days(Survey(outages=outages), to_day(on(today)))
    told = _still_down(outages, Programs(rules))
    return sorted({each[-1] - to_day(on(0)) for each in past}), bool(told)


CHANCE = np.random.default_rng(0).random((200, 200))
HABITS = {
    "on weekdays": lambda n, day: day % 7 < 5,
    "weekly": lambda n, day: day % 7 == 0,
    "fortnightly": lambda n, day: day % 14 == 0,
    "monthly": lambda n, day: day % 30 == 0,
    "rarely": lambda n, day: CHANCE[n, day] < 0.02,
    "rarely, but for one day": lambda n, day: day == 50 or CHANCE[n, day] < 0.02,
}


@pytest.mark.parametrize("habit", HABITS)
def test_a_habit_is_no_outage(habit):
    assert [day for day in range(56, 92) if look(HABITS[habit], day) != ([], False)] == []


def test_a_signal_that_most_have_given_up_one_by_one_is_no_outage():
    assert look(lambda n, day: n < 8 or day < n, 150, people=100) == ([], False)


def test_a_novelty_that_wears_off_is_no_outage():
    assert look(lambda n, day: n < 200 * 0.94**day, 52, people=200) == ([], False)


def test_a_measurement_at_intake_is_no_stopped_feed():
    assert not any(look(lambda n, day: day == 0, today)[1] for today in (7, 10, 40, 100))


def test_a_closure_is_left_out_and_nobody_is_told():
    assert look(lambda n, day: day % 7 == 0 and day < 56, 60, closures=(on(56),)) == (
        list(range(50, 60)),
        False,
    )


@pytest.mark.parametrize("today", [43, 60, 75])
@pytest.mark.parametrize("stragglers", [0, 2])
def test_a_stop_is_found_and_told(today, stragglers):
    assert look(lambda n, day: day < 40 or n < stragglers, today) == (list(range(40, today)), True)


@pytest.mark.parametrize("back", [45, 70, 76, 90, 130])
@pytest.mark.parametrize("since", [1, 5, 20])
def test_an_outage_is_still_known_once_it_is_over(back, since):
    today = back + since
    down = list(range(max(40, today - 56), back))
    assert look(lambda n, day: not 40 <= day < back, today) == (down, False)
