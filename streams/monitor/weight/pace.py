"""How fast weight is falling: the rate over some weeks, and a sudden drop."""

from typing import NamedTuple

import numpy as np

from streams.monitor.compiled import compiled
from streams.monitor.ragged import NONE, Floats, Ints
from streams.monitor.settings import Settings
from streams.monitor.weight.trend import Weights

ROUNDING_KG = 1e-9  # in floats, 90 less 86.4 is not quite 3.6


class Pace(NamedTuple):
    kg_a_week: Floats  # of loss; NaN where the weights span too few days
    error: Floats  # its standard error; 0 between two weights
    days: Ints
    from_kg: Floats


class Drop(NamedTuple):
    """Positions in the day weights; NONE where there was no drop."""

    high: Ints
    low: Ints


def pace(weights: Weights, latest: Ints, rules: Settings, first: Ints | None = None) -> Pace:
    """Up to each of these positions, from no weight before its `first`."""
    days = weights.days
    first = days.start[days.owner_at(latest)] if first is None else first
    return Pace(*_paces(days.day, weights.kg, first, latest, rules.numbers))


def last_drop(weights: Weights, latest: Ints, rules: Settings, first: Ints) -> Drop:
    """The latest sudden drop that was borne out in the `drop_hold_days` up to each position."""
    days = weights.days
    start = days.start[days.owner_at(latest)]
    return Drop(*_drops(days.day, weights.kg, start, first, latest, rules.numbers))


@compiled
def _paces(
    day: Ints, kg: Floats, first: Ints, latest: Ints, rules: Settings
) -> tuple[Floats, Floats, Ints, Floats]:
    rate, error = np.full(len(latest), np.nan), np.zeros(len(latest))
    days, from_kg = np.zeros(len(latest), np.int64), np.full(len(latest), np.nan)
    for row, last in enumerate(latest):
        start = last
        while start > first[row] and day[last] - day[start - 1] <= rules.rapid_window_days:
            start -= 1
        span = day[last] - day[start]
        if last - start + 1 >= rules.rapid_points and span >= rules.rapid_span_days:
            slope, spread = _slope(day, kg, start, last + 1)
            rate[row], error[row], days[row], from_kg[row] = -7 * slope, 7 * spread, span, kg[start]
            continue
        for at in range(last - 1, first[row] - 1, -1):
            gap = day[last] - day[at]
            if gap >= rules.rapid_span_days:
                rate[row], days[row], from_kg[row] = 7 * (kg[at] - kg[last]) / gap, gap, kg[at]
                break
    return rate, error, days, from_kg


@compiled
def _slope(day: Ints, kg: Floats, start: int, end: int) -> tuple[float, float]:
    """By least squares, with its standard error."""
    x = xx = y = xy = yy = 0.0
    for at in range(start, end):
        days, change = day[at] - day[start], kg[at] - kg[start]
        x, xx = x + days, xx + days * days
        y, xy, yy = y + change, xy + days * change, yy + change * change
    points = end - start
    xx, xy, yy = points * xx - x * x, points * xy - x * y, points * yy - y * y
    return xy / xx, (max(yy - xy * xy / xx, 0.0) / xx / max(points - 2, 1)) ** 0.5


@compiled
def _drops(
    day: Ints, kg: Floats, start: Ints, first: Ints, latest: Ints, rules: Settings
) -> tuple[Ints, Ints]:
    highs, lows = np.full(len(latest), NONE), np.full(len(latest), NONE)
    for row, last in enumerate(latest):
        low = last - 1  # the weight after it has to bear it out
        while low > first[row] and day[last] - day[low + 1] < rules.drop_hold_days:
            if day[low + 1] - day[low] <= rules.drop_hold_days:
                highs[row] = _fell_from(day, kg, start[row], first[row], low, rules)
            if highs[row] != NONE:
                lows[row] = low
                break
            low -= 1
    return highs, lows


@compiled
def _fell_from(day: Ints, kg: Floats, start: int, first: int, low: int, rules: Settings) -> int:
    """Both ends rest on two weights, so that no single odd reading makes a drop."""
    after = max(kg[low], kg[low + 1])
    for high in range(low - 1, first - 1, -1):
        if day[low] - day[high] > rules.drop_days:
            break
        before = min(kg[high], kg[max(high - 1, start)])
        if before - after + ROUNDING_KG >= max(rules.drop_kg, before * rules.drop_percent / 100):
            return high
    return NONE
