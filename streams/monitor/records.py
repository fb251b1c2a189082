"""Lays a batch of histories out as arrays: screened readings, and one visit a day."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streams.events.times import DAY_MS, MINUTE_MS, Clock
from streams.monitor import screening
from streams.monitor.entries import (
    ATTENDED,
    CONFIRMED,
    ENTRY,
    KG_FACTOR,
    SCHEDULED,
    SIZE,
    STAFF,
    VOID,
)
from streams.monitor.episode import Episode
from streams.monitor.history import History
from streams.monitor.ragged import NEVER, Bools, Floats, Ints, Series, changes
from streams.monitor.rules import Rules


@dataclass(frozen=True)
class Readings:
    days: Series
    kg: Floats
    accepted: Bools
    staff: Bools
    entry: Ints  # the place in its history's entries


@dataclass(frozen=True)
class Visits:
    days: Series
    status: Ints

    def having(self, status: int) -> Series:
        return self.days.where(self.status == status)


class Records:
    def __init__(self, histories: Sequence[History]) -> None:
        self._people = len(histories)
        self._table = table = np.frombuffer(b"".join([h.entries for h in histories]), ENTRY)
        self._sizes = np.array([len(h.entries) // SIZE for h in histories], np.int64)
        self._owner = np.repeat(np.arange(self._people), self._sizes)
        local = table["ms"] + table["offset"].astype(np.int64) * MINUTE_MS
        self._day, self._ms = np.divmod(local, DAY_MS)
        self._live = table["flags"] & VOID == 0

    def first_days(self) -> Ints:
        first = np.full(self._people, NEVER)
        np.minimum.at(first, self._owner[self._live], self._day[self._live])
        return first

    def lay_out(
        self, episodes: Sequence[Episode], rules: Rules, before: int = NEVER
    ) -> tuple[Readings, Visits]:
        """What belongs to these episodes."""
        table, owner, day, sizes = self._table, self._owner, self._day, self._sizes
        kind, flags = table["kind"].astype(np.int64), table["flags"].copy()
        first_day = np.repeat([episode.first_day for episode in episodes], sizes)
        live = self._live & (day >= first_day) & (day < before)
        person_day = Series(self._people, owner, day).key

        at = np.flatnonzero(live & (kind < SCHEDULED))
        kg = table["value"][at] * KG_FACTOR[kind[at]]
        # Date-only readings come first in their day.
        time = (self._ms[at] + 1) * (table["clock"][at] != Clock.DATE)
        order = _in_order(person_day[at] * (DAY_MS + 1) + time, kg, table["key"][at])
        at, kg = at[order], kg[order]
        days = Series(self._people, owner[at], day[at])
        staff = (flags[at] & STAFF != 0) | rules.staff_measured
        accepted = screening.accepted(days, kg, flags[at] & CONFIRMED != 0, staff, rules)
        readings = Readings(days, kg, accepted, staff, at - (np.cumsum(sizes) - sizes)[days.owner])

        at = np.flatnonzero(live & (kind >= SCHEDULED))
        at = at[np.argsort(person_day[at] * 8 - kind[at], kind="stable")]
        at = at[changes(person_day[at])]
        return readings, Visits(Series(self._people, owner[at], day[at]), kind[at])

    def seen_between(self, person: int, first: int, last: int) -> bool:
        """Whether they weighed in or attended, before any screening."""
        own = slice(*np.searchsorted(self._owner, [person, person + 1]))
        kind, day = self._table["kind"][own], self._day[own]
        present = self._live[own] & ((kind < SCHEDULED) | (kind == ATTENDED))
        return bool((present & (day >= first) & (day <= last)).any())


def _in_order(moment: Ints, kg: Floats, key: Ints) -> Ints:
    """By time; the lower weight wins a tie. Only the ties pay for a sort on several keys."""
    order = np.argsort(moment, kind="stable")
    repeated = ~changes(moment[order])
    tied = np.flatnonzero(repeated | np.roll(repeated, -1))
    among = order[tied]
    order[tied] = among[np.lexsort((key[among], kg[among], moment[among]))]
    return order
