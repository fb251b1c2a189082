"""Lays a batch of histories out as arrays: screened readings, and one visit a day."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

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
from streams.monitor.ragged import NEVER, Bools, Floats, Ints, Series, changes, day_key
from streams.monitor.rules import Rules

_MOMENT_BITS = 44  # half-milliseconds to the year 2248, which leaves room for 524,288 people


@dataclass(frozen=True)
class Readings:
    days: Series
    kg: Floats
    accepted: Bools
    staff: Bools
    entry: Ints  # the place in its history's entries

    @cached_property
    def accepted_days(self) -> Series:
        return self.days.where(self.accepted)


@dataclass(frozen=True)
class Visits:
    days: Series
    status: Ints

    def having(self, status: int) -> Series:
        return self.days.where(self.status == status)


class Records:
    def __init__(self, histories: Sequence[History]) -> None:
        self._people = len(histories)
        packed = [history.entries for history in histories]
        self._table = table = np.frombuffer(b"".join(packed), ENTRY)
        self._sizes = np.array(list(map(len, packed)), np.int64) // SIZE
        self._owner = np.arange(self._people).repeat(self._sizes)
        self._local_ms = table["ms"] + table["offset"].astype(np.int64) * MINUTE_MS
        self._day = self._local_ms // DAY_MS
        self._flags = table["flags"].copy()
        self._live = self._flags & VOID == 0

    def first_days(self) -> Ints:
        as_they_came = Series(self._people, self._owner, self._day)
        return as_they_came.reduce(np.minimum, np.where(self._live, self._day, NEVER), NEVER)

    def lay_out(
        self, episodes: Sequence[Episode], rules: Rules, before: int = NEVER
    ) -> tuple[Readings, Visits]:
        """What belongs to these episodes."""
        table, owner, day, sizes = self._table, self._owner, self._day, self._sizes
        kind = table["kind"].astype(np.int64)
        first_day = np.array([episode.first_day for episode in episodes], np.int64).repeat(sizes)
        live = self._live & (day >= first_day) & (day < before)

        # A date-only reading lies at midnight, and comes before one that is timed at midnight.
        moment = (owner << _MOMENT_BITS) + 2 * self._local_ms + (table["clock"] != Clock.DATE)
        kg = table["value"] * KG_FACTOR.take(kind, mode="clip")
        at = _in_order(np.flatnonzero(live & (kind < SCHEDULED)), moment, kg, table["key"])
        days, kg, flags = Series(self._people, owner[at], day[at]), kg[at], self._flags[at]
        staff = (flags & STAFF != 0) | rules.staff_measured
        accepted = screening.accepted(days, kg, flags & CONFIRMED != 0, staff, rules)
        entry = at - (sizes.cumsum() - sizes).repeat(days.count)
        readings = Readings(days, kg, accepted, staff, entry)

        at = np.flatnonzero(live & (kind >= SCHEDULED))
        at = at[np.argsort(day_key(owner[at], day[at]) * 8 - kind[at], kind="stable")]
        at = at[changes(day_key(owner[at], day[at]))]
        return readings, Visits(Series(self._people, owner[at], day[at]), kind[at])

    def seen_between(self, person: int, first: int, last: int) -> bool:
        """Whether they weighed in or attended, before any screening."""
        own = slice(*np.searchsorted(self._owner, [person, person + 1]))
        kind, day = self._table["kind"][own], self._day[own]
        present = self._live[own] & ((kind < SCHEDULED) | (kind == ATTENDED))
        return bool((present & (day >= first) & (day <= last)).any())


def _in_order(at: Ints, moment: Ints, kg: Floats, key: Ints) -> Ints:
    """By time; the lower weight wins a tie. Only the ties pay for a sort on several keys."""
    at = at[moment[at].argsort(kind="stable")]
    if len(repeated := np.flatnonzero(~changes(moment[at]))):
        tied = np.union1d(repeated - 1, repeated)
        among = at[tied]
        at[tied] = among[np.lexsort((key[among], kg[among], moment[among]))]
    return at
