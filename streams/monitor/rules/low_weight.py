"""Weight is low for someone's height, by limits after the ESPEN consensus of 2015."""

import math
from dataclasses import dataclass

import numpy as np

from streams.events.profile import FIELDS
from streams.events.schema import Unit
from streams.monitor.alerts import KINDS, Facts
from streams.monitor.compiled import borrowing
from streams.monitor.header import Header
from streams.monitor.ragged import NEVER
from streams.monitor.rules import safety
from streams.monitor.rules.rule import SLACK, Found, amount, iso, on
from streams.monitor.settings import Amount
from streams.monitor.weight.trend import Weights

ROW = KINDS.index("low_weight")
_HEIGHT = list(FIELDS).index("height_cm")


@dataclass(frozen=True, kw_only=True)
class Settings(safety.Settings):
    low_bmi: Amount = 18.5
    low_bmi_lost_percent: Amount = 5.0
    low_bmi_after_loss: Amount = 20.0
    low_bmi_older: Amount = 22.0
    low_bmi_older_age: Amount = 70.0
    low_bmi_clear: Amount = 0.5


@borrowing
def find(header: Header, weights: Weights, rules: Settings) -> Found:
    onset = NEVER
    for at in range(len(weights.day) - 1, -1, -1):
        bmi, limit, _ = limits(header, weights, at, rules)
        if not bmi < limit + rules.low_bmi_clear:  # also without a height
            break
        if bmi < limit:
            onset = weights.day[at]
    return Found(onset, 0.0, 0.0)


@borrowing
def limits(
    header: Header, weights: Weights, at: int, rules: Settings
) -> tuple[float, float, float]:
    """The BMI, its limit, and the higher limit for their age.

    That one applies after some loss, so the limit is never above the BMI which this loss leaves.
    """
    square = (np.float64(header["profile"][_HEIGHT]) / 100) ** 2
    age = header["age"] + max((weights.day[at] - header["start"]) / 365.25, 0)
    higher = rules.low_bmi_older if age >= rules.low_bmi_older_age else rules.low_bmi_after_loss
    after_loss = weights.kg[0] * (1 - (rules.low_bmi_lost_percent - SLACK) / 100) / square
    return weights.trend[at] / square, max(min(higher, after_loss), rules.low_bmi), higher


class LowWeight(safety.SafetyRule[Settings]):
    kind, label = "low_weight", "Low weight"

    def findings(self, header: Header, weights: Weights, rules: Settings) -> Facts:
        bmi, limit, higher = limits(header, weights, len(weights.day) - 1, rules.numbers)
        return {
            "bmi": bmi,
            "limit_bmi": higher if min(bmi, limit) > rules.low_bmi else rules.low_bmi,
            "trend_kg": float(header["trend_kg"]),
            "lost_percent": float(header["lost_percent"]),
            "height_cm": round(float(header["profile"][_HEIGHT]), 1),
            "to": iso(weights.day[-1]),
        }

    def finding_words(self, facts: Facts, unit: Unit) -> str:
        bmi, limit, lost = facts["bmi"], facts["limit_bmi"], facts["lost_percent"]
        shown = math.floor(10 * bmi) / 10  # 21.96 must not read as 22.0
        return (
            f"The trend on {on(facts['to'])} is {amount(facts['trend_kg'], unit)}"
            f"{f', {lost:.1f}% below the first weight' * (lost >= 0.05)}: a BMI of {shown:.1f}, "
            f"{'' if bmi < limit else 'after a spell '}under the limit of {limit:.3g}"
        )
