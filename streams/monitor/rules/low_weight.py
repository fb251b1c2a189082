"""Weight is low for someone's height, by limits after the ESPEN consensus of 2015."""

import math
from dataclasses import dataclass

import numpy as np

from streams.events.profile import FIELDS
from streams.events.schema import Unit
from streams.monitor.alerts import Facts
from streams.monitor.cohort import Cohort
from streams.monitor.ragged import NEVER, Floats, Ints
from streams.monitor.rules import safety
from streams.monitor.rules.rule import SLACK, amount, iso, on, spell_start
from streams.monitor.settings import Amount

_HEIGHT = list(FIELDS).index("height_cm")


@dataclass(frozen=True, kw_only=True)
class Settings(safety.Settings):
    low_bmi: Amount = 18.5
    low_bmi_lost_percent: Amount = 5.0
    low_bmi_after_loss: Amount = 20.0
    low_bmi_older: Amount = 22.0
    low_bmi_older_age: Amount = 70.0
    low_bmi_clear: Amount = 0.5


class LowWeight(safety.SafetyRule[Settings]):
    kind, label = "low_weight", "Low weight"

    def onset(self, cohort: Cohort, rules: Settings) -> Ints | int:
        # Earlier weights matter only where the latest does not clear the alert by itself.
        bmi = cohort.weights.last(cohort.weights.trend) / _height_m(cohort) ** 2
        highest = max(rules.low_bmi, rules.low_bmi_after_loss, rules.low_bmi_older)
        if not (near := bmi < highest + rules.low_bmi_clear).any():
            return NEVER
        theirs = cohort.weights.days.spread(near)
        bmi, limit = _bmi_and_limit(cohort, np.flatnonzero(theirs), rules)
        days = cohort.weights.days.where(theirs)
        return spell_start(days, bmi < limit, bmi >= limit + rules.low_bmi_clear)

    def findings(self, alone: Cohort, rules: Settings) -> Facts:
        (bmi,), (limit,) = _bmi_and_limit(alone, alone.latest, rules)
        (higher,) = _higher_limit(alone, alone.latest, rules)
        return {
            "bmi": float(bmi),
            "limit_bmi": float(higher) if min(bmi, limit) > rules.low_bmi else rules.low_bmi,
            "trend_kg": float(alone.weights.trend[-1]),
            "lost_percent": float(alone.weights.lost_percent[-1]),
            "height_cm": round(float(100 * _height_m(alone)[0]), 1),
            "to": iso(alone.weights.days.day[-1]),
        }

    def finding_words(self, facts: Facts, unit: Unit) -> str:
        bmi, limit, lost = facts["bmi"], facts["limit_bmi"], facts["lost_percent"]
        shown = math.floor(10 * bmi) / 10  # 21.96 must not read as 22.0
        return (
            f"The trend on {on(facts['to'])} is {amount(facts['trend_kg'], unit)}"
            f"{f', {lost:.1f}% below the first weight' * (lost >= 0.05)}: a BMI of {shown:.1f}, "
            f"{'' if bmi < limit else 'after a spell '}under the limit of {limit:.3g}"
        )


def _height_m(cohort: Cohort) -> Floats:
    height: Floats = cohort.states.headers["profile"][:, _HEIGHT].astype(float) / 100
    return height


def _higher_limit(cohort: Cohort, positions: Ints, rules: Settings) -> Floats:
    days = cohort.weights.days
    owner = days.owner_at(positions)
    years = (days.day[positions] - cohort.activity.start[owner]) / 365.25
    older = cohort.states.headers["age"][owner] + np.maximum(years, 0) >= rules.low_bmi_older_age
    return np.where(older, rules.low_bmi_older, rules.low_bmi_after_loss)


def _bmi_and_limit(cohort: Cohort, positions: Ints, rules: Settings) -> tuple[Floats, Floats]:
    """The higher limit applies after some loss, so it is never above the BMI which that leaves."""
    weights, days = cohort.weights, cohort.weights.days
    owner = days.owner_at(positions)
    square = _height_m(cohort)[owner] ** 2
    left = 1 - (rules.low_bmi_lost_percent - SLACK) / 100
    after_loss = weights.kg[days.start[owner]] * left / square
    higher = np.minimum(_higher_limit(cohort, positions, rules), after_loss)
    return weights.trend[positions] / square, np.maximum(higher, rules.low_bmi)
