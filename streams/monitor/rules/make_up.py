"""A session of their class was missed, and a make-up may still keep them in it."""

from collections.abc import Sequence

from streams.events.schema import Unit
from streams.monitor.alerts import KINDS, Facts
from streams.monitor.attendance.activity import Activity
from streams.monitor.compiled import borrowing
from streams.monitor.day import Day
from streams.monitor.days import has
from streams.monitor.header import Header
from streams.monitor.ragged import NEVER, Ints
from streams.monitor.rules.rule import Found, Risk, Rule, iso, on
from streams.monitor.settings import Settings

ROW = KINDS.index("make_up")


@borrowing
def find(header: Header, activity: Activity, rules: Settings) -> Found:
    onset = NEVER
    # A run of misses ends it, so that closing this does not hide `missed_appointments`.
    if header["missed_in_a_row"] < max(rules.missed_in_a_row, 2):
        for day in activity.missed[len(activity.missed) - header["missed_in_a_row"] :]:
            onset = day if has(activity.sessions, day) else onset
    return Found(onset, 0.0, 0.0)


class MakeUp(Rule[Settings]):
    kind, label = "make_up", "Offer a make-up"

    def absent_from(self, day: Day, onset: Ints, rules: Settings) -> Ints:
        return onset

    def facts(self, day: Day, person: int, risks: Sequence[Risk], rules: Settings) -> Facts:
        return {"last_missed": iso(day["found"][person, self.row])}

    def words(self, facts: Facts, unit: Unit) -> str:
        return f"Missed their class on {on(facts['last_missed'])}, and has not made it up."
