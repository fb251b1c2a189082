"""When someone was seen, when they are expected, and so their status."""

import math
import statistics
from itertools import pairwise

from tests.reference.plain.history import LONG_AGO, NEVER


def open_days(earlier, later, closed):
    """After `earlier`, up to and including `later`."""
    return sum(day not in closed for day in range(earlier + 1, later + 1))


def open_days_on(day, count, closed):
    while count > 0:
        day += 1
        count -= day not in closed
    return day


def expected_gap(active, start, since, closed, rules):
    recent = pairwise(active[-rules.recent_gaps - 1 :])
    gaps = [max(open_days(a, b, closed), 1) for a, b in recent]
    own = statistics.median(gaps) if len(gaps) >= rules.known_gaps else rules.default_gap_days
    # The weekly phase goes by when the next session was due, not by today.
    weekly = open_days_on(since, rules.core_min_gap_days, closed) < start + rules.core_days
    return max(own, rules.core_min_gap_days if weekly else rules.min_gap_days)


class Activity:
    def __init__(self, stay, accepted, today, closed, rules):
        def visits(status):
            return sorted(day for day in stay.visits if stay.visits[day] == status)

        self.closed, self.attended = closed, visits("attended")
        self.missed = [d for d in visits("missed") if stay.paused_until < d and d not in closed]
        self.in_a_row = [d for d in self.missed if d > max(self.attended, default=LONG_AGO)]
        self.days = sorted({*self.attended, *(each.day for each in accepted)})
        last = max(self.days, default=LONG_AGO)
        self.since = since = max(last, stay.start, stay.resumed_on)
        self.gap = gap = expected_gap(self.days, stay.start, since, closed, rules)
        self.horizon = max(rules.horizon_days, rules.horizon_gaps * gap)
        self.at_home = any(
            last - each.day < rules.home_days and not each.staff and each.day not in self.attended
            for each in accepted
        )
        # Models learn from whole days, so they see yesterday until today has news.
        self.known_day = today if max(last, stay.start, *self.missed) >= today else today - 1

        booked = []
        for day in (day for day in visits("scheduled") if day > since):
            before = max([since, *self.missed, *booked])
            if open_days(before, day, closed) > max(self.horizon, rules.booking_days):
                break
            booked.append(day)
        unanswered = [day for day in self.missed if day > since]
        chances = 0 if self.at_home else max(rules.missed_in_a_row - len(unanswered), 0)
        excused_to = max(booked[:chances], default=LONG_AGO)
        self.next_visit = min((day for day in booked[:chances] if day >= today), default=LONG_AGO)

        patience = max(gap + min(gap, rules.silent_grace_days), rules.silent_days)
        overdue_on = open_days_on(since, math.floor(patience) + 1, closed)
        self.silent_on = max(overdue_on, excused_to + 1) + rules.entry_lag_days

        contacts = unanswered if self.at_home else unanswered + booked
        if self.at_home or not contacts:
            contacts = [*contacts, open_days_on(since, math.ceil(gap), closed)]
        drops_on = open_days_on(min(contacts), rules.dropout_days + 1, closed)
        lapses_on = open_days_on(since, math.ceil(self.horizon), closed)
        left_early = stay.end < NEVER and lapses_on <= stay.end and excused_to <= stay.end
        if rules.completer_days and len(self.attended) >= rules.completer_sessions:
            left_early &= self.attended[-1] - stay.start < rules.completer_days
        judged = today - rules.entry_lag_days
        if stay.exited:
            self.status = "exited"
        elif today <= stay.paused_until:
            self.status = "paused"
        elif drops_on <= min(judged, stay.end) or (left_early and judged > stay.end):
            self.status = "dropped_out"
        elif today > stay.end and not left_early:
            self.status = "completed"
        elif judged >= lapses_on and judged > excused_to:
            self.status = "lapsed"
        else:
            self.status = "active"
        self.followed = self.status in ("active", "lapsed") and stay.start < NEVER
