"""Nothing has been heard of someone for about twice their usual gap."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streams.events.schema import Unit
from streams.monitor import settings
from streams.monitor.alerts import Facts
from streams.monitor.attendance.calendar import advance, calendar_of
from streams.monitor.attendance.status import Columns
from streams.monitor.day import Day
from streams.monitor.ragged import NONE, Ints
from streams.monitor.rules.rule import Risk, Rule, iso, on, only
from streams.monitor.settings import Days


@dataclass(frozen=True, kw_only=True)
class Settings(settings.Settings):
    silent_days: Days = 7
    silent_grace_days: Days = 14


def silent_on(known: Columns, rules: Settings) -> Ints:
    gap = known["expected_gap"]
    patience = np.maximum(gap + np.minimum(gap, rules.silent_grace_days), rules.silent_days)
    absent = advance(calendar_of(rules), known["since"], patience.astype(np.int64) + 1)
    day: Ints = np.maximum(absent, known["excused_to"] + 1) + rules.entry_lag_days
    return day


def half_overdue_on(day: Day, rules: Settings) -> Ints:
    """Halfway from their first missed contact to silence. By then the absence is their own."""
    halfway: Ints = (day["due"] + silent_on(day, rules) - rules.entry_lag_days) // 2
    return halfway


class Silent(Rule[Settings]):
    kind, label = "silent", "Gone quiet"

    def onsets(self, day: Day, risks: Sequence[Risk], rules: Settings) -> Ints:
        onset = silent_on(day, rules)
        return only(onset <= day.today, onset)

    def absent_from(self, day: Day, onset: Ints, rules: Settings) -> Ints:
        return half_overdue_on(day, rules)

    def facts(self, day: Day, person: int, risks: Sequence[Risk], rules: Settings) -> Facts:
        since, visit = day["since"][person], day["next_visit"][person]
        after = "start" if since == day["start"][person] else "pause"
        return {
            "days": int(day.today[person] - since),
            "since": iso(since),
            "after": "activity" if since == day["last_active"][person] else after,
            "held_readings": int(day["held_since"][person]),
            "expected_gap_days": float(day["expected_gap"][person]),
            "expected_on": None if visit == NONE else iso(visit),
        }

    def words(self, facts: Facts, unit: Unit) -> str:
        event = {"activity": "", "start": "starting on ", "pause": "the pause ended on "}
        gap, held = facts["expected_gap_days"], facts["held_readings"]
        expected = "every day" if gap == 1 else f"every {gap:g} days"
        if facts["expected_on"]:
            expected = f"on {on(facts['expected_on'])}"
        aside = f", apart from {held} held reading{'s' if held > 1 else ''}" if held else ""
        return (
            f"No weigh-in, visit or logged activity in the {facts['days']} days since "
            f"{event[facts['after']]}{on(facts['since'])}{aside}; expected {expected}."
        )
