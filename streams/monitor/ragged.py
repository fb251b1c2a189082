"""Many people's series of different lengths, laid end to end in flat arrays."""

from collections.abc import Sequence, Sized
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
_DAY_BITS: Final = 22


class Series:
    """Days in order, person by person. Person i has the positions from start[i] to end[i]."""

    def __init__(self, bounds: Ints, day: Ints) -> None:
        self.bounds, self.day, self.people = bounds, day, len(bounds) - 1
        self.start, self.end = bounds[:-1], bounds[1:]
        self.count: Ints = self.end - self.start
        self.first_day = self.pick(day, self.start, NEVER)
        self.last_day = self.pick(day, self.end - 1, NONE)

    @staticmethod
    def of(each: Sequence[Ints]) -> "Series":
        sizes = sizes_of(each)
        return Series(bounds_of(sizes), np.concatenate([sizes[:0], *each]))

    @staticmethod
    def owned(people: int, owner: Ints, day: Ints) -> "Series":
        return Series(owner.searchsorted(np.arange(people + 1)), np.ascontiguousarray(day))

    @cached_property
    def owner(self) -> Ints:
        return np.arange(self.people).repeat(self.count)

    @cached_property
    def key(self) -> Ints:
        """One number that sorts by person, then by day."""
        return (self.owner << _DAY_BITS) + self.day

    @property
    def slices(self) -> list[slice]:
        return list(map(slice, self.start.tolist(), self.end.tolist()))

    def where(self, keep: Bools) -> "Series":
        return Series.owned(self.people, self.owner[keep], self.day[keep])

    def after(self, day: Ints) -> Ints:
        """The position of each person's first day that is later than `day`."""
        return self.key.searchsorted((np.arange(self.people) << _DAY_BITS) + day, "right")

    def pick(self, values: NDArray[Any], position: Ints, missing: float) -> NDArray[Any]:
        """One value a person, or `missing` where the position is not theirs."""
        theirs = (self.start <= position) & (position < self.end)
        return np.append(values, missing)[np.where(theirs, position, -1)]


def stretches(start: Ints, end: Ints) -> tuple[Ints, Ints]:
    """The positions from each start to its end, laid end to end, and the bounds between them."""
    bounds = bounds_of(end - start)
    return np.arange(bounds[-1]) + (start - bounds[:-1]).repeat(end - start), bounds


def sizes_of(each: Sequence[Sized]) -> Ints:
    return np.fromiter(map(len, each), np.int64, len(each))


def bounds_of(sizes: Ints | Bools) -> Ints:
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
