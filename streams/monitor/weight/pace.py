"""How fast weight is falling: the rate over some weeks, and a sudden drop."""

import math
from typing import NamedTuple

from streams.monitor.compiled import borrowing
from streams.monitor.ragged import NONE
from streams.monitor.settings import Settings
from streams.monitor.weight.trend import Weights, line

ROUNDING_KG = 1e-9  # in floats, 90 less 86.4 is not quite 3.6


class Pace(NamedTuple):
    kg_a_week: float  # of loss; NaN where the weights span too few days
    error: float  # its standard error; 0 between two weights
    days: int
    from_kg: float


class Drop(NamedTuple):
    """Positions in the day weights; NONE where there was no drop."""

    high: int
    low: int


@borrowing
def pace(weights: Weights, first: int, last: int, rules: Settings) -> Pace:
    """Up to the position `last`, from no weight before `first`."""
    day, kg, start = weights.day, weights.kg, last
    while start > first and day[last] - day[start - 1] <= rules.rapid_window_days:
        start -= 1
    span = day[last] - day[start]
    if last - start + 1 >= rules.rapid_points and span >= rules.rapid_span_days:
        slope, _, error = line(weights, start, last + 1)
        return Pace(-7 * slope, 7 * error, span, kg[start])
    for at in range(last - 1, first - 1, -1):
        gap = day[last] - day[at]
        if gap >= rules.rapid_span_days:
            return Pace(7 * (kg[at] - kg[last]) / gap, 0.0, gap, kg[at])
    return Pace(math.nan, 0.0, 0, math.nan)


@borrowing
def last_drop(weights: Weights, first: int, last: int, rules: Settings) -> Drop:
    """The latest sudden drop that was borne out in the `drop_hold_days` up to `last`.

    Both its ends rest on two weights, so that no single odd reading makes a drop.
    """
    day, kg = weights.day, weights.kg
    for low in range(last - 1, first, -1):
        if day[last] - day[low + 1] >= rules.drop_hold_days:
            break
        if day[low + 1] - day[low] > rules.drop_hold_days:
            continue
        for high in range(low - 1, first - 1, -1):
            if day[low] - day[high] > rules.drop_days:
                break
            before, after = min(kg[high], kg[max(high - 1, 0)]), max(kg[low], kg[low + 1])
            if before - after + ROUNDING_KG >= max(
                rules.drop_kg, before * rules.drop_percent / 100
            ):
                return Drop(high, low)
    return Drop(NONE, NONE)
