"""Counts days with the program's closures left out."""

from datetime import date
from functools import lru_cache

import numpy as np

from streams.events.times import to_day
from streams.monitor.ragged import Bools, Ints
from streams.monitor.settings import Settings


class Calendar:
    def __init__(self, closed: list[int]) -> None:
        self._closed = np.unique(np.array(closed, np.int64))
        self._open_before = self._closed - np.arange(len(self._closed))

    def is_closed(self, day: Ints) -> Bools:
        closed: Bools = self._number(day) == self._number(day - 1)
        return closed

    def between(self, earlier: Ints, later: Ints) -> Ints:
        """Open days after `earlier`, up to and including `later`."""
        return self._number(later) - self._number(earlier)

    def advance(self, day: Ints, open_days: Ints | int) -> Ints:
        if not len(self._closed):
            return day + open_days
        number = self._number(day) + open_days
        reached = number + np.searchsorted(self._open_before, number, side="right")
        return np.maximum(reached, day)  # a closed day has the number of the open day before it

    def _number(self, day: Ints) -> Ints:
        return day - self._closed.searchsorted(day, "right") if len(self._closed) else day


def calendar_of(rules: Settings) -> Calendar:
    return _calendar(rules.closures)


@lru_cache(maxsize=8)
def _calendar(closures: tuple[date, ...]) -> Calendar:
    return Calendar(list(map(to_day, closures)))
