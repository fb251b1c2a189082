"""Lays a batch of histories out as arrays: screened readings, and one visit a day."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streams.events.times import DAY_MS, MINUTE_MS, Clock
from streams.monitor import screening
from streams.monitor.compiled import compiled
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
from streams.monitor.history import History
from streams.monitor.packed import joined_entries
from streams.monitor.ragged import NEVER, Bools, Floats, Ints, Series, bounds_of, changes
from streams.monitor.rules import Rules

Table = NDArray[Any]  # of ENTRY
_MOMENT_BITS = 44  # half-milliseconds to the year 2248, which leaves room for 524,288 people
_DATE = int(Clock.DATE)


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
        self.table: Table = np.frombuffer(joined_entries(histories), ENTRY)
        self.bounds = bounds_of(np.array([each.size for each in histories], np.int64) // SIZE)
        self.day, self.first_day = _days(self.table, self.bounds)

    def lay_out(
        self, first_day: Ints, rules: Rules, before: int = NEVER
    ) -> tuple[Readings, Visits]:
        """What is in force from each person's `first_day` on."""
        table, people = self.table, len(first_day)
        bounds, at, moment, visits = _sift(table, self.bounds, self.day, first_day, before)
        at = _in_order(at, moment, table)
        day, kg, confirmed, staff, entry = _read(table, self.bounds, self.day, bounds, at)
        days, staff = Series(bounds, day), staff | rules.staff_measured
        accepted = screening.accepted(days, kg, confirmed, staff, rules)
        readings = Readings(days, kg, accepted, staff, entry)

        owner, day = self.bounds[1:].searchsorted(visits, "right"), self.day[visits]
        kind = table["kind"][visits].astype(np.int64)
        order = np.lexsort((-kind, day, owner))
        order = order[changes(owner[order]) | changes(day[order])]
        return readings, Visits(Series.owned(people, owner[order], day[order]), kind[order])

    @property
    def shows_presence(self) -> Bools:
        """For each entry: whether it is a weigh-in or an attendance, before any screening."""
        kind, in_force = self.table["kind"], self.table["flags"] & VOID == 0
        present: Bools = in_force & ((kind < SCHEDULED) | (kind == ATTENDED))
        return present


@compiled
def _days(table: Table, bounds: Ints) -> tuple[Ints, Ints]:
    """Each entry's day, and each person's first."""
    day, first = np.empty(len(table), np.int64), np.empty(len(bounds) - 1, np.int64)
    for person in range(len(first)):
        earliest = NEVER
        for at in range(bounds[person], bounds[person + 1]):
            day[at] = (table[at]["ms"] + table[at]["offset"] * MINUTE_MS) // DAY_MS
            if not table[at]["flags"] & VOID:
                earliest = min(earliest, day[at])
        first[person] = earliest
    return day, first


@compiled
def _sift(
    table: Table, bounds: Ints, day: Ints, first_day: Ints, before: int
) -> tuple[Ints, Ints, Ints, Ints]:
    """The readings' bounds, places and moments, and the places of the appointments."""
    kept_bounds, readings = np.zeros(len(bounds), np.int64), np.empty(len(day), np.int64)
    moment, visits = np.empty(len(day), np.int64), np.empty(len(day), np.int64)
    weighed = booked = 0
    for person in range(len(first_day)):
        for at in range(bounds[person], bounds[person + 1]):
            entry = table[at]
            if entry["flags"] & VOID or not first_day[person] <= day[at] < before:
                continue
            if entry["kind"] >= SCHEDULED:
                visits[booked] = at
                booked += 1
                continue
            # A date-only reading lies at midnight, and comes before one that is timed at midnight.
            local = 2 * (entry["ms"] + entry["offset"] * MINUTE_MS) + (entry["clock"] != _DATE)
            readings[weighed], moment[weighed] = at, (person << _MOMENT_BITS) + local
            weighed += 1
        kept_bounds[person + 1] = weighed
    return kept_bounds, readings[:weighed], moment[:weighed], visits[:booked]


def _in_order(at: Ints, moment: Ints, table: Table) -> Ints:
    """By time; the lower weight wins a tie. Only the ties pay for a sort on several keys."""
    order = moment.argsort(kind="stable")
    at, moment = at.take(order), moment.take(order)
    if len(repeated := np.flatnonzero(moment[1:] == moment[:-1])):
        tied = np.union1d(repeated, repeated + 1)
        entries = table[at[tied]]
        kg = entries["value"] * KG_FACTOR[entries["kind"]]
        at[tied] = at[tied][np.lexsort((entries["key"], kg, moment[tied]))]
    return at


@compiled
def _read(
    table: Table, table_bounds: Ints, days: Ints, bounds: Ints, places: Ints
) -> tuple[Ints, Floats, Bools, Bools, Ints]:
    size = len(places)
    day, kg, own_place = np.empty(size, np.int64), np.empty(size), np.empty(size, np.int64)
    confirmed, staff = np.empty(size, np.bool_), np.empty(size, np.bool_)
    for person in range(len(bounds) - 1):
        for i in range(bounds[person], bounds[person + 1]):
            entry = table[places[i]]
            day[i], kg[i] = days[places[i]], entry["value"] * KG_FACTOR[entry["kind"]]
            confirmed[i], staff[i] = entry["flags"] & CONFIRMED != 0, entry["flags"] & STAFF != 0
            own_place[i] = places[i] - table_bounds[person]
    return day, kg, confirmed, staff, own_place
