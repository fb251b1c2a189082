"""Day weights, their trend, and straight lines through stretches of them."""

import math
from typing import NamedTuple

import numpy as np

from streams.monitor.compiled import borrowing, compiled
from streams.monitor.ragged import Bools, Floats, Ints
from streams.monitor.settings import Settings

_SHORT_GAPS = 4  # in days; their shares are worked out once


class Weights(NamedTuple):
    """One weight a day."""

    day: Ints
    kg: Floats
    trend: Floats
    lowest: Floats  # that the trend had been by then


class Line(NamedTuple):
    kg_a_day: float  # NaN through a single point
    first_kg: float
    error: float  # the standard error of `kg_a_day`


@compiled
def day_weights(days: Ints, readings: Floats, accepted: Bools, rules: Settings) -> Weights:
    """Each day keeps its first accepted reading."""
    day, room = np.empty(len(days), np.int64), np.empty((4, max(len(days), _SHORT_GAPS)))
    kg, trend, lowest, usual = room[0], room[1], room[2], room[3]
    for gap in range(1, _SHORT_GAPS):
        usual[gap] = _share(float(gap), rules)
    count, last_day, level, least = 0, 0, 0.0, math.inf
    for at in range(len(days)):
        gap = days[at] - last_day
        if not accepted[at] or (count and not gap):
            continue
        share = (usual[gap] if gap < _SHORT_GAPS else _share(float(gap), rules)) if count else 1.0
        last_day, level = days[at], level + share * (readings[at] - level)
        least = min(least, level)
        day[count], kg[count], trend[count], lowest[count] = last_day, readings[at], level, least
        count += 1
    return Weights(day[:count], kg[:count], trend[:count], lowest[:count])


@borrowing
def above_lowest_kg(weights: Weights, at: int) -> float:
    return float(weights.trend[at] - weights.lowest[at])


@borrowing
def most_lost_kg(weights: Weights, at: int) -> float:
    return float(weights.kg[0] - weights.lowest[at])


@borrowing
def line(weights: Weights, first: int, end: int) -> Line:
    """By least squares."""
    # Counted from the first point, the days' sums are exact and the weights' stay small.
    x = xx = y = xy = yy = 0.0
    for at in range(first, end):
        days, change = weights.day[at] - weights.day[first], weights.kg[at] - weights.kg[first]
        x, xx = x + days, xx + days * days
        y, xy, yy = y + change, xy + days * change, yy + change * change
    points = end - first
    xx, xy, yy = points * xx - x * x, points * xy - x * y, points * yy - y * y
    error = math.sqrt(max(yy - xy * xy / xx, 0.0) / xx / max(points - 2, 1))
    return Line(xy / xx, weights.kg[first] + (y - xy / xx * x) / points, error)


@borrowing
def _share(gap: float, rules: Settings) -> float:
    """How far a weight pulls the trend, by the days since the one before."""
    share = -math.expm1(gap / -rules.trend_days)
    return min(share, rules.trend_cap) if gap < rules.trend_cap_days else share
