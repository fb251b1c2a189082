"""Finds the sessions whose attendance has been entered, which no one member's history can tell."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable
from functools import partial

import numpy as np
from msgspec.structs import replace

from streams.database import calendars
from streams.monitor.attendance.calendar import calendar_of, is_closed
from streams.monitor.attendance.classes import NO_CLASSES, ClassCalendar
from streams.monitor.cohort import Cohort
from streams.monitor.history.entries import ATTENDED, MISSED, code
from streams.monitor.ragged import Ints, Series
from streams.monitor.rules import Rules
from streams.monitor.states import States
from streams.state.people import People

FEWEST_MARKS = 2  # one alone is likelier a make-up, or a visit entered on that person's page


def take_stock(people: People, moment: float, groups: Iterable[str] | None = None) -> None:
    """For these groups, or for every class that still has members."""
    db = people.db
    for group in calendars.running(db) if groups is None else groups:
        members = [
            (rules, states.take(who))
            for states in people.readable(calendars.members(db, group))
            for rules, who in people.config.programs.as_judged(states)
        ]
        edit = partial(_with_stock, group, members)
        calendars.change(db, group, edit, moment)


def _with_stock(
    group: str, members: list[tuple[Rules, States]], calendar: ClassCalendar
) -> ClassCalendar:
    days = np.array(calendar.sessions, np.int64)
    by_coach = defaultdict[int, Ints](lambda: np.zeros((2, len(days)), np.int64))
    for rules, own in members:
        known = own.headers[:, None]  # against `days`, a row for each person
        here = known["group"] == code(group)
        belongs = np.where(here, days >= known["joined_on"], days < known["joined_on"])
        last = np.minimum(np.minimum(known["end"], known["exited_on"] - 1), known["drops_on"])
        is_open = ~is_closed(calendar_of(rules), days)
        is_due = belongs & is_open & (known["start"] <= days) & (days <= last)
        stated = dataclasses.replace(rules, classes=NO_CLASSES)  # without what the calendar implies
        pasts = Cohort(own, own.headers["as_of"].astype(int), stated, every_episode=True).pasts
        visits = (past.activity.visits for past in pasts)
        marked = Series.of([v.day[(v.status == ATTENDED) | (v.status == MISSED)] for v in visits])
        is_marked = belongs[marked.owner] & (marked.day[:, None] == days)
        for coach in np.unique(own.headers["coach"]).tolist():
            theirs = own.headers["coach"] == coach
            by_coach[coach] += is_marked[theirs[marked.owner]].sum(0), is_due[theirs].sum(0)
    marks, expected = sum(by_coach.values(), np.zeros((2, len(days)), np.int64))
    entered = marks >= np.clip(expected, 1, FEWEST_MARKS)
    awaited = ~entered & (expected > 0)
    counts = dict(zip(days[entered].tolist(), marks[entered].tolist(), strict=True))
    cleared = {day for day, before in calendar.marked if counts.get(day, 0) < before}
    # A coach's sheet has only their own people, so it says nothing about another coach's.
    behind = sorted(
        (day, coach)
        for coach, (marks, expected) in by_coach.items()
        for day in days[entered & (marks < np.minimum(expected / 2, FEWEST_MARKS))].tolist()
        # Handing someone to a new coach must not take back the sessions that they missed.
        # Clearing marks does, and only that lowers a session's count of them.
        if day not in calendar.entered or day in cleared or (day, coach) in calendar.behind
    )
    return replace(
        calendar,
        entered=tuple(days[entered].tolist()),
        awaited=tuple(days[awaited].tolist()),
        behind=tuple(behind),
        marked=tuple(counts.items()) if len(by_coach) > 1 else (),
    )
