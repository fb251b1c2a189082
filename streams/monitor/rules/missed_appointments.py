"""Appointments were missed in a row; one is enough where visits are rare."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streams.events.schema import Unit
from streams.monitor import settings
from streams.monitor.alerts import Facts
from streams.monitor.cohort import Cohort
from streams.monitor.day import Day
from streams.monitor.ragged import NEVER, NONE, Bools, Ints
from streams.monitor.rules.rule import Found, Risk, Rule, iso, on
from streams.monitor.settings import Count


@dataclass(frozen=True, kw_only=True)
class Settings(settings.Settings):
    rare_visit_days: Count = 28


class MissedAppointments(Rule[Settings]):
    kind, label = "missed_appointments", "Missed visits"

    def digest(self, cohort: Cohort, is_open: Bools, rules: Settings) -> Found:
        activity, missed = cohort.activity, cohort.activity.missed
        if not len(missed.day):
            return Found()
        first = missed.end - activity.missed_in_a_row
        # The gap as it was then, since weighing in at home afterwards does not resolve the alert.
        gap = activity.expected_gap_on(missed.pick(missed.day, first, NEVER))
        needed = np.where(gap >= rules.rare_visit_days, 1, rules.missed_in_a_row)
        onset = missed.pick(missed.day, first + needed - 1, NEVER)
        return Found(onset, (missed.last_day, activity.attended.last_day))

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
