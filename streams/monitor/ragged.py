"""Many people's series of different lengths, laid end to end in flat arrays."""

from functools import cached_property
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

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

    def __init__(self, people: int, owner: Ints, day: Ints) -> None:
        self.people, self.owner, self.day = people, owner, day
        bounds = owner.searchsorted(np.arange(people + 1))
        self.start: Ints = bounds[:-1]
        self.end: Ints = bounds[1:]

    @cached_property
    def key(self) -> Ints:
        return day_key(self.owner, self.day)

    @property
    def count(self) -> Ints:
        return self.end - self.start

    @cached_property
    def first_day(self) -> Ints:
        return self.pick(self.day, self.start, NEVER)

    @cached_property
    def last_day(self) -> Ints:
        return self.pick(self.day, self.end - 1, NONE)

    def where(self, keep: Bools) -> "Series":
        if np.count_nonzero(keep) == len(keep):
            return self
        return Series(self.people, self.owner[keep], self.day[keep])

    def after(self, day: Ints, owner: Ints | None = None) -> Ints:
        """The position of each person's first day that is later than `day`."""
        owner = np.arange(self.people) if owner is None else owner
        return self.key.searchsorted(day_key(owner, day), "right")

    def pick(self, values: NDArray[Any], position: Ints, missing: float) -> NDArray[Any]:
        """One value a person, or `missing` where the position is not theirs."""
        if not len(values):
            return np.full(self.people, missing)
        theirs = (position >= self.start) & (position < self.end)
        return np.where(theirs, values.take(position, mode="clip"), missing)

    def reduce(self, how: np.ufunc, values: NDArray[Any], missing: float) -> NDArray[Any]:
        """Each person's sum, maximum or the like, or `missing` for those without a day."""
        present, result = self.end > self.start, np.full(self.people, missing)
        result[present] = how.reduceat(values, self.start[present])
        return result

    def union(self, other: "Series") -> "Series":
        if not len(other.day):
            return self
        key = np.sort(np.concatenate([self.key, other.key]), kind="stable")
        key = key[changes(key)]
        return Series(self.people, key >> _DAY_BITS, key & ((1 << _DAY_BITS) - 1))

    def has(self, other: "Series") -> Bools:
        """For each of the other's days, whether the same person has it here."""
        if not len(self.day):
            return np.zeros(len(other.day), bool)
        found: Bools = self.key.take(np.searchsorted(self.key, other.key), mode="clip") == other.key
        return found


class Windows:
    """Stretches of a flat array, which may overlap, gathered. To sum them, none may be empty."""

    def __init__(self, start: Ints, end: Ints) -> None:
        self.size = end - start
        self.first = self.size.cumsum() - self.size
        self.positions = np.arange(self.size.sum()) + self.spread(start - self.first)

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        return values.repeat(self.size)

    def sum(self, values: Floats) -> Floats:
        # Unlike differences of one running sum, this rounds alike whoever shares the batch.
        return np.add.reduceat(values, self.first)

    def max(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.maximum.reduceat(values, self.first)


def day_key(owner: Ints, day: Ints) -> Ints:
    """One number that sorts by person, then by day."""
    return (owner << _DAY_BITS) + day


def steps(values: NDArray[Any]) -> NDArray[Any]:
    """Each value less the one before it; 0 for the first."""
    step = np.zeros(len(values), values.dtype)
    np.subtract(values[1:], values[:-1], out=step[1:])
    return step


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
