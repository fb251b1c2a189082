import numpy as np
import pytest

from streams.monitor.weight.trajectory import fit
from tests.support import cohort_of, daily, person, story, summaries, weigh


def least_squares(days, weights):
    """One person at a time, by another method: adjusted R² and fitted values for each degree."""
    recent = days > days[-1] - 365
    days, weights, n = days[recent], weights[recent], recent.sum()
    fitted = [np.polynomial.Polynomial.fit(days, weights, degree)(days) for degree in (1, 2, 3)]
    unexplained = [
        ((weights - f) ** 2).sum() / ((weights - weights.mean()) ** 2).sum() for f in fitted
    ]
    adjusted = [1 - u * (n - 1) / (n - degree - 1) for degree, u in enumerate(unexplained, 1)]
    best = 1
    for degree in (2, 3):
        if n >= degree + 4 and adjusted[degree - 1] - adjusted[best - 1] > 0.05 * abs(
            adjusted[best - 1]
        ):
            best = degree
    return adjusted, best, 2 * (days - days[0]) / (days[-1] - days[0]) - 1, fitted[best - 1]


def test_fits_agree_with_independent_least_squares():
    rng = np.random.default_rng(7)
    schedules = [np.cumsum(rng.choice([1, 1, 3, 7, 30], rng.integers(5, 90))) for _ in range(150)]
    schedules += [np.array([0, 1, 2, 3, 364]), np.array([*range(14), 360])]
    people = [
        (
            days,
            100 + np.polyval(rng.normal(0, 1, 4), days / days[-1]) + rng.normal(0, 0.3, len(days)),
        )
        for days in schedules
    ]
    cohort = cohort_of(*([*map(weigh, days.tolist(), kg)] for days, kg in people))
    assert all(past.readings.accepted.all() for past in cohort.pasts)
    fits = [fit(each, len(each.day) - 1, cohort.rules.numbers) for each in cohort.weights.each]
    assert {each.degree for each in fits} == {1, 2, 3}
    for ours, (days, kg) in zip(fits, people, strict=True):
        adjusted, degree, x, fitted = least_squares(days, kg)
        assert ours.adj_r2 == pytest.approx(adjusted, abs=1e-6)
        assert ours.degree == degree
        assert ours.kg_on((x + 1) * ours.span / 2) == pytest.approx(fitted, abs=1e-6)


@pytest.mark.parametrize(
    ("pattern", "through"),
    [
        ("no_change", [100, 99.5, 100.3]),
        ("steady_gain", [100, 105]),
        ("loss_then_regain", [100, 93, 97]),
        ("gain_then_loss", [100, 103, 96]),
        ("loss_then_plateau", [100, 94, 92, 92]),
        ("plateau_then_loss", [100, 96, 96, 92]),
        ("steady_loss", [100, 90]),
    ],
)
def test_the_seven_patterns(pattern, through):
    weights = np.interp(range(141), np.linspace(0, 140, len(through)), through)
    noise = np.random.default_rng(3).normal(0, 0.4, 141)
    (summary,) = summaries(daily(weights + noise))
    assert (summary.pattern, summary.provisional) == (pattern, False)


@pytest.mark.parametrize(
    ("days", "has_pattern"),
    [
        ([0, 7, 14, 21, 28], True),
        ([0, 10, 20, 30], False),
        ([0, 7, 14, 21, 27], False),
        ([0, 1, 2, 3, 30], False),
    ],
)
def test_a_pattern_needs_enough_well_spread_points(days, has_pattern):
    (summary,) = summaries([weigh(day, 100 - day / 10) for day in days])
    assert (summary.pattern is not None) == summary.provisional == has_pattern


def test_a_steady_loss_raises_nothing():
    participant = person(daily([100 - 0.12 * day for day in range(180)]))
    assert (participant.summary.pattern, story(participant)) == ("steady_loss", [])


def test_the_same_weight_every_day_has_no_nan():
    with np.errstate(all="raise", under="ignore"):
        summary = person(daily([80.3] * 100)).summary
    assert (summary.pattern, summary.degree, summary.adj_r2) == ("no_change", 1, (0, 0, 0))


def test_too_few_points_leave_the_fit_unknown():
    none, one, three = summaries([], daily([80]), daily([80, 79, 79.5]))
    assert (none.degree, one.degree, three.degree) == (None, None, 1)
    assert three.adj_r2 == (pytest.approx(-0.5), None, None)
