"""Alerts about people who stop showing up."""

import numpy as np

from streams.monitor.activity import expected_gap
from streams.monitor.alerts.finding import Finding, nobody, on, only
from streams.monitor.cohort import Cohort
from streams.monitor.ragged import NEVER, NONE, Bools


def silent(cohort: Cohort, is_open: Bools) -> Finding:
    activity = cohort.activity

    def reason(i: int) -> str:
        since, last = activity.since[i], activity.days.last_day[i]
        if since == last:
            moment = on(since)
        elif since == activity.start[i]:
            moment = f"starting on {on(since)}"
        else:
            moment = f"the pause ended on {on(since)}"
        gap = activity.expected_gap[i]
        expected = "every day" if gap == 1 else f"every {gap:g} days"
        if activity.next_visit[i] != NONE:
            expected = f"on {on(activity.next_visit[i])}"
        days = cohort.today[i] - since
        readings = cohort.readings.days
        held = (readings.day[readings.start[i] : readings.end[i]] > since).sum()
        aside = f", apart from {held} held reading{'s' if held > 1 else ''}" if held else ""
        return (
            f"No weigh-in or visit in the {days} days since {moment}{aside}; expected {expected}."
        )

    return Finding(only(activity.silent_on <= cohort.today, activity.silent_on), reason)


def missed_appointments(cohort: Cohort, is_open: Bools) -> Finding:
    activity, missed, rules = cohort.activity, cohort.activity.missed, cohort.rules
    if not len(missed.day):
        return nobody(cohort.size)
    first = missed.end - activity.missed_in_a_row
    # The gap as it was then, since weighing in at home afterwards does not resolve the alert.
    last_seen = activity.days.after(missed.pick(missed.day, first, NEVER))
    gap = expected_gap(activity.days, last_seen, activity.start, activity.start, rules)
    needed = np.where(gap >= rules.rare_visit_days, 1, rules.missed_in_a_row)

    def reason(i: int) -> str:
        count, attended = missed.end[i] - first[i], activity.attended.last_day[i]
        what = f"{count} appointments in a row, the latest" if count > 1 else "the appointment"
        before = "none attended yet" if attended == NONE else f"last attended on {on(attended)}"
        return f"Missed {what} on {on(missed.last_day[i])}; {before}."

    return Finding(missed.pick(missed.day, first + needed - 1, NEVER), reason)
