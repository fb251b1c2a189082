"""Someone's pattern of coming, in a few numbers from which it can be read on any later day.

The numbers are as of `habit_day`, their latest activity or miss. A `_bits` field has a bit for each
of the 64 days up to it. `active_14` counts active days, each fading by e for every 14 days of age.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streams.monitor.attendance.activity import Activity
from streams.monitor.compiled import compiled
from streams.monitor.ragged import LONGEST_GAP, NEVER, Floats, Ints, Series


def habit(activity: Activity, judged: Ints) -> tuple[dict[str, NDArray[Any]], Ints]:
    """The header's fields, from the days up to `judged`; and the first day that they leave out.

    A replay has each visit on its day, but live it may be typed a week late. Leaving out what is
    that fresh makes the two alike.
    """
    every = activity.days, activity.attended, activity.missed
    days, attended, missed = (_up_to(each, judged) for each in every)
    left_out = [each.pick(each.day, each.after(judged), NEVER) for each in (every[0], every[2])]
    day = np.maximum(days.last_day, missed.last_day)
    last_gap, longest_gap = _last_and_longest_gap(days.bounds, days.day)

    def faded(series: Series, span: int) -> Floats:
        return _sum_by_age(series.bounds, series.day, day, fading(span))

    return {
        "habit_day": day,
        "active_bits": _bits(days.bounds, days.day, day),
        "missed_bits": _bits(missed.bounds, missed.day, day),
        "active_14": faded(days, 14),
        "active_56": faded(days, 56),
        "attended_21": faded(attended, 21),
        "missed_21": faded(missed, 21),
        "active_days": days.count,
        "attended": attended.count,
        "missed": missed.count,
        "missed_in_a_row": activity.missed_in_a_row,
        "attended_in_a_row": attended.end - attended.after(missed.last_day),
        "last_gap": last_gap,
        "longest_gap": longest_gap,
    }, np.minimum(*left_out)


def recent(bits: NDArray[np.uint64], age: Ints, span: int) -> NDArray[np.uint8]:
    """How many of the days lie within the last `span`, when `habit_day` is `age` days ago."""
    wanted = np.maximum(span - age, 0).astype(np.uint64)
    count: NDArray[np.uint8] = np.bitwise_count(bits & ((np.uint64(1) << wanted) - np.uint64(1)))
    return count


@cache
def fading(span: int) -> Floats:
    """What a day is still worth, by its age."""
    return np.exp(np.arange(LONGEST_GAP) / -span)


def _up_to(series: Series, judged: Ints) -> Series:
    if (series.last_day <= judged).all():
        return series
    return series.where(series.day <= series.spread(judged))


@compiled
def _sum_by_age(bounds: Ints, day: Ints, as_of: Ints, worth: Floats) -> Floats:
    sums = np.empty(len(as_of))
    for person, today in enumerate(as_of):
        total = 0.0
        for at in range(bounds[person], bounds[person + 1]):
            total += worth[min(today - day[at], len(worth) - 1)]
        sums[person] = total
    return sums


@compiled
def _bits(bounds: Ints, day: Ints, as_of: Ints) -> NDArray[np.uint64]:
    bits = np.zeros(len(as_of), np.uint64)
    for person, today in enumerate(as_of):
        at, own = bounds[person + 1] - 1, np.uint64(0)
        while at >= bounds[person] and today - day[at] < 64:
            own |= np.uint64(1) << np.uint64(today - day[at])
            at -= 1
        bits[person] = own
    return bits


@compiled
def _last_and_longest_gap(bounds: Ints, day: Ints) -> tuple[Floats, Floats]:
    last, longest = np.empty(len(bounds) - 1), np.empty(len(bounds) - 1)
    for person in range(len(last)):
        gap = most = 0
        for at in range(bounds[person] + 1, bounds[person + 1]):
            gap = day[at] - day[at - 1]
            most = max(most, gap)
        last[person], longest[person] = (gap, most) if gap else (np.nan, np.nan)
    return last, longest
