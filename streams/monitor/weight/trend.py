"""Day weights, their trend, and straight lines through stretches of them."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from streams.monitor.compiled import compiled
from streams.monitor.ragged import LONGEST_GAP, Bools, Floats, Ints, Series
from streams.monitor.settings import Settings


class Line(NamedTuple):
    kg_a_day: Floats  # NaN through a single point
    first_kg: Floats


@dataclass(frozen=True)
class Weights:
    """One weight a day. The arrays run parallel to `days`."""

    days: Series
    kg: Floats
    trend: Floats

    def first(self, values: Floats) -> Floats:
        return self.days.pick(values, self.days.start, np.nan)

    def last(self, values: Floats) -> Floats:
        return self.days.pick(values, self.days.end - 1, np.nan)

    def line(self, start: Ints, end: Ints) -> Line:
        return Line(*_lines(self.days.day, self.kg, start, end))

    def most_lost_kg(self, positions: Ints) -> Floats:
        """From the first weight to the lowest that the trend had been by each of these."""
        first = self.kg[self.days.start[self.days.owner_at(positions)]]
        lost: Floats = first - self.trend[positions] + self.above_lowest_kg[positions]
        return lost

    @property
    def lost_percent(self) -> Floats:
        """How far the trend stood below the first weight."""
        return self._progress[0]

    @property
    def above_lowest_kg(self) -> Floats:
        """How far the trend stood above the lowest that it had been."""
        return self._progress[1]

    @cached_property
    def _progress(self) -> tuple[Floats, Floats]:
        return _progress(self.days.bounds, self.trend)


def day_weights(readings: Series, kg: Floats, accepted: Bools, rules: Settings) -> Weights:
    """Each day keeps its first accepted reading."""
    shares = _shares(rules.trend_days, rules.trend_cap, rules.trend_cap_days)
    bounds, day, kg, trend = _smooth(readings.bounds, readings.day, kg, accepted, shares)
    return Weights(Series(bounds, day), kg, trend)


@lru_cache(maxsize=8)
def _shares(days: float, cap: float, cap_days: int) -> Floats:
    """How far a weight pulls the trend, by the days since the one before."""
    gap = np.arange(LONGEST_GAP)
    share = -np.expm1(gap / -days)
    return np.where(gap < cap_days, np.minimum(share, cap), share)


@compiled
def _smooth(
    bounds: Ints, days: Ints, readings: Floats, accepted: Bools, shares: Floats
) -> tuple[Ints, Ints, Floats, Floats]:
    kept_bounds, day = np.zeros(len(bounds), np.int64), np.empty(len(days), np.int64)
    kg, trend, count = np.empty(len(days)), np.empty(len(days)), 0
    for person in range(len(bounds) - 1):
        last_day, level = 0, 0.0
        for at in range(bounds[person], bounds[person + 1]):
            first = count == kept_bounds[person]
            if accepted[at] and (first or days[at] > last_day):
                share = 1.0 if first else shares[min(days[at] - last_day, len(shares) - 1)]
                last_day, level = days[at], level + share * (readings[at] - level)
                day[count], kg[count], trend[count] = last_day, readings[at], level
                count += 1
        kept_bounds[person + 1] = count
    return kept_bounds, day[:count], kg[:count], trend[:count]


@compiled
def _progress(bounds: Ints, trend: Floats) -> tuple[Floats, Floats]:
    lost, above = np.empty(len(trend)), np.empty(len(trend))
    for person in range(len(bounds) - 1):
        lowest = np.inf
        for at in range(bounds[person], bounds[person + 1]):
            lowest = min(lowest, trend[at])
            lost[at], above[at] = 100 * (1 - trend[at] / trend[bounds[person]]), trend[at] - lowest
    return lost, above


@compiled
def _lines(days: Ints, weights: Floats, start: Ints, end: Ints) -> tuple[Floats, Floats]:
    slope, first_kg = np.empty(len(start)), np.empty(len(start))
    for row, first in enumerate(start):
        # Counted from the first point, the days' sums are exact and the weights' stay small.
        x = xx = 0
        y = xy = 0.0
        for at in range(first, end[row]):
            day, kg = days[at] - days[first], weights[at] - weights[first]
            x, xx, y, xy = x + day, xx + day * day, y + kg, xy + day * kg
        points = end[row] - first
        slope[row] = (points * xy - x * y) / (points * xx - x * x)
        first_kg[row] = weights[first] + (y - slope[row] * x) / points
    return slope, first_kg
