"""One person's days of some kind, in order."""

import numpy as np

from streams.monitor.compiled import borrowing, compiled, summing
from streams.monitor.ragged import NEVER, NONE, Ints


@borrowing
def after(days: Ints, day: int) -> int:
    """The position of the first that is later than `day`."""
    low, high = 0, len(days)
    if high and days[high - 1] <= day:  # as is usual
        return high
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if days[middle] > day else (middle + 1, high)
    return low


@borrowing
def first_after(days: Ints, day: int) -> int:
    at = after(days, day)
    return days[at] if at < len(days) else NEVER


@borrowing
def last_of(days: Ints) -> int:
    return days[-1] if len(days) else NONE


@borrowing
def has(days: Ints, day: int) -> bool:
    return first_after(days, day - 1) == day


@summing
def longest_gap(days: Ints) -> int:
    """0 with fewer than two days."""
    longest, later = 0, days[1:]
    for at in range(len(later)):
        longest = max(longest, later[at] - days[at])
    return longest


@compiled
def union(one: Ints, other: Ints) -> Ints:
    if not len(other):
        return one
    both, i, j, count = np.empty(len(one) + len(other), np.int64), 0, 0, 0
    while i < len(one) or j < len(other):
        a, b = one[i] if i < len(one) else NEVER, other[j] if j < len(other) else NEVER
        both[count], count, i, j = min(a, b), count + 1, i + (a <= b), j + (b <= a)
    return both[:count]
