"""When someone was last seen, and when they are expected."""

import math
from typing import NamedTuple

import numpy as np

from streams.monitor.attendance.calendar import Calendar, advance, between, is_closed
from streams.monitor.attendance.sessions import Sessions, gap_around, with_sessions
from streams.monitor.compiled import borrowing, compiled, int64
from streams.monitor.days import after, first_after, has, last_of, union
from streams.monitor.header import Header
from streams.monitor.history.entries import ATTENDED, MISSED, SCHEDULED
from streams.monitor.history.layout import Readings, Visits
from streams.monitor.ragged import NEVER, NONE, Ints
from streams.monitor.settings import Settings


class Activity(NamedTuple):
    days: Ints  # with an accepted weigh-in, an attended appointment or an `activity` event
    attended: Ints
    missed: Ints  # up to today, and since the last pause
    visits: Visits  # with the bookings and misses that follow from their class's calendar
    sessions: Ints  # of their class


@compiled
def follow(
    header: Header,
    readings: Readings,
    weighed: Ints,
    visits: Visits,
    sessions: Sessions,
    today: int,
    calendar: Calendar,
    rules: Settings,
) -> Activity:
    """It also fills in the header's fields about attendance."""
    unknown_on = NONE
    if len(sessions.day):
        visits, unknown_on = with_sessions(visits, sessions, readings.day, today, calendar)
    attended, missed, booked = _by_status(visits)
    next_miss = first_after(missed, today)
    missed = missed[: _counting(missed, int64(header["paused_until"]), today, calendar)]
    days = union(union(weighed, attended), visits.logged)
    activity = Activity(days, attended, missed, visits, sessions.day)
    next_visit_over = _keep(header, activity, readings, booked, unknown_on, today, calendar, rules)
    header["attendance_until"] = min(next_miss, next_visit_over)
    return activity


@borrowing
def _keep(
    header: Header,
    activity: Activity,
    readings: Readings,
    booked: Ints,
    unknown_on: int,
    today: int,
    calendar: Calendar,
    rules: Settings,
) -> int:
    """Fills in the header, and returns the day after their next booking or session."""
    (days, attended, missed, _, sessions), start = activity, int64(header["start"])
    since = max(last_of(days), start, header["resumed_on"])
    gap = expected_gap(days, start, since, sessions, calendar, rules)
    horizon = max(rules.horizon_days, rules.horizon_gaps * gap)
    at_home = _weighed_at_home(readings, attended, last_of(days) - rules.home_days)

    # Bookings excuse an absence only until a run of them has gone by: otherwise a year of
    # sessions booked ahead would hide someone who left in the first month.
    reach = max(horizon, rules.booking_days)
    booked = booked[: _within_reach(booked, max(since, last_of(missed)), reach, calendar)]
    chances = rules.missed_in_a_row - (len(missed) - after(missed, since))
    if at_home and not len(sessions):
        chances = 0
    ahead = after(booked, since)
    excused_to = last_of(booked[ahead : ahead + max(chances, 0)])
    upcoming = first_after(booked, max(today - 1, since))
    header["next_visit"], header["unentered"] = min(upcoming, excused_to), False
    if unknown_on > since and chances > 0:
        excused_to, header["unentered"] = max(excused_to, since + int(reach)), True

    by_habit, first_miss = advance(calendar, since, math.ceil(gap)), first_after(missed, since)
    by_visit = min(first_miss, first_after(booked, since))
    due = min(by_habit, first_miss) if at_home or by_visit == NEVER else by_visit
    long_enough = last_of(attended) >= start + (rules.completer_days or NEVER)

    header["last_active"], header["last_news"] = last_of(days), max(last_of(days), last_of(missed))
    header["since"], header["expected_gap"], header["horizon"] = since, gap, horizon
    header["at_home"], header["excused_to"], header["due"] = at_home, excused_to, due
    header["completer"] = long_enough and len(attended) >= rules.completer_sessions
    header["missed_in_a_row"] = len(missed) - after(missed, last_of(attended))
    header["lapses_on"] = advance(calendar, since, math.ceil(horizon))
    header["drops_on"] = advance(calendar, due, rules.dropout_days + 1)
    return min(upcoming, first_after(sessions, today - 1)) + 1


@borrowing
def expected_gap(
    days: Ints, start: int, since: int, sessions: Ints, calendar: Calendar, rules: Settings
) -> float:
    """From these active days, raised to their class's gap or else the preset's."""
    # The weekly phase goes by when the next session was due, so a silence that began in it
    # is not forgiven when the calendar moves on to monthly sessions.
    since = max(last_of(days), since)
    least = gap_around(sessions, since)
    if least == NONE:
        in_core = advance(calendar, since, rules.core_min_gap_days) < start + rules.core_days
        least = rules.core_min_gap_days if in_core else rules.min_gap_days
    return max(_own_gap(days, calendar, rules), least)


@compiled
def _own_gap(days: Ints, calendar: Calendar, rules: Settings) -> float:
    """The median of the latest gaps between active days."""
    known = min(len(days) - 1, rules.recent_gaps)
    if known < rules.known_gaps:
        return float(rules.default_gap_days)
    gaps = np.empty(known, np.int64)
    for back in range(known):  # each is put in its place by size
        gap = max(between(calendar, days[-2 - back], days[-1 - back]), 1)
        for at in range(back):
            gaps[at], gap = min(gaps[at], gap), max(gaps[at], gap)
        gaps[back] = gap
    return float((gaps[(known - 1) // 2] + gaps[known // 2]) / 2)


@compiled
def _by_status(visits: Visits) -> tuple[Ints, Ints, Ints]:
    day, status, _ = visits
    if not len(day):
        return day, day, day
    return day[status == ATTENDED], day[status == MISSED], day[status == SCHEDULED]


@borrowing
def _counting(missed: Ints, paused_until: int, today: int, calendar: Calendar) -> int:
    """Moves those that count to the front, and returns their number."""
    count = 0
    for day in missed:
        if paused_until < day <= today and not is_closed(calendar, day):
            missed[count], count = day, count + 1
    return count


@borrowing
def _weighed_at_home(readings: Readings, attended: Ints, since: int) -> bool:
    for at in range(len(readings.day) - 1, after(readings.day, since) - 1, -1):
        if readings.accepted[at] and not readings.staff[at] and not has(attended, readings.day[at]):
            return True
    return False


@borrowing
def _within_reach(booked: Ints, contact: int, reach: float, calendar: Calendar) -> int:
    """How many come before the first that is too long after the contact or booking before it."""
    for at, day in enumerate(booked):
        if between(calendar, contact, day) > reach:
            return at
        contact = max(contact, day)
    return len(booked)
