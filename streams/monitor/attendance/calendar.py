"""Counts days with the program's closures left out. It takes one day, or an array of them."""

from datetime import date
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from streams.events.times import to_day
from streams.monitor.ragged import Ints
from streams.monitor.settings import Settings

Days = Any  # one, or an array


class Calendar(NamedTuple):
    closed: Ints
    open_before: Ints  # the number of the open day before each of these


def calendar_of(rules: Settings) -> Calendar:
    return _calendar(rules.closures)


@lru_cache(maxsize=8)
def _calendar(closures: tuple[date, ...]) -> Calendar:
    closed = np.unique(np.array(list(map(to_day, closures)), np.int64))
    return Calendar(closed, closed - np.arange(len(closed)))


@register_jitable
def is_closed(calendar: Calendar, day: Days) -> Any:
    return between(calendar, day - 1, day) == 0


@register_jitable
def between(calendar: Calendar, earlier: Days, later: Days) -> Days:
    """Open days after `earlier`, up to and including `later`."""
    return _number(calendar, later) - _number(calendar, earlier)


@register_jitable
def advance(calendar: Calendar, day: Days, open_days: Days) -> Days:
    if not len(calendar.closed):
        return day + open_days
    number = _number(calendar, day) + open_days
    reached = number + np.searchsorted(calendar.open_before, number, side="right")
    return np.maximum(reached, day)  # a closed day has the number of the open day before it


@register_jitable
def _number(calendar: Calendar, day: Days) -> Days:
    if not len(calendar.closed):
        return day
    return day - np.searchsorted(calendar.closed, day, side="right")
