"""A trajectory has turned, and stayed turned (Zhou et al. 2024)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streams.events.schema import Unit
from streams.monitor import settings
from streams.monitor.alerts import Facts
from streams.monitor.cohort import Cohort
from streams.monitor.day import Day
from streams.monitor.ragged import NEVER, NONE, Bools, Ints, Series, changes, stretches
from streams.monitor.rules.rule import (
    Found,
    Risk,
    Rule,
    amount,
    iso,
    on,
    spell_start,
)
from streams.monitor.settings import Days
from streams.monitor.weight import trajectory
from streams.monitor.weight.patterns import NO_PATTERN, PATTERNS, Shapes, classify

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
        """The result is `_onset`. That refits every earlier window, so all else here avoids it."""
        weights, days, headers = cohort.weights, cohort.weights.days, cohort.states.headers
        # The last finding still serves as a start if the weights are the same, or have one more,
        # or if it dates from before the latest and only that has changed. Sums serve as checksums.
        total = cohort.per_person(np.add.reduceat(weights.trend, days.start[cohort.weighed]))
        day_before = days.pick(days.day, days.end - 2, NONE)
        but_last = total - weights.last(weights.trend)
        sums = np.array([total + days.last_day, but_last + day_before], np.float32)
        onset, then = headers["found"][:, self.row].astype(int), headers["figures"][:, self.row].T
        same, held = then[0] == sums[0], onset < NEVER
        known = same | (then[0] == sums[1]) | ((then[1] == sums[1]) & (onset <= day_before))
        known &= onset >= 0

        worrying = cohort.per_person(_worrying(cohort, cohort.latest, cohort.shapes), False)
        too_new = days.last_day - days.first_day < rules.provisional_days
        over = too_new | cohort.per_person(_doing_well(cohort, cohort.latest), True)
        onset[over] = NEVER
        found = Found(onset, [*sums])
        if not len(who := np.flatnonzero(~over & ~(known & (same | (worrying == held))))):
            return found

        held_from = days.after(days.last_day[who] - rules.pattern_hold_days, who) - 1
        held_from = np.maximum(held_from, days.start[who])
        # For most of them the turn is too new, which the oldest window shows by itself.
        unsure = ~known[who] | (_was_worrying(cohort, held_from) == worrying[who])
        who = who[unsure]
        lately, _ = stretches(held_from[unsure], days.end[who])
        whose = days.owner_at(lately)
        lasted = np.zeros(cohort.size, bool)
        lasted[who] = True
        lasted[whose[_was_worrying(cohort, lately) != worrying[whose]]] = False

        onset[lasted & ~worrying] = NEVER
        if (refit := np.where(lasted, worrying, ~known & ~over)).any():
            onset[refit] = _onset(cohort, days.spread(refit), rules.pattern_hold_days)[refit]
        return found

    def facts(self, day: Day, person: int, risks: Sequence[Risk], rules: Settings) -> Facts:
        pattern = day["pattern"][person]
        lowest_kg = day["trend_kg"][person] - day["above_lowest_kg"][person]
        most_lost_percent = 100 * (1 - lowest_kg / day["first_kg"][person])
        return {
            "pattern": None if pattern == NO_PATTERN else PATTERNS[pattern],
            "had_lost": bool(most_lost_percent >= rules.first_leg_percent),
            "goal_percent": rules.goal_percent,
            "trend_kg": float(day["trend_kg"][person]),
            "lost_percent": float(day["lost_percent"][person]),
            "first_weighed": iso(day["first_weighed"][person]),
        }

    def words(self, facts: Facts, unit: Unit) -> str:
        lost = facts["lost_percent"]
        change = f"{abs(lost):.1f}% {'below' if lost > 0 else 'above'}"
        # The alert outlasts its pattern, until another has held for long enough.
        what = _WORDS.get(facts["pattern"], "Stalled or gaining until lately")
        if facts["pattern"] == "loss_then_regain" and not facts.get("had_lost", True):
            what = "Gaining again"
        elif facts["pattern"] == "loss_then_plateau" and lost >= facts["goal_percent"]:
            what = "On a plateau after regaining"
        return (
            f"{what.format_map(facts)}: the trend is "
            f"{amount(facts['trend_kg'], unit)}, {change if abs(lost) >= 0.05 else 'back at'} "
            f"the first weight on {on(facts['first_weighed'])}."
        )


def _at_goal(cohort: Cohort, positions: Ints) -> Bools:
    """By the trend or by the scale, which is what the coach and the participant see."""
    weights, days = cohort.weights, cohort.weights.days
    first_kg = weights.kg[days.start[days.owner_at(positions)]]
    kg = np.minimum(weights.kg[positions], weights.trend[positions])
    at_goal: Bools = 100 * (1 - kg / first_kg) >= cohort.rules.goal_percent
    return at_goal


def _doing_well(cohort: Cohort, positions: Ints) -> Bools:
    """This ends the alert at once."""
    holding = cohort.weights.above_lowest_kg[positions] < cohort.rules.pattern_regain_kg
    return _at_goal(cohort, positions) & holding


def _worrying(cohort: Cohort, latest: Ints, shapes: Shapes) -> Bools:
    weights = cohort.weights
    much = weights.above_lowest_kg[latest] >= cohort.rules.regain_share * weights.most_lost_kg(
        latest
    )
    gaining = (shapes.are("loss_then_regain") | shapes.are("steady_gain")) & much
    stalled = shapes.are("loss_then_plateau") & ~_at_goal(cohort, latest)
    return (gaining | stalled) & ~shapes.provisional & ~_doing_well(cohort, latest)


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
    positions = np.flatnonzero(theirs)
    verdict = _was_worrying(cohort, positions)
    new_run = changes(verdict) | changes(series.owner)
    run_began = series.day[new_run][np.cumsum(new_run) - 1]
    lasting = series.day - run_began >= hold_days
    clears = (lasting & ~verdict) | _doing_well(cohort, positions)
    return spell_start(series, lasting & verdict, clears)
