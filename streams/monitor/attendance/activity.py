"""When each person was last seen, when they are expected, and so their status."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Final, Literal, Protocol, get_args

import numpy as np

from streams.monitor.attendance.calendar import Calendar, calendar_of
from streams.monitor.attendance.sessions import Sessions, sessions_of
from streams.monitor.history.entries import ATTENDED, MISSED, SCHEDULED
from streams.monitor.history.records import Readings, Visits
from streams.monitor.ragged import NEVER, NONE, Bools, Floats, Ints, Series, changes, first_match
from streams.monitor.settings import Settings

Status = Literal["exited", "paused", "dropped_out", "completed", "lapsed", "active"]
STATUSES: Final[tuple[Status, ...]] = get_args(Status)


class Columns(Protocol):
    def __getitem__(self, name: str, /) -> Any: ...


@dataclass(frozen=True)
class Activity:
    today: Ints
    rules: Settings
    days: Series  # with an accepted weigh-in, an attended appointment or an `activity` event
    attended: Series
    missed: Series  # up to today, and since the last pause
    visits: Visits  # with the bookings and misses that follow from their class's calendar
    sessions: Sessions | None
    start: Ints
    end: Ints
    exited_on: Ints
    paused_until: Ints
    since: Ints  # the day from which absence counts
    expected_gap: Floats
    horizon: Floats
    at_home: Bools
    completer: Bools  # they came often and long enough to have completed, whatever follows
    next_visit: Ints  # a booking that the person is not absent before, or NONE
    excused_to: Ints  # the last booking that excuses their absence, or NONE
    unentered: Bools  # they may have come to a session whose attendance nobody has entered
    due: Ints  # the first contact expected after `since`; a dropout dates from it
    lapses_on: Ints
    drops_on: Ints
    holds_until: Ints  # the first day on which any of this differs though nothing new has come

    @cached_property
    def status(self) -> Ints:
        return status_on(vars(self), self.today, self.rules)

    def has_status(self, *statuses: Status) -> Bools:
        return among(statuses)[self.status]

    @cached_property
    def missed_in_a_row(self) -> Ints:
        return self.missed.end - self.missed.after(self.attended.last_day)

    def expected_gap_on(self, day: Ints) -> Floats:
        end = self.days.after(day)
        return _expected_gap(self.days, end, self.start, self.start, self.sessions, self.rules)


@cache
def among(statuses: tuple[Status, ...]) -> Bools:
    """Index it with statuses, to learn which are among these."""
    return np.array([status in statuses for status in STATUSES])


def status_on(known: Columns, today: Ints, rules: Settings) -> Ints:
    """As an index into STATUSES."""
    judged, end, excused_to = today - rules.entry_lag_days, known["end"], known["excused_to"]
    lapses_on, drops_on = known["lapses_on"], known["drops_on"]
    left_early = (lapses_on <= end) & (excused_to <= end) & ~known["completer"]
    return first_match(
        known["exited_on"] <= today,
        known["paused_until"] >= today,
        (judged >= drops_on) & (drops_on <= end) | (judged > end) & left_early,
        (today > end) & ~left_early,
        (judged >= lapses_on) & (judged > excused_to),
    )


def follow(
    episodes: Columns,
    readings: Readings,
    weighed: Series,
    visits: Visits,
    today: Ints,
    rules: Settings,
) -> Activity:
    calendar, start, paused_until = calendar_of(rules), episodes["start"], episodes["paused_until"]
    if sessions := _sessions(episodes, rules):
        visits, unknown = sessions.added_to(visits, readings.days, today, calendar)
    attended, missed = visits.having(ATTENDED), visits.having(MISSED)
    next_miss = missed.pick(missed.day, missed.after(today), NEVER)
    missed = missed.where(
        (missed.day > paused_until[missed.owner])
        & (missed.day <= today[missed.owner])
        & ~calendar.is_closed(missed.day)
    )
    days = weighed.union(attended).union(visits.logged)
    since = np.maximum(np.maximum(days.last_day, start), episodes["resumed_on"])
    gap = _expected_gap(days, days.end, start, since, sessions, rules)
    horizon = np.maximum(rules.horizon_days, rules.horizon_gaps * gap)

    home = readings.accepted & ~readings.staff & ~attended.has(readings.days)
    at_home = readings.days.last_day_where(home) > np.maximum(days.last_day - rules.home_days, NONE)

    # Bookings excuse an absence only until a run of them has gone by: otherwise a year of
    # sessions booked ahead would hide someone who left in the first month.
    reach = np.maximum(horizon, rules.booking_days)
    booked = _within_reach(visits.having(SCHEDULED), since, missed.last_day, reach, calendar)
    unanswered = missed.after(since)
    ahead = booked.after(since)
    first_booked = booked.pick(booked.day, ahead, NEVER)
    by_visits = ~at_home | (sessions.days.count > 0) if sessions else ~at_home
    chances = (rules.missed_in_a_row - (missed.end - unanswered)) * by_visits
    last = np.minimum(ahead + chances, booked.end) - 1
    excused_to = np.where(last >= ahead, booked.pick(booked.day, last, NONE), NONE)
    upcoming = booked.pick(booked.day, booked.after(np.maximum(today - 1, since)), NEVER)
    next_visit, holds_until = np.minimum(upcoming, excused_to), np.minimum(next_miss, upcoming + 1)
    unentered = np.zeros(len(today), bool)
    if sessions:
        unentered = (unknown.last_day > since) & (chances > 0)
        excused_to = np.where(
            unentered, np.maximum(excused_to, since + reach.astype(int)), excused_to
        )
        holds_until = np.minimum(holds_until, sessions.next_after(today - 1) + 1)

    first_miss = missed.pick(missed.day, unanswered, NEVER)
    by_habit = calendar.advance(since, np.ceil(gap).astype(np.int64))
    by_visit = np.minimum(first_miss, first_booked)
    due = np.where(at_home | (by_visit == NEVER), np.minimum(by_habit, first_miss), by_visit)
    return Activity(
        *(today, rules, days, attended, missed, visits, sessions),
        *(start, episodes["end"], episodes["exited_on"], paused_until),
        since=since,
        expected_gap=gap,
        horizon=horizon,
        at_home=at_home,
        completer=(attended.count >= rules.completer_sessions)
        & (attended.last_day >= start + (rules.completer_days or NEVER)),
        next_visit=next_visit,
        excused_to=excused_to,
        unentered=unentered,
        due=due,
        lapses_on=calendar.advance(since, np.ceil(horizon).astype(np.int64)),
        drops_on=calendar.advance(due, rules.dropout_days + 1),
        holds_until=holds_until,
    )


def _sessions(episodes: Columns, rules: Settings) -> Sessions | None:
    if not rules.classes.calendars:
        return None
    first = np.maximum(episodes["start"], episodes["joined_on"])
    last = np.minimum(episodes["end"], episodes["exited_on"] - 1)
    return sessions_of(rules.classes, episodes["group"], episodes["coach"], first, last)


def _within_reach(
    booked: Series, since: Ints, last_miss: Ints, reach: Floats, calendar: Calendar
) -> Series:
    """The bookings up to the first that is too long after the contact or booking before it."""
    if not len(booked.day):
        return booked
    before = np.where(changes(booked.owner), NONE, np.roll(booked.day, 1))
    before = np.maximum(before, booked.spread(np.maximum(since, last_miss)))
    far = booked.where(calendar.between(before, booked.day) > booked.spread(reach))
    return booked.where(booked.day < booked.spread(far.first_day))


def _expected_gap(
    days: Series, end: Ints, start: Ints, since: Ints, sessions: Sessions | None, rules: Settings
) -> Floats:
    """From each person's active days before the position `end`, raised to their class's gap or
    else the preset's."""
    calendar = calendar_of(rules)
    # The weekly phase goes by when the next session was due, so a silence that began in it
    # is not forgiven when the calendar moves on to monthly sessions.
    since = np.maximum(days.pick(days.day, end - 1, NONE), since)
    in_core = calendar.advance(since, rules.core_min_gap_days) < start + rules.core_days
    least = np.where(in_core, rules.core_min_gap_days, rules.min_gap_days)
    if sessions:
        least = np.where((of_class := sessions.gap_around(since)) == NONE, least, of_class)
    return np.maximum(_own_gap(days, end, calendar, rules), least)


def _own_gap(days: Series, end: Ints, calendar: Calendar, rules: Settings) -> Floats:
    """The median of the latest gaps between active days."""
    known = np.minimum(np.maximum(end - days.start - 1, 0), rules.recent_gaps)
    if not len(days.day):
        return np.full(days.people, float(rules.default_gap_days))
    back = np.arange(rules.recent_gaps)
    later = end[:, None] - 1 - back
    gaps = calendar.between(
        days.day.take(later - 1, mode="clip"), days.day.take(later, mode="clip")
    )
    gaps = np.sort(np.where(back < known[:, None], np.maximum(gaps, 1), NEVER))
    rows = np.arange(days.people)
    median = (gaps[rows, (known - 1) // 2] + gaps[rows, known // 2]) / 2
    return np.where(known >= rules.known_gaps, median, rules.default_gap_days)
