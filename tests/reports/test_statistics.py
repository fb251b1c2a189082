"""Each statistic against a value that was worked out another way."""

import math

import numpy as np
import pandas as pd
import pytest

from tests.reports.support import source_of
from tests.support import weigh
from trainers.reports import growth, inference
from trainers.reports.document import TooFew
from trainers.reports.program import retention_curve
from trainers.reports.sample import select
from trainers.reports.trajectories import percentiles


def sample_of(*curves, days=range(0, 99, 7)):
    events = [weigh(day, kg(day), who=f"p{i:03}") for i, kg in enumerate(curves) for day in days]
    return select(source_of(events))[0]


def test_odds_ratios_of_a_yes_or_no_term_are_cross_products_with_woolfs_interval():
    counts = {"steady": (40, 10), "b": (20, 30), "c": (15, 5)}
    rows = [(g, x) for g, both in counts.items() for x in (0, 1) for _ in range(both[x])]
    table = pd.DataFrame(rows, columns=["group", "x"])
    found = inference.odds_ratios(table[["x"]], table["group"], "steady").set_index("group")
    for group in "bc":
        without, having = counts[group]
        ratio = having * 40 / (without * 10)
        reach = math.exp(1.96 * math.sqrt(1 / having + 1 / without + 1 / 40 + 1 / 10))
        expected = [ratio, ratio / reach, ratio * reach]
        assert list(found.loc[group, ["odds_ratio", "low", "high"]]) == pytest.approx(
            expected, rel=1e-4
        )


def test_a_term_that_separates_the_groups_gives_no_odds():
    with pytest.raises(TooFew, match="separates"):
        inference.odds_ratios(
            pd.DataFrame({"x": range(40)}), pd.Series([*"a" * 20, *"b" * 20]), "a"
        )


def test_anova_and_tukey_by_hand():
    # Means 3, 5 and 10 about 6: 130 between on 2 degrees of freedom, and 30 within on 12.
    values = [mean + off for mean in (3, 5, 10) for off in (-2, -1, 0, 1, 2)]
    people = pd.DataFrame({"x": [*values, 99], "group": [*"aaaaabbbbbccccc", "too small"]})
    tests, pairs = inference.anova(people, ["x"], fewest=5)
    assert list(tests.iloc[0])[1:] == pytest.approx([2, 12, 26, (1 + 26 / 6) ** -6])
    reach = 3.773 * math.sqrt(2.5 / 5)  # the studentised range of 3 means on 12, from tables
    assert list(pairs["difference"]) == pytest.approx([-2, -7, -5])
    assert list(pairs["high"] - pairs["difference"]) == pytest.approx([reach] * 3, abs=1e-3)
    assert list(pairs["p"] < 0.05) == [False, True, True]


def test_cross_validation_matches_polyfit():
    rng = np.random.default_rng(1)
    sample = sample_of(*[lambda day: 100 - math.sqrt(day) + rng.normal(0, 0.4)] * 3)
    folds = inference.draw_folds(sample)
    scores = inference.cross_validate(sample, folds)
    for person in range(3):
        own = sample.weights.days.owner == person
        day, kg, fold = sample.day[own], sample.weights.kg[own], folds[own]
        assert set(np.bincount(fold, minlength=10)) == {1, 2}
        for degree in (1, 2, 3):
            fits = [np.polyfit(day[fold != k], kg[fold != k], degree) for k in range(10)]
            error = np.mean([(np.polyval(fits[fold[i]], day[i]) - kg[i]) ** 2 for i in range(15)])
            found = scores.loc[person].iloc[degree - 1]
            assert (found["rmse"], found["r2"]) == pytest.approx((error**0.5, 1 - error / kg.var()))


def test_the_growth_chart_of_straight_lines():
    # By week 14, person n has lost n tenths of a percent.
    sample = sample_of(*[lambda day, n=n: 80 * (1 - n / 1000 * day / 98) for n in range(101)])
    chart = percentiles(growth.fitted_change(sample.fits)).set_index("week")
    expected = [-9.9, -9.5, -9, -7.5, -5, -2.5, -1, -0.5, -0.1]
    assert list(chart.loc[14])[1:] == pytest.approx(expected)
    assert list(chart.loc[7])[1:] == pytest.approx([each / 2 for each in expected])


def test_sensitivity_counts_those_whom_a_threshold_moves():
    sample = sample_of(*[lambda day, n=n: 100 - n * day / 98 for n in (0.5, 1.2, 2.7, 9)])
    table = inference.sensitivity(sample).query("threshold == 'leg_percent'")
    moved = dict(zip(table["tried"], table["change_pattern_percent"], strict=True))
    assert moved == {1: 25, 1.5: 0, 2.5: 0, 3: 25}


def test_retention_matches_the_six_mercaptopurine_trial():
    """The textbook example of Kaplan-Meier, whose curve ends with the last person followed."""
    left = [6, 6, 6, 7, 10, 13, 16, 22, 23]
    censored = [6, 9, 10, 11, 17, 19, 20, 25, 32, 32, 34, 35]
    people = pd.DataFrame({"days": left + censored, "left": [True] * 9 + [False] * 12})
    curve = retention_curve(people, np.array([5, 6, 12, 23, 36]))
    assert list(curve["retained_percent"]) == pytest.approx([100, 85.7, 75.3, 44.8], abs=0.05)
    assert curve["low_percent"][1] == pytest.approx(85.71 - 1.96 * 7.64, abs=0.05)
