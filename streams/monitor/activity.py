"""When each person was last seen, when they are expected, and so their status."""

from dataclasses import dataclass
from functools import cache
from typing import Final, Literal, get_args

import numpy as np

from streams.monitor.calendar import Calendar, calendar_of
from streams.monitor.entries import ATTENDED, MISSED, SCHEDULED
from streams.monitor.episode import Episode
from streams.monitor.ragged import NEVER, NONE, Bools, Floats, Ints, Series, first_match
from streams.monitor.records import Readings, Visits
from streams.monitor.rules import Rules

Status = Literal["exited", "paused", "dropped_out", "completed", "lapsed", "active"]
STATUSES: Final[tuple[Status, ...]] = get_args(Status)


@dataclass(frozen=True)
class Activity:
    days: Series  # with an accepted weigh-in or an attended appointment
    attended: Series
    missed: Series  # up to today, and since the last pause
    start: Ints
    end: Ints
    since: Ints  # the day from which absence counts
    expected_gap: Floats
    horizon: Floats
    at_home: Bools
    next_visit: Ints  # a booking that the person is not absent before, or NONE
    silent_on: Ints
    due: Ints  # the first contact expected after `since`; a dropout dates from it
    status: Ints  # index into STATUSES

    def has_status(self, *statuses: Status) -> Bools:
        return _among(statuses)[self.status]

    @property
    def missed_in_a_row(self) -> Ints:
        return self.missed.end - self.missed.after(self.attended.last_day)


@cache
def _among(statuses: tuple[Status, ...]) -> Bools:
    return np.array([status in statuses for status in STATUSES])


def follow(
    episodes: list[Episode],
    readings: Readings,
    weighed: Series,
    visits: Visits,
    today: Ints,
    rules: Rules,
) -> Activity:
    calendar, lag = calendar_of(rules), rules.entry_lag_days
    start, end, exited_on, paused_until, resumed_on = (
        np.array(
            [(e.start, e.end(rules), e.exited_on, e.paused_until, e.resumed_on) for e in episodes],
            np.int64,
        )
        .reshape(-1, 5)
        .T.copy()
    )
    attended, missed = visits.having(ATTENDED), visits.having(MISSED)
    missed = missed.where(
        (missed.day > paused_until[missed.owner])
        & (missed.day <= today[missed.owner])
        & ~calendar.is_closed(missed.day)
    )
    days = weighed.union(attended)
    since = np.maximum.reduce([days.last_day, start, resumed_on])

    gap = expected_gap(days, days.end, start, since, rules)
    horizon = np.maximum(rules.horizon_days, rules.horizon_gaps * gap)

    home = readings.accepted & ~readings.staff & ~attended.has(readings.days)
    at_home = readings.days.last_day_where(home) > np.maximum(days.last_day - rules.home_days, NONE)

    # Bookings excuse an absence only until a run of them has gone by: otherwise a year of
    # sessions booked ahead would hide someone who left in the first month.
    booked, unanswered = visits.having(SCHEDULED), missed.after(since)
    ahead = booked.after(since)
    first_booked = booked.pick(booked.day, ahead, NEVER)
    chances = (rules.missed_in_a_row - (missed.end - unanswered)) * ~at_home
    last = np.minimum(ahead + chances, booked.end) - 1
    excused_to = np.where(last >= ahead, booked.pick(booked.day, last, NONE), NONE)
    upcoming = booked.pick(booked.day, booked.after(np.maximum(today - 1, since)), NEVER)
    next_visit = np.minimum(upcoming, excused_to)

    def absent_for(open_days: Floats) -> Ints:
        return calendar.advance(since, open_days.astype(np.int64))

    patience = np.maximum(gap + np.minimum(gap, rules.silent_grace_days), rules.silent_days)
    lapses_on = absent_for(np.ceil(horizon))

    first_miss = missed.pick(missed.day, unanswered, NEVER)
    by_habit = calendar.advance(since, np.ceil(gap).astype(np.int64))
    by_visit = np.minimum(first_miss, first_booked)
    due = np.where(at_home | (by_visit == NEVER), np.minimum(by_habit, first_miss), by_visit)
    drops_on = calendar.advance(due, rules.dropout_days + 1)

    judged = today - lag
    left_early = (lapses_on <= end) & (excused_to <= end)
    status = first_match(
        exited_on <= today,
        paused_until >= today,
        (judged >= drops_on) & (drops_on <= end) | (judged > end) & left_early,
        (today > end) & ~left_early,
        (judged >= lapses_on) & (judged > excused_to),
    )
    silent_on = np.maximum(absent_for(np.floor(patience) + 1), excused_to + 1) + lag
    return Activity(
        days,
        attended,
        missed,
        start,
        end,
        since,
        gap,
        horizon,
        at_home,
        next_visit,
        silent_on,
        due,
        status,
    )


def expected_gap(days: Series, end: Ints, start: Ints, since: Ints, rules: Rules) -> Floats:
    """From each person's active days before the position `end`, raised to the preset's."""
    calendar = calendar_of(rules)
    # The weekly phase goes by when the next session was due, so a silence that began in it
    # is not forgiven when the calendar moves on to monthly sessions.
    since = np.maximum(days.pick(days.day, end - 1, NONE), since)
    in_core = calendar.advance(since, rules.core_min_gap_days) < start + rules.core_days
    least = np.where(in_core, rules.core_min_gap_days, rules.min_gap_days)
    return np.maximum(_own_gap(days, end, calendar, rules), least)


def _own_gap(days: Series, end: Ints, calendar: Calendar, rules: Rules) -> Floats:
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
