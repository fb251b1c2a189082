"""What a class's calendar means for its members: visits that are expected, and misses."""

from dataclasses import dataclass

import numpy as np

from streams.monitor.attendance.calendar import Calendar
from streams.monitor.attendance.classes import Classes
from streams.monitor.history.entries import MISSED, SCHEDULED
from streams.monitor.history.records import Visits
from streams.monitor.ragged import NEVER, NONE, Bools, Ints, Series, stretches


@dataclass(frozen=True)
class Sessions:
    """For each person, the sessions of their class while they belong to it."""

    days: Series
    entered: Bools

    def next_after(self, day: Ints) -> Ints:
        return self.days.pick(self.days.day, self.days.after(day), NEVER)

    def gap_around(self, day: Ints) -> Ints:
        """Between the sessions on either side of a day. NONE where one of them is lacking."""
        before = self.days.pick(self.days.day, self.days.after(day) - 1, NONE)
        after = self.next_after(day)
        return np.where((before > NONE) & (after < NEVER), after - before, NONE)

    def added_to(
        self, visits: Visits, weighed: Series, today: Ints, calendar: Calendar
    ) -> tuple[Visits, Series]:
        """With the sessions for which a person has no mark; and those of which nothing is known.

        One that is still to come is a booking. A past one is a miss if its attendance was entered.
        """
        days = self.days
        marked = visits.days.where(visits.status != SCHEDULED).has(days)
        unmarked = ~marked & ~weighed.has(days) & ~calendar.is_closed(days.day)
        past = days.day < days.spread(today)
        added = unmarked & (self.entered | ~past)
        new = days.where(added)
        kept = ~new.has(visits.days)
        merged = visits.days.where(kept).union(new)
        status, is_new = np.empty(len(merged.day), np.int64), new.has(merged)
        status[is_new] = np.where(past[added], MISSED, SCHEDULED)
        status[~is_new] = visits.status[kept]
        return Visits(merged, status, visits.logged), days.where(unmarked & ~added)


def sessions_of(
    classes: Classes, groups: Ints, coaches: Ints, first: Ints, last: Ints
) -> Sessions | None:
    """From each person's first day to their last. None if nobody has any."""
    rows = classes.rows(groups)
    at, bounds = stretches(classes.bounds[rows], classes.bounds[rows + 1])
    days = Series(bounds, classes.day[at])
    theirs = (days.spread(first) <= days.day) & (days.day <= days.spread(last))
    entered = classes.entered(at, days.spread(coaches))
    return Sessions(days.where(theirs), entered[theirs]) if theirs.any() else None
