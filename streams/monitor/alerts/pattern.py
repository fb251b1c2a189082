"""The alert about a trajectory that has turned, and stayed turned (Zhou et al. 2024)."""

import numpy as np

from streams.monitor import trajectory
from streams.monitor.alerts.finding import AS_BEFORE, Finding, on, only, spell_start
from streams.monitor.cohort import Cohort
from streams.monitor.patterns import PATTERNS, Shapes, classify
from streams.monitor.ragged import NEVER, Bools, Ints, Series, changes, stretches

_WORDS = {
    "loss_then_regain": "Regaining after an early loss",
    "steady_gain": "Gaining steadily",
    "loss_then_plateau": "On a plateau short of the {goal:g}% goal",
}


def pattern_change(cohort: Cohort, is_open: Bools) -> Finding:
    days, rules = cohort.weights.days, cohort.rules
    worrying = cohort.per_person(_worrying(cohort, cohort.latest, cohort.shapes), False)

    # Earlier windows are refitted only where today's pattern disagrees with the alert.
    who = np.flatnonzero((worrying != is_open) & (days.count > 0))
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

    onset = only(is_open & ~turned & (days.count > 0), np.full(cohort.size, AS_BEFORE))
    opening = turned & worrying
    if opening.any():
        onset = np.where(opening, _onset(cohort, days.spread(opening)), onset)

    def reason(i: int) -> str:
        pattern = PATTERNS[cohort.shapes.code[np.searchsorted(cohort.weighed, i)]]
        last = days.end[i] - 1
        lost = cohort.weights.lost_percent[last]
        change = f"{abs(lost):.1f}% {'below' if lost > 0 else 'above'}"
        return (
            f"{_WORDS[pattern].format(goal=rules.goal_percent)}: the trend is "
            f"{cohort.weights.trend[last]:.1f} kg, {change if abs(lost) >= 0.05 else 'back at'} "
            f"the first weight on {on(days.first_day[i])}."
        )

    return Finding(onset, reason)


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


def _onset(cohort: Cohort, theirs: Bools) -> Ints:
    """The day on which a monitor that had watched all along would have opened the alert."""
    series: Series = cohort.weights.days.where(theirs)
    verdict = _was_worrying(cohort, np.flatnonzero(theirs))
    new_run = changes(verdict) | changes(series.owner)
    run_began = series.day[new_run][np.cumsum(new_run) - 1]
    lasting = series.day - run_began >= cohort.rules.pattern_hold_days
    onset = spell_start(series, lasting & verdict, lasting & ~verdict)
    return np.where(series.count > 0, onset, NEVER)
