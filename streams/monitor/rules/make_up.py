"""A session of their class was missed, and a make-up may still keep them in it."""

from collections.abc import Sequence

from streams.events.schema import Unit
from streams.monitor.alerts import Facts
from streams.monitor.cohort import Cohort
from streams.monitor.day import Day
from streams.monitor.ragged import Bools, Ints
from streams.monitor.rules.rule import Found, Risk, Rule, iso, on, only
from streams.monitor.settings import Settings


class MakeUp(Rule[Settings]):
    kind, label = "make_up", "Offer a make-up"

    def digest(self, cohort: Cohort, is_open: Bools, rules: Settings) -> Found:
        activity, missed = cohort.activity, cohort.activity.missed
        if not activity.sessions:
            return Found()
        last = missed.last_day_where(activity.sessions.days.has(missed))
        # A run of misses ends it, so that closing this does not hide `missed_appointments`.
        few = activity.missed_in_a_row < max(rules.missed_in_a_row, 2)
        return Found(only(few & (last > activity.attended.last_day), last))

    def absent_from(self, day: Day, onset: Ints, rules: Settings) -> Ints:
        return onset

    def facts(self, day: Day, person: int, risks: Sequence[Risk], rules: Settings) -> Facts:
        return {"last_missed": iso(day["found"][person, self.row])}

    def words(self, facts: Facts, unit: Unit) -> str:
        return f"Missed their class on {on(facts['last_missed'])}, and has not made it up."
