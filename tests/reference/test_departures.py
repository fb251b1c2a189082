"""Where the engine is known to depart from the plain monitor. The seeds in use miss both."""

import pytest

from streams.monitor.features import features
from tests.support import cohort_of, daily, event, on, person


@pytest.mark.xfail(strict=True, reason="no open days on from a closure is the day before it")
def test_starting_on_a_closure_keeps_the_presets_gap():
    participant = person([event("enrolled", 0)], until=1, program="clinic", closures=[on(0)])
    assert participant.summary.expected_gap == 60


@pytest.mark.xfail(strict=True, reason="only the lowest is rounded; the forest splits on the rest")
def test_a_trend_at_its_lowest_is_exactly_nothing_above_it():
    assert features(cohort_of(daily([100, 99.9, 99.7]), until=2))["above_lowest_kg"] == 0
