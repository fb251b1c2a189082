"""Lays a batch of histories out as arrays: screened readings, and one visit a day."""

from dataclasses import dataclass

import numpy as np

from streams.events.times import DAY_MS, MINUTE_MS, Clock
from streams.monitor.compiled import compiled
from streams.monitor.history.entries import (
    ACTIVITY,
    ATTENDED,
    KG_FACTOR,
    NOTE,
    SCHEDULED,
    STAFF_SOURCE,
    Table,
    joined,
)
from streams.monitor.history.verdicts import verdicts
from streams.monitor.ragged import NEVER, Bools, Floats, Ints, Series, changes
from streams.monitor.settings import Settings
from streams.monitor.states import States
from streams.monitor.weight import screening

_DATE = int(Clock.DATE)
_NEARLY_SORTED = 64  # beyond this many steps back, sorting by insertion would be slow


@dataclass(frozen=True)
class Readings:
    days: Series
    kg: Floats
    accepted: Bools
    staff: Bools
    entry: Ints  # the place in its history's entries

    @property
    def to_confirm(self) -> Bools:
        """Held readings that a coach should look at: the latest, and those that staff measured."""
        wanted = self.staff.copy()
        wanted[self.days.end[self.days.count > 0] - 1] = True
        return wanted & ~self.accepted


@dataclass(frozen=True)
class Visits:
    days: Series
    status: Ints
    logged: Series  # the days with an `activity` event

    def having(self, status: int) -> Series:
        return self.days.where(self.status == status)


class Records:
    def __init__(self, states: States) -> None:
        self.table, self.bounds = joined(states.entries)
        self.void, _, self.confirmed = verdicts(self.table, self.bounds, states.headers["amended"])
        self.day, self.first_day = _days(self.table, self.bounds, self.void)

    def lay_out(
        self, first_day: Ints, rules: Settings, before: int = NEVER
    ) -> tuple[Readings, Visits]:
        """What is in force from each person's `first_day` on."""
        table, people = self.table, len(first_day)
        bounds, at, visits, logged, in_order = _sift(
            table, self.bounds, self.day, self.void, first_day, before
        )
        for person in np.flatnonzero(~in_order).tolist():
            _sort(table, at[bounds[person] : bounds[person + 1]])
        day, kg, confirmed, staff, entry = _read(
            table, self.bounds, self.day, self.confirmed, bounds, at
        )
        days, staff = Series(bounds, day), staff | rules.staff_measured
        accepted = screening.accepted(days, kg, confirmed, staff, rules)
        readings = Readings(days, kg, accepted, staff, entry)

        owner, day = self.bounds[1:].searchsorted(visits, "right"), self.day[visits]
        kind = table["kind"][visits].astype(np.int64)
        order = np.lexsort((-kind, day, owner))
        order = order[changes(owner[order]) | changes(day[order])]
        visit_days = Series.owned(people, owner[order], day[order])
        return readings, Visits(visit_days, kind[order], self._days_of(logged))

    def _days_of(self, places: Ints) -> Series:
        owner, day = self.bounds[1:].searchsorted(places, "right"), self.day[places]
        if len(places):
            order = np.lexsort((day, owner))
            order = order[changes(owner[order]) | changes(day[order])]
            owner, day = owner[order], day[order]
        return Series.owned(len(self.first_day), owner, day)

    @property
    def shows_presence(self) -> Bools:
        """For each entry: whether it is a weigh-in, an attendance or an activity, unscreened."""
        kind = self.table["kind"]
        present: Bools = ~self.void & ((kind < SCHEDULED) | (kind == ATTENDED) | (kind == ACTIVITY))
        return present


@compiled
def _days(table: Table, bounds: Ints, void: Bools) -> tuple[Ints, Ints]:
    """Each entry's day, and that of each person's first weigh-in, appointment or signal."""
    day, first = np.empty(len(table), np.int64), np.empty(len(bounds) - 1, np.int64)
    for person in range(len(first)):
        earliest = NEVER
        for at in range(bounds[person], bounds[person + 1]):
            day[at] = (table[at]["ms"] + table[at]["offset"] * MINUTE_MS) // DAY_MS
            if table[at]["kind"] < NOTE and not void[at]:
                earliest = min(earliest, day[at])
        first[person] = earliest
    return day, first


@compiled
def _sift(
    table: Table, bounds: Ints, day: Ints, void: Bools, first_day: Ints, before: int
) -> tuple[Ints, Ints, Ints, Ints, Bools]:
    """The readings' bounds and places, the places of appointments and of activities, and whose
    readings are in order.

    Readings come nearly in order, so each is moved back to where it belongs.
    """
    kept_bounds, readings = np.zeros(len(bounds), np.int64), np.empty(len(day), np.int64)
    visits, in_order = np.empty(len(day), np.int64), np.ones(len(first_day), np.bool_)
    activities = np.empty(len(day), np.int64)
    weighed = booked = logged = 0
    for person in range(len(first_day)):
        latest_day = logged_day = -1
        for at in range(bounds[person], bounds[person + 1]):
            kind = table[at]["kind"]
            if void[at] or kind >= NOTE or not first_day[person] <= day[at] < before:
                continue
            if kind >= ACTIVITY:
                if kind == ACTIVITY and day[at] != logged_day:
                    activities[logged], logged_day = at, day[at]
                    logged += 1
                continue
            if kind >= SCHEDULED:
                visits[booked] = at
                booked += 1
                continue
            to = weighed
            if day[at] <= latest_day:
                while (
                    in_order[person]
                    and to > kept_bounds[person]
                    and _order(table, at) < _order(table, readings[to - 1])
                ):
                    readings[to], to = readings[to - 1], to - 1
                    in_order[person] = weighed - to < _NEARLY_SORTED
            readings[to], latest_day = at, max(latest_day, day[at])
            weighed += 1
        kept_bounds[person + 1] = weighed
    return kept_bounds, readings[:weighed], visits[:booked], activities[:logged], in_order


@compiled
def _order(table: Table, at: int) -> tuple[int, bool, float, int]:
    """By time, with a date-only reading before one timed at midnight; then the lower weight."""
    entry = table[at]
    local = entry["ms"] + entry["offset"] * MINUTE_MS
    return local, entry["clock"] != _DATE, entry["value"] * KG_FACTOR[entry["kind"]], entry["key"]


def _sort(table: Table, places: Ints) -> None:
    """Into the same order as `_order`, for one person whose readings came in none."""
    own = table[places]
    local = own["ms"] + own["offset"] * np.int64(MINUTE_MS)
    kg = own["value"] * KG_FACTOR[own["kind"]]
    places[:] = places[np.lexsort((own["key"], kg, own["clock"] != _DATE, local))]


@compiled
def _read(
    table: Table, table_bounds: Ints, days: Ints, is_confirmed: Bools, bounds: Ints, places: Ints
) -> tuple[Ints, Floats, Bools, Bools, Ints]:
    size = len(places)
    day, kg, own_place = np.empty(size, np.int64), np.empty(size), np.empty(size, np.int64)
    confirmed, staff = np.empty(size, np.bool_), np.empty(size, np.bool_)
    for person in range(len(bounds) - 1):
        for i in range(bounds[person], bounds[person + 1]):
            entry = table[places[i]]
            day[i], kg[i] = days[places[i]], entry["value"] * KG_FACTOR[entry["kind"]]
            confirmed[i], staff[i] = is_confirmed[places[i]], entry["source"] == STAFF_SOURCE
            own_place[i] = places[i] - table_bounds[person]
    return day, kg, confirmed, staff, own_place
