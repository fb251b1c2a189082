"""Appointments were missed in a row; one is enough where visits are rare."""

from collections.abc import Sequence
from dataclasses import dataclass

from streams.events.schema import Unit
from streams.monitor import settings
from streams.monitor.alerts import KINDS, Facts
from streams.monitor.attendance.activity import Activity, expected_gap
from streams.monitor.attendance.calendar import Calendar
from streams.monitor.compiled import borrowing, int64
from streams.monitor.day import Day
from streams.monitor.days import after, last_of
from streams.monitor.header import Header
from streams.monitor.ragged import NONE, Ints
from streams.monitor.rules.rule import NOTHING, Found, Risk, Rule, iso, on
from streams.monitor.settings import Count

ROW = KINDS.index("missed_appointments")


@dataclass(frozen=True, kw_only=True)
class Settings(settings.Settings):
    rare_visit_days: Count = 28


@borrowing
def find(header: Header, activity: Activity, calendar: Calendar, rules: Settings) -> Found:
    run, start = (
        activity.missed[len(activity.missed) - header["missed_in_a_row"] :],
        int64(header["start"]),
    )
    if not len(run):
        return NOTHING
    # The gap as it was then, since weighing in at home afterwards does not resolve the alert.
    before = activity.days[: after(activity.days, run[0])]
    gap = expected_gap(before, start, start, activity.sessions, calendar, rules)
    needed = 1 if gap >= rules.rare_visit_days else rules.missed_in_a_row
    if len(run) < needed:
        return NOTHING
    return Found(run[needed - 1], float(run[-1]), float(last_of(activity.attended)))


class MissedAppointments(Rule[Settings]):
    kind, label = "missed_appointments", "Missed visits"

    def absent_from(self, day: Day, onset: Ints, rules: Settings) -> Ints:
        return onset

    def facts(self, day: Day, person: int, risks: Sequence[Risk], rules: Settings) -> Facts:
        missed, attended = self.figures(day, person)
        return {
            "in_a_row": int(day["missed_in_a_row"][person]),
            "last_missed": iso(missed),
            "last_attended": None if attended == NONE else iso(attended),
        }

    def words(self, facts: Facts, unit: Unit) -> str:
        count, attended = facts["in_a_row"], facts["last_attended"]
        what = f"{count} appointments in a row, the latest" if count > 1 else "the appointment"
        before = f"last attended on {on(attended)}" if attended else "none attended yet"
        return f"Missed {what} on {on(facts['last_missed'])}; {before}."
