"""A trajectory has turned, and stayed turned (Zhou et al. 2024)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streams.events.schema import Unit
from streams.monitor import settings
from streams.monitor.alerts import Alert, Facts
from streams.monitor.cohort import Cohort
from streams.monitor.day import Day
from streams.monitor.ragged import NEVER, Bools, Ints, Series, changes, stretches
from streams.monitor.rules.rule import (
    AS_BEFORE,
    Found,
    Risk,
    Rule,
    amount,
    iso,
    on,
    only,
    spell_start,
)
from streams.monitor.settings import Days
from streams.monitor.weight import trajectory
from streams.monitor.weight.patterns import PATTERNS, Shapes, classify

_WORDS = {
    "loss_then_regain": "Regaining after an early loss",
    "steady_gain": "Gaining steadily",
    "loss_then_plateau": "On a plateau short of the {goal_percent:g}% goal",
}


@dataclass(frozen=True, kw_only=True)
class Settings(settings.Settings):
    pattern_hold_days: Days = 14


class PatternChange(Rule[Settings]):
    kind, label = "pattern_change", "Pattern change"

    def digest(self, cohort: Cohort, is_open: Bools, rules: Settings) -> Found:
        days = cohort.weights.days
        worrying = cohort.per_person(_worrying(cohort, cohort.latest, cohort.shapes), False)
        onset = only(is_open & (days.count > 0), AS_BEFORE)

        # Earlier windows are refitted only where today's pattern disagrees with the alert.
        if not len(who := np.flatnonzero((worrying != is_open) & (days.count > 0))):
            return Found(onset)
        held_from = days.after(days.last_day[who] - rules.pattern_hold_days, who) - 1
        held_from = np.maximum(held_from, days.start[who])
        # For most of them it is too new, which the oldest window shows by itself.
        as_old = _was_worrying(cohort, held_from) == worrying[who]
        who = who[as_old]
        lately, _ = stretches(held_from[as_old], days.end[who])
        whose = days.owner_at(lately)
        turned = np.zeros(cohort.size, bool)
        turned[who] = True
        turned[whose[_was_worrying(cohort, lately) != worrying[whose]]] = False

        onset[turned] = NEVER
        if (opening := turned & worrying).any():
            began = _onset(cohort, days.spread(opening), rules.pattern_hold_days)
            onset = np.where(opening, began, onset)
        return Found(onset)

    def facts(self, day: Day, person: int, risks: Sequence[Risk], rules: Settings) -> Facts:
        return {
            "pattern": PATTERNS[day["pattern"][person]],
            "goal_percent": rules.goal_percent,
            "trend_kg": float(day["trend_kg"][person]),
            "lost_percent": float(day["lost_percent"][person]),
            "first_weighed": iso(day["first_weighed"][person]),
        }

    def facts_today(self, day: Day, person: int, alert: Alert, rules: Settings) -> Facts:
        facts = super().facts_today(day, person, alert, rules)
        return facts if facts.get("pattern") in _WORDS else alert.facts

    def words(self, facts: Facts, unit: Unit) -> str:
        lost = facts["lost_percent"]
        change = f"{abs(lost):.1f}% {'below' if lost > 0 else 'above'}"
        return (
            f"{_WORDS[facts['pattern']].format_map(facts)}: the trend is "
            f"{amount(facts['trend_kg'], unit)}, {change if abs(lost) >= 0.05 else 'back at'} "
            f"the first weight on {on(facts['first_weighed'])}."
        )


def _worrying(cohort: Cohort, latest: Ints, shapes: Shapes) -> Bools:
    short_of_goal = cohort.weights.lost_percent[latest] < cohort.rules.goal_percent
    stalled = shapes.are("loss_then_plateau") & short_of_goal
    return (
        shapes.are("loss_then_regain") | shapes.are("steady_gain") | stalled
    ) & ~shapes.provisional


def _was_worrying(cohort: Cohort, positions: Ints) -> Bools:
    """The verdict as it stood at each of these day weights."""
    weights, rules = cohort.weights, cohort.rules
    age = weights.days.day[positions] - weights.days.first_day[weights.days.owner_at(positions)]
    mature = np.flatnonzero(age >= rules.provisional_days)
    verdict = np.zeros(len(positions), bool)
    if len(mature):
        shapes = classify(weights, trajectory.fit(weights, positions[mature], rules), rules)
        verdict[mature] = _worrying(cohort, positions[mature], shapes)
    return verdict


def _onset(cohort: Cohort, theirs: Bools, hold_days: int) -> Ints:
    """The day on which a monitor that had watched all along would have opened the alert."""
    series: Series = cohort.weights.days.where(theirs)
    verdict = _was_worrying(cohort, np.flatnonzero(theirs))
    new_run = changes(verdict) | changes(series.owner)
    run_began = series.day[new_run][np.cumsum(new_run) - 1]
    lasting = series.day - run_began >= hold_days
    onset = spell_start(series, lasting & verdict, lasting & ~verdict)
    return np.where(series.count > 0, onset, NEVER)
