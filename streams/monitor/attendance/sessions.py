"""What a class's calendar means for its members: visits that are expected, and misses."""

from typing import NamedTuple

import numpy as np

from streams.monitor.attendance.calendar import Calendar, is_closed
from streams.monitor.attendance.classes import Classes
from streams.monitor.compiled import borrowing, compiled
from streams.monitor.days import after, has, union
from streams.monitor.header import Headers
from streams.monitor.history.entries import MISSED, SCHEDULED
from streams.monitor.history.layout import Visits
from streams.monitor.ragged import NONE, Bools, Ints, bounds_of, stretches


class Sessions(NamedTuple):
    """Those of someone's class while they belong to it."""

    day: Ints
    entered: Bools


def sessions_of(classes: Classes, headers: Headers, who: Ints) -> tuple[Sessions, Ints]:
    """Several people's, end to end, and the bounds between them."""
    if not classes.calendars:
        return Sessions(classes.day, np.zeros(0, bool)), np.zeros(len(who) + 1, np.int64)
    rows = classes.rows(headers["group"][who])
    at, bounds = stretches(classes.bounds[rows], classes.bounds[rows + 1])
    day, owner = classes.day[at], who.repeat(np.diff(bounds))
    theirs = (np.maximum(headers["start"][owner], headers["joined_on"][owner]) <= day) & (
        day <= np.minimum(headers["end"][owner], headers["exited_on"][owner] - 1)
    )
    entered = classes.entered(at, headers["coach"][owner].astype(np.int64))
    return Sessions(day[theirs], entered[theirs]), bounds_of(theirs)[bounds]


@borrowing
def gap_around(sessions: Ints, day: int) -> int:
    """Between the sessions on either side of a day. NONE where one of them is lacking."""
    at = after(sessions, day)
    return sessions[at] - sessions[at - 1] if 0 < at < len(sessions) else NONE


@compiled
def with_sessions(
    visits: Visits, sessions: Sessions, weighed: Ints, today: int, calendar: Calendar
) -> tuple[Visits, int]:
    """With the sessions for which they have no mark; and the last of which nothing is known.

    One that is still to come is a booking. A past one is a miss if its attendance was entered.
    """
    days = union(visits.day, sessions.day)
    statuses, count, unknown_on = np.empty(len(days), np.int64), 0, NONE
    for day in days:
        status = visits.status[after(visits.day, day) - 1] if has(visits.day, day) else NONE
        unmarked = status in (NONE, SCHEDULED) and not has(weighed, day)
        if unmarked and has(sessions.day, day) and not is_closed(calendar, day):
            if day >= today:
                status = SCHEDULED
            elif sessions.entered[after(sessions.day, day) - 1]:
                status = MISSED
            else:
                unknown_on = day
        if status != NONE:
            days[count], statuses[count], count = day, status, count + 1
    return Visits(days[:count], statuses[:count], visits.logged), unknown_on
