"""What a rule answers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from streams.events.times import to_date
from streams.monitor.compiled import compiled
from streams.monitor.ragged import NEVER, NONE, Bools, Ints, Series


class Finding(NamedTuple):
    onset: Ints  # for each person, the day since which it holds; NEVER where it does not
    reason: Callable[[int], str]  # asked only for a person whose alert opens


# As an onset: it still holds, since whenever the open alert says.
AS_BEFORE = NONE


def nobody(people: int) -> Finding:
    return Finding(np.full(people, NEVER), reason=lambda _: "")


def spell_start(series: Series, opens: Bools, clears: Bools) -> Ints:
    """The first day that opens after the last that clears, with neither in between counting."""
    return _spell_start(series.bounds, series.day, opens, clears)


@compiled
def _spell_start(bounds: Ints, day: Ints, opens: Bools, clears: Bools) -> Ints:
    onset = np.empty(len(bounds) - 1, np.int64)
    for person in range(len(onset)):
        at, onset[person] = bounds[person + 1] - 1, NEVER
        while at >= bounds[person] and not clears[at]:
            if opens[at]:
                onset[person] = day[at]
            at -= 1
    return onset


def only(holds: Bools, onset: Ints) -> Ints:
    return np.where(holds, onset, NEVER)


def on(day: int) -> str:
    date = to_date(day)
    return f"{date.day} {date:%b %Y}"
