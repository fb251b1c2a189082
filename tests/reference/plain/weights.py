"""Screening, day weights, their trend, and how fast they fall."""

import math
import statistics
from bisect import insort
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple


class Weight(NamedTuple):
    day: int
    kg: float
    trend: float
    lost_percent: float  # of the first weight, by the trend
    above_lowest: float


class Chain(NamedTuple):
    """Sorts the best first: the longest, then the smoothest, then the earliest."""

    minus_length: float
    grams_moved: int
    last: int
    members: tuple


@lru_cache(maxsize=100)
def screen(readings, rules):
    """The accepted readings: the best chain of plausible ones, and any that were confirmed."""

    def plausible(a, b, days):
        allowed = max(rules.plausible_kg, rules.plausible_percent / 100 * max(a.kg, b.kg))
        return abs(a.kg - b.kg) <= allowed + rules.plausible_kg_a_day * days + 1e-9

    def follows(j, i):
        a, b = readings[j], readings[i]
        if not plausible(a, b, b.day - a.day):
            return False
        # Skipping readings that agree with where it was earns a chain no time.
        for c in reversed(readings[j + 1 : i]):
            if abs(c.kg - a.kg) < abs(c.kg - b.kg) and plausible(a, c, c.day - a.day):
                return plausible(a, b, b.day - c.day)
        return True

    chains = []  # the best that ends at each reading so far
    for i, reading in enumerate(readings):
        best = Chain(0, 0, -1, ())
        for chain in chains:
            if chain[:2] > best[:2]:  # the rest are worse even before they are joined
                break
            last = readings[chain.last]
            moved = chain.grams_moved + abs(round(1000 * reading.kg) - round(1000 * last.kg))
            joined = Chain(chain.minus_length, moved, chain.last, chain.members)
            if follows(chain.last, i):
                best = min(best, joined)
            elif reading.confirmed:  # it may follow anything, at a price in readings
                price = 0.5 if last.confirmed or last.staff else 1.5
                best = min(best, joined._replace(minus_length=chain.minus_length + price))
        worth = 1.25 if reading.confirmed else 1
        insort(chains, Chain(best.minus_length - worth, best.grams_moved, i, (*best.members, i)))
    kept = set(chains[0].members if chains else ())

    def possible(a, b):
        return plausible(
            a, b, (b.day - a.day) * rules.borne_out_kg_a_day / rules.plausible_kg_a_day
        )

    def borne_out(reading, before, after):
        if not after:
            return False
        next_one = after[0]
        agrees = plausible(reading, next_one, next_one.day - reading.day)
        if before:
            low, high = sorted((before[-1].kg, next_one.kg))
            between = low - rules.plausible_kg / 2 <= reading.kg <= high + rules.plausible_kg / 2
            return between and agrees and possible(before[-1], reading)
        if not (reading.staff and next_one.staff and len(after) > 1):
            return False
        if agrees or not reading.day < next_one.day < after[1].day:
            return agrees
        fall, next_fall = (
            (a.kg - b.kg) / (b.day - a.day) for a, b in pairwise([reading, *after[:2]])
        )
        return 0 < fall <= 4 * next_fall and possible(reading, next_one)

    for i in sorted(set(range(len(readings))) - kept, reverse=True):
        before = [readings[j] for j in sorted(kept) if j < i]
        if borne_out(readings[i], before, [readings[j] for j in sorted(kept) if j > i]):
            kept.add(i)
    return tuple(each for i, each in enumerate(readings) if i in kept or each.confirmed)


@lru_cache(maxsize=100)
def day_weights(accepted, rules):
    weights, lowest = [], math.inf
    for reading in accepted:
        trend = reading.kg
        if weights:
            if (gap := reading.day - weights[-1].day) == 0:
                continue
            share = 1 - math.exp(-gap / rules.trend_days)
            if gap < rules.trend_cap_days:
                share = min(share, rules.trend_cap)
            trend = weights[-1].trend + share * (reading.kg - weights[-1].trend)
        lowest = min(lowest, trend)
        lost = 100 * (1 - trend / accepted[0].kg)
        weights.append(Weight(reading.day, reading.kg, trend, lost, trend - lowest))
    return tuple(weights)


def line(weights):
    """Its slope is in kg a day, and its intercept is on the first day."""
    days = [each.day - weights[0].day for each in weights]
    return statistics.linear_regression(days, [each.kg for each in weights])


class Rate(NamedTuple):
    kg: float = math.nan  # lost a week
    days: int = 0
    error: float = 0
    from_kg: float = math.nan


def loss_a_week(weights, rules):
    """The rate up to the last of these."""
    if not weights:
        return Rate()
    last = weights[-1]
    recent = [each for each in weights if last.day - each.day <= rules.rapid_window_days]
    if len(recent) >= rules.rapid_points and last.day - recent[0].day >= rules.rapid_span_days:
        (slope, first_kg), days = line(recent), [each.day - recent[0].day for each in recent]
        misses = sum((w.kg - first_kg - slope * d) ** 2 for w, d in zip(recent, days, strict=True))
        spread = sum((day - sum(days) / len(days)) ** 2 for day in days)
        error = math.sqrt(misses / (len(days) - 2) / spread)
        return Rate(-7 * slope, days[-1], 7 * error, recent[0].kg)
    for earlier in reversed(weights):
        if (days := last.day - earlier.day) >= rules.rapid_span_days:
            return Rate(7 * (earlier.kg - last.kg) / days, days, 0, earlier.kg)
    return Rate()
