"""Lays one history out as arrays: screened readings, and one visit a day."""

from typing import Any, NamedTuple

import numpy as np

from streams.events.times import DAY_MS, Clock
from streams.monitor.compiled import borrowing, compiled
from streams.monitor.history.entries import (
    ACTIVITY,
    KG_FACTOR,
    SCHEDULED,
    STAFF_SOURCE,
    Table,
    local_ms,
)
from streams.monitor.ragged import Bools, Floats, Ints
from streams.monitor.settings import Settings
from streams.monitor.weight.screening import screen

_DATE = int(Clock.DATE)
_KINDS = 16
_NEARLY_SORTED = 64  # beyond this many steps back, sorting by insertion alone would be slow


class Readings(NamedTuple):
    day: Ints
    kg: Floats
    accepted: Bools
    staff: Bools
    entry: Ints  # the place in the history's entries


class Visits(NamedTuple):
    day: Ints
    status: Ints
    logged: Ints  # the days with an `activity` event


@compiled
def lay_out(
    table: Table, void: Bools, is_confirmed: Bools, first_day: int, rules: Settings
) -> tuple[Readings, Visits]:
    """What is in force from `first_day` on."""
    numbers, flags = np.empty((3, len(table)), np.int64), np.empty((2, len(table)), np.bool_)
    count, visits_from = _gather(table, void, first_day, numbers[0], numbers[1])
    times, entry, day = numbers[0, :count], numbers[1, :count], numbers[2, :count]
    kg, confirmed, staff = np.empty(count), flags[0, :count], flags[1, :count]
    _sort(table, times, entry)
    all_by_staff = rules.staff_measured
    for i in range(count):
        reading, confirmed[i] = table[entry[i]], is_confirmed[entry[i]]
        day[i], kg[i] = times[i] // DAY_MS, _kg(reading)
        staff[i] = all_by_staff or reading["source"] == STAFF_SOURCE
    accepted = screen(day, kg, confirmed, staff, rules)
    return Readings(day, kg, accepted, staff, entry), _visits(numbers[1, visits_from:])


@borrowing
def _gather(
    table: Table, void: Bools, first_day: int, times: Ints, places: Ints
) -> tuple[int, int]:
    """Puts each reading's time and place at the front, and returns where those end. The days and
    kinds of the rest fill `places` from its other end, and it returns where those begin."""
    weighed, others = 0, len(table)
    for at in range(len(table)):
        ms, kind = local_ms(table[at]), table[at]["kind"]
        if void[at] or kind > ACTIVITY or ms < first_day * DAY_MS:
            continue
        if kind < SCHEDULED:
            times[weighed], places[weighed], weighed = ms, at, weighed + 1
        else:
            places[others - 1], others = ms // DAY_MS * _KINDS + kind, others - 1
    return weighed, others


@borrowing
def to_confirm(readings: Readings, at: int) -> bool:
    """A coach should look at a held reading if it is the latest, or if staff measured it."""
    return not readings.accepted[at] and (readings.staff[at] or at == len(readings.kg) - 1)


@compiled
def _visits(days_and_kinds: Ints) -> Visits:
    """Of the appointments of one day, the greatest kind counts."""
    if not len(days_and_kinds):
        return Visits(days_and_kinds, days_and_kinds, days_and_kinds)
    days_and_kinds.sort()
    room = np.empty((3, len(days_and_kinds)), np.int64)
    day, status, logged = room[0], room[1], room[2]
    booked = active = 0
    for each in days_and_kinds:
        on, kind = divmod(each, _KINDS)
        if kind == ACTIVITY:
            active += not active or logged[active - 1] < on
            logged[active - 1] = on
        else:
            booked += not booked or day[booked - 1] < on
            day[booked - 1], status[booked - 1] = on, kind
    return Visits(day[:booked], status[:booked], logged[:active])


@borrowing
def _sort(table: Table, times: Ints, places: Ints) -> None:
    """Readings come nearly in order, so each is moved back to where it belongs. If one has far to
    go, they are first moved in long strides, as in Shell's sort."""
    stride, patient = 1, False
    while stride:
        for at in range(stride, len(places)):
            if times[at] > times[at - stride]:
                continue
            time, place, to = times[at], places[at], at
            while to >= stride and time <= times[to - stride]:
                back = to - stride
                if time == times[back] and _order(table[place]) >= _order(table[places[back]]):
                    break
                times[to], places[to], to = times[back], places[back], back
            times[to], places[to] = time, place
            if at - to > _NEARLY_SORTED and not patient:
                stride, patient = len(places), True
                break
        stride = (stride + 1) // 3


@borrowing
def _order(entry: Any) -> tuple[bool, float, int]:
    """At one time, a date-only reading is before one timed at midnight; then the lower weight."""
    return entry["clock"] != _DATE, _kg(entry), entry["key"]


@borrowing
def _kg(entry: Any) -> float:
    return float(entry["value"] * KG_FACTOR[entry["kind"]])
