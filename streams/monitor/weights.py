"""Day weights, their trend, and straight lines through stretches of them."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from streams.monitor.ragged import LONGEST_GAP, Floats, Ints, Series, Windows, changes, ratio, steps
from streams.monitor.rules import Rules


class Line(NamedTuple):
    kg_a_day: Floats  # NaN through a single point
    first_kg: Floats


@dataclass(frozen=True)
class Weights:
    """One weight a day. `kg` and `trend` run parallel to `days`."""

    days: Series
    kg: Floats
    trend: Floats

    def first(self, values: Floats) -> Floats:
        return self.days.pick(values, self.days.start, np.nan)

    def last(self, values: Floats) -> Floats:
        return self.days.pick(values, self.days.end - 1, np.nan)

    def line(self, start: Ints, end: Ints) -> Line:
        windows = Windows(start, end)
        day = self.days.day[windows.positions] - windows.spread(self.days.day[start])
        kg = self.kg[windows.positions] - windows.spread(self.kg[start])
        mean_day, mean_kg = windows.sum(day) / windows.size, windows.sum(kg) / windows.size
        centred = day - windows.spread(mean_day)
        slope = ratio(windows.sum(centred * kg), windows.sum(centred * centred))
        return Line(slope, self.kg[start] + mean_kg - slope * mean_day)

    def lowest_trend(self) -> Floats:
        """The lowest that the trend had been by each day."""
        # In whole milligrams, moving each person below the last is exact.
        shift = self.days.owner << 32
        milligrams = np.rint(self.trend * 1e6).astype(np.int64)
        lowest: Floats = (np.minimum.accumulate(milligrams - shift) + shift) / 1e6
        return lowest


def day_weights(readings: Series, kg: Floats, rules: Rules) -> Weights:
    """From accepted readings in order: each day keeps its first."""
    earliest = changes(readings.key)
    days, kg = readings.where(earliest), kg[earliest]
    return Weights(days, kg, _trend(days, kg, rules))


def _trend(days: Series, kg: Floats, rules: Rules) -> Floats:
    """trend[i] = keep[i] * trend[i - 1] + (1 - keep[i]) * kg[i], in log(n) passes."""
    keep = _keep_by_gap(rules).take(steps(days.day), mode="clip")
    keep[days.start[days.count > 0]] = 0
    trend: Floats = (1 - keep) * kg
    reach, longest = 1, days.count.max(initial=0)
    while reach < longest:
        trend[reach:] += keep[reach:] * trend[:-reach]
        keep[reach:] = keep[reach:] * keep[:-reach]
        reach *= 2
    return trend


@lru_cache(maxsize=8)
def _keep_by_gap(rules: Rules) -> Floats:
    gap = np.arange(LONGEST_GAP)
    keep = np.exp(gap / -rules.trend_days)
    return np.where(gap < rules.trend_cap_days, np.maximum(keep, 1 - rules.trend_cap), keep)
