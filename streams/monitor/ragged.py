"""Many people's series of different lengths, laid end to end in flat arrays."""

from dataclasses import dataclass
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
_STRIDE: Final = 4 * NEVER


@dataclass(frozen=True)
class Series:
    """Days in order, person by person. Person i has the positions from start[i] to end[i]."""

    people: int
    owner: Ints
    day: Ints

    @cached_property
    def _bounds(self) -> Ints:
        return np.searchsorted(self.owner, np.arange(self.people + 1))

    @cached_property
    def key(self) -> Ints:
        return self.owner * _STRIDE + self.day

    @property
    def start(self) -> Ints:
        return self._bounds[:-1]

    @property
    def end(self) -> Ints:
        return self._bounds[1:]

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
        return Series(self.people, self.owner[keep], self.day[keep])

    def after(self, day: Ints, owner: Ints | None = None) -> Ints:
        """The position of each person's first day that is later than `day`."""
        owner = np.arange(self.people) if owner is None else owner
        return np.searchsorted(self.key, owner * _STRIDE + day, side="right")

    def pick(self, values: NDArray[Any], position: Ints, missing: float) -> NDArray[Any]:
        """One value a person, or `missing` where the position is not theirs."""
        if not len(values):
            return np.full(self.people, missing)
        theirs = (position >= self.start) & (position < self.end)
        return np.where(theirs, values.take(position, mode="clip"), missing)

    def union(self, other: "Series") -> "Series":
        key = np.sort(np.concatenate([self.key, other.key]), kind="stable")
        key = key[changes(key)]
        return Series(self.people, key // _STRIDE, key % _STRIDE)

    def has(self, other: "Series") -> Bools:
        """For each of the other's days, whether the same person has it here."""
        if not len(self.key):
            return np.zeros(len(other.key), bool)
        found: Bools = self.key.take(np.searchsorted(self.key, other.key), mode="clip") == other.key
        return found


class Windows:
    """Stretches of a flat array, which may overlap, gathered for sums. None may be empty."""

    def __init__(self, start: Ints, end: Ints) -> None:
        self.size = end - start
        self.first = np.cumsum(self.size) - self.size
        self.positions = np.arange(self.size.sum()) + self.spread(start - self.first)

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(values, self.size)

    def sum(self, values: Floats) -> Floats:
        # Unlike differences of one running sum, this rounds alike whoever shares the batch.
        return np.add.reduceat(values, self.first)

    def max(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.maximum.reduceat(values, self.first)


def changes(values: NDArray[Any]) -> Bools:
    """True at the first of each run of equal values."""
    first = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=first[1:])
    return first


def ratio(top: NDArray[Any], bottom: NDArray[Any], otherwise: float = np.nan) -> Floats:
    quotient: Floats = np.divide(
        top, bottom, out=np.full(len(top), otherwise, float), where=bottom != 0
    )
    return quotient
