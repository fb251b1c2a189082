"""The readings that an alert rests on, so that its history can say when one was corrected."""

from streams.events.times import to_day
from streams.monitor.alerts import WEIGHT_KINDS, Alert
from streams.monitor.history.entries import SCHEDULED
from streams.monitor.history.verdicts import records_of
from streams.monitor.states import States

_LEAD_DAYS = 28  # older readings have all but left the rate and the trend


def void_readings(states: States, person: int, alert: Alert) -> int:
    """How many of them are replaced or retracted: those from four weeks before its onset to its
    opening, and the first weight if it speaks of what was lost."""
    if alert.kind not in WEIGHT_KINDS or not states.headers["amended"][person]:
        return 0
    records = records_of(states, [person])
    known = (records.table["kind"] < SCHEDULED) & (records.day <= to_day(alert.opened_on))
    day, void = records.day[known], records.void[known]
    # Where weights are rare, the rate starts from the last one before those weeks.
    behind = day >= day[day <= to_day(alert.onset) - _LEAD_DAYS].max(initial=0)
    if alert.kind != "rapid_loss" and len(day):
        behind |= day == day.min()
    return int((void & behind).sum())
