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
    day, kg, entry = (
        np.empty(len(table), np.int64),
        np.empty(len(table)),
        np.empty(len(table), np.int64),
    )
    weighed, others, latest, in_order = 0, len(table), 0, True
    for at in range(len(table)):
        on, kind = local_ms(table[at]) // DAY_MS, table[at]["kind"]
        if void[at] or kind > ACTIVITY or on < first_day:
            continue
        if kind < SCHEDULED:
            in_order, latest = in_order and local_ms(table[at]) > latest, local_ms(table[at])
            entry[weighed], weighed = at, weighed + 1
        else:  # these fill the same array from its other end
            entry[others - 1], others = on * _KINDS + kind, others - 1
    visits, day, kg, entry = _visits(entry[others:]), day[:weighed], kg[:weighed], entry[:weighed]
    if not in_order:
        _sort(table, entry)

    confirmed, staff = np.empty(weighed, np.bool_), np.empty(weighed, np.bool_)
    for i in range(weighed):
        at = entry[i]
        day[i], kg[i] = local_ms(table[at]) // DAY_MS, _kg(table[at])
        confirmed[i] = is_confirmed[at]
        staff[i] = rules.staff_measured or table[at]["source"] == STAFF_SOURCE
    return Readings(day, kg, screen(day, kg, confirmed, staff, rules), staff, entry), visits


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
def _sort(table: Table, places: Ints) -> None:
    """Readings come nearly in order, so each is moved back to where it belongs. If one has far to
    go, they are first moved in long strides, as in Shell's sort."""
    stride, patient = 1, False
    while stride:
        for at in range(stride, len(places)):
            place, to = places[at], at
            while to >= stride and _order(table[place]) < _order(table[places[to - stride]]):
                places[to], to = places[to - stride], to - stride
            places[to] = place
            if at - to > _NEARLY_SORTED and not patient:
                stride, patient = len(places), True
                break
        stride = (stride + 1) // 3


@borrowing
def _order(entry: Any) -> tuple[int, bool, float, int]:
    """By time, with a date-only reading before one timed at midnight; then the lower weight."""
    return local_ms(entry), entry["clock"] != _DATE, _kg(entry), entry["key"]


@borrowing
def _kg(entry: Any) -> float:
    return float(entry["value"] * KG_FACTOR[entry["kind"]])
