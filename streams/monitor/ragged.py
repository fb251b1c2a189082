"""Many people's series of different lengths, laid end to end in flat arrays."""

from functools import cached_property
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from streams.monitor.compiled import compiled

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]

# Days before and after every real one, so that comparisons need no special case.
NONE: Final = -1
NEVER: Final = 1 << 20
LONGEST_GAP: Final = 36_500  # in days, for tables that are looked up by a gap
_DAY_BITS: Final = 22


class Series:
    """Days in order, person by person. Person i has the positions from start[i] to end[i]."""

    def __init__(self, bounds: Ints, day: Ints) -> None:
        self.bounds, self.day, self.people = bounds, day, len(bounds) - 1
        self.start, self.end = bounds[:-1], bounds[1:]
        self.count: Ints = self.end - self.start
        self.first_day, self.last_day = _ends(bounds, day)

    @staticmethod
    def owned(people: int, owner: Ints, day: Ints) -> "Series":
        return Series(owner.searchsorted(np.arange(people + 1)), np.ascontiguousarray(day))

    @cached_property
    def owner(self) -> Ints:
        return self.spread(np.arange(self.people))

    @cached_property
    def key(self) -> Ints:
        """One number that sorts by person, then by day."""
        return (self.owner << _DAY_BITS) + self.day

    def owner_at(self, position: Ints) -> Ints:
        return self.end.searchsorted(position, "right")

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each person's value, at each of their days."""
        return values.repeat(self.count)

    def where(self, keep: Bools) -> "Series":
        if np.count_nonzero(keep) == len(keep):
            return self
        return Series(*_where(self.bounds, self.day, keep))

    def last_day_where(self, holds: Bools) -> Ints:
        return _last_day_where(self.bounds, self.day, holds)

    def after(self, day: Ints, owner: Ints | None = None) -> Ints:
        """The position of each person's first day that is later than `day`."""
        if owner is None:
            return _after(self.start, self.end, self.day, day)
        return _after(self.start[owner], self.end[owner], self.day, day)

    def pick(self, values: NDArray[Any], position: Ints, missing: float) -> NDArray[Any]:
        """One value a person, or `missing` where the position is not theirs."""
        return _pick(self.bounds, values, position, missing)

    def union(self, other: "Series") -> "Series":
        if not len(other.day):
            return self
        key = np.sort(np.concatenate([self.key, other.key]), kind="stable")
        key = key[changes(key)]
        return Series.owned(self.people, key >> _DAY_BITS, key & ((1 << _DAY_BITS) - 1))

    def has(self, other: "Series") -> Bools:
        """For each of the other's days, whether the same person has it here."""
        if not len(self.day):
            return np.zeros(len(other.day), bool)
        found: Bools = self.key.take(np.searchsorted(self.key, other.key), mode="clip") == other.key
        return found


@compiled
def _ends(bounds: Ints, day: Ints) -> tuple[Ints, Ints]:
    first, last = np.empty(len(bounds) - 1, np.int64), np.empty(len(bounds) - 1, np.int64)
    for person in range(len(bounds) - 1):
        start, end = bounds[person], bounds[person + 1]
        first[person], last[person] = (day[start], day[end - 1]) if end > start else (NEVER, NONE)
    return first, last


@compiled
def _where(bounds: Ints, day: Ints, keep: Bools) -> tuple[Ints, Ints]:
    kept_bounds, kept, count = np.zeros(len(bounds), np.int64), np.empty(len(day), np.int64), 0
    for person in range(len(bounds) - 1):
        for at in range(bounds[person], bounds[person + 1]):
            if keep[at]:
                kept[count] = day[at]
                count += 1
        kept_bounds[person + 1] = count
    return kept_bounds, kept[:count]


@compiled
def _last_day_where(bounds: Ints, day: Ints, holds: Bools) -> Ints:
    last = np.empty(len(bounds) - 1, np.int64)
    for person in range(len(last)):
        at = bounds[person + 1] - 1
        while at >= bounds[person] and not holds[at]:
            at -= 1
        last[person] = day[at] if at >= bounds[person] else NONE
    return last


@compiled
def _after(start: Ints, end: Ints, days: Ints, day: Ints) -> Ints:
    position = np.empty(len(start), np.int64)
    for row in range(len(start)):
        low, high = start[row], end[row]
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if days[middle] > day[row] else (middle + 1, high)
        position[row] = low
    return position


@compiled
def _pick(bounds: Ints, values: NDArray[Any], position: Ints, missing: float) -> NDArray[Any]:
    picked = np.empty(len(position), values.dtype)
    for person, at in enumerate(position):
        picked[person] = values[at] if bounds[person] <= at < bounds[person + 1] else missing
    return picked


def stretches(start: Ints, end: Ints) -> tuple[Ints, Ints]:
    """The positions from each start to its end, laid end to end, and the bounds between them."""
    bounds = bounds_of(end - start)
    return np.arange(bounds[-1]) + (start - bounds[:-1]).repeat(end - start), bounds


def bounds_of(sizes: Ints) -> Ints:
    bounds = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=bounds[1:])
    return bounds


def changes(values: NDArray[Any]) -> Bools:
    """True at the first of each run of equal values."""
    first = np.empty(len(values), bool)
    first[:1] = True
    np.not_equal(values[1:], values[:-1], out=first[1:])
    return first


def first_match(*conditions: Bools) -> Ints:
    """The index of the first that holds; their number if none does."""
    first: Ints = np.array([*conditions, np.ones_like(conditions[0])]).argmax(axis=0)
    return first


def ratio(top: NDArray[Any], bottom: NDArray[Any], otherwise: float = np.nan) -> Floats:
    quotient = np.empty(top.shape)
    quotient.fill(otherwise)
    np.divide(top, bottom, out=quotient, where=bottom != 0)
    return quotient
