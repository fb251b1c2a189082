"""A trajectory has turned, and stayed turned (Zhou et al. 2024)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streams.events.schema import Unit
from streams.monitor import settings
from streams.monitor.alerts import KINDS, Facts
from streams.monitor.compiled import borrowing, int64
from streams.monitor.day import Day
from streams.monitor.days import after, first_after
from streams.monitor.header import Header
from streams.monitor.ragged import NEVER
from streams.monitor.rules.rule import (
    NOTHING,
    Found,
    Risk,
    Rule,
    amount,
    iso,
    on,
)
from streams.monitor.settings import Days
from streams.monitor.weight.patterns import GAIN, NO_PATTERN, PATTERNS, PLATEAU, REGAIN, classify
from streams.monitor.weight.trajectory import fit
from streams.monitor.weight.trend import Weights, above_lowest_kg, most_lost_kg

ROW = KINDS.index("pattern_change")
_WORDS = {
    "loss_then_regain": "Regaining after an early loss",
    "steady_gain": "Gaining steadily",
    "loss_then_plateau": "On a plateau short of the {goal_percent:g}% goal",
}


@dataclass(frozen=True, kw_only=True)
class Settings(settings.Settings):
    pattern_hold_days: Days = 14


@borrowing
def find(header: Header, weights: Weights, rules: Settings) -> Found:
    day, last = weights.day, len(weights.day) - 1
    if last < 1:
        return NOTHING
    # The figures are checksums: of these weights, and of all but the latest.
    earlier = weights.trend[:last].sum()
    now = np.float32(earlier + weights.trend[last] + day[last])
    but_last = np.float32(earlier + day[last - 1])
    onset, (then, then_but_last) = int64(header["found"][ROW]), header["figures"][ROW]

    # `_onset` refits every earlier window. The last finding spares that if it still serves as a
    # start: the weights have one more, or only the latest has changed and it dates from before.
    serves = then == but_last or (then_but_last == but_last and onset <= day[last - 1])
    if day[last] - day[0] < rules.provisional_days or _doing_well(weights, last, rules):
        onset = NEVER
    elif onset < 0 or not (serves or then == now):
        onset = _onset(weights, rules)
    elif then != now:
        pattern = NO_PATTERN if header["provisional"] else int64(header["pattern"])
        worrying = _is_worrying(weights, last, pattern, rules)
        if worrying != (onset < NEVER) and _has_lasted(weights, worrying, rules):
            onset = day[last] if worrying else NEVER
    return Found(onset, np.float64(now), np.float64(but_last))


@borrowing
def _onset(weights: Weights, rules: Settings) -> int:
    """The day on which a monitor that had watched all along would have opened the alert.

    It goes back through the runs of one verdict, until one of them would have resolved it.
    """
    day, onset, end = weights.day, NEVER, len(weights.day) - 1
    worrying = _was_worrying(weights, end, rules)
    for at in range(end, 0, -1):
        lasted = day[end] - day[at] >= rules.pattern_hold_days
        if not worrying and (lasted or _doing_well(weights, at, rules)):
            break
        if _was_worrying(weights, at - 1, rules) != worrying:
            if worrying and lasted:
                onset = first_after(day, day[at] + rules.pattern_hold_days - 1)
            worrying, end = not worrying, at - 1
    return onset


@borrowing
def _has_lasted(weights: Weights, worrying: bool, rules: Settings) -> bool:
    """For most people the turn is too new, which the oldest window shows by itself."""
    day = weights.day
    for at in range(max(after(day, day[-1] - rules.pattern_hold_days) - 1, 0), len(day) - 1):
        if _was_worrying(weights, at, rules) != worrying:
            return False
    return True


@borrowing
def _was_worrying(weights: Weights, at: int, rules: Settings) -> bool:
    if weights.day[at] - weights.day[0] < rules.provisional_days:
        return False
    fitted = fit(weights, at, rules)
    pattern = classify(weights, fitted, rules)
    return fitted.span >= rules.provisional_days and _is_worrying(weights, at, pattern, rules)


@borrowing
def _is_worrying(weights: Weights, at: int, pattern: int, rules: Settings) -> bool:
    much = above_lowest_kg(weights, at) >= rules.regain_share * most_lost_kg(weights, at)
    gaining = pattern in (REGAIN, GAIN) and much and not _doing_well(weights, at, rules)
    return gaining or (pattern == PLATEAU and not _at_goal(weights, at, rules))


@borrowing
def _doing_well(weights: Weights, at: int, rules: Settings) -> bool:
    """This ends the alert at once."""
    return _at_goal(weights, at, rules) and above_lowest_kg(weights, at) < rules.pattern_regain_kg


@borrowing
def _at_goal(weights: Weights, at: int, rules: Settings) -> bool:
    """By the trend or by the scale, which is what the coach and the participant see."""
    kg = min(weights.kg[at], weights.trend[at])
    return bool(100 * (1 - kg / weights.kg[0]) >= rules.goal_percent)


class PatternChange(Rule[Settings]):
    kind, label = "pattern_change", "Pattern change"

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
