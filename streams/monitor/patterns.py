"""Names the shape of a fitted curve. The seven patterns are Zhou's; the criteria are ours."""

from dataclasses import dataclass
from typing import Final, Literal, get_args

import numpy as np

from streams.monitor.ragged import Bools, Floats, Ints, first_match, ratio, steps
from streams.monitor.rules import Rules
from streams.monitor.trajectory import Fit
from streams.monitor.weights import Weights

Pattern = Literal[
    "no_change",
    "steady_gain",
    "loss_then_regain",
    "gain_then_loss",
    "loss_then_plateau",
    "plateau_then_loss",
    "steady_loss",
]
PATTERNS: Final[tuple[Pattern, ...]] = get_args(Pattern)
NO_PATTERN: Final = -1


@dataclass(frozen=True)
class Shapes:
    """One row for each row of a fit."""

    code: Ints  # index into PATTERNS, or NO_PATTERN
    provisional: Bools

    def are(self, pattern: Pattern) -> Bools:
        matches: Bools = self.code == PATTERNS.index(pattern)
        return matches


def classify(weights: Weights, fit: Fit, rules: Rules) -> Shapes:
    knots = fit.kg_at(_knots(fit.curve))
    percent = 100 / knots[:, 0]
    legs = (knots[:, 1:] - knots[:, :-1]) * percent[:, None]
    span = np.maximum(fit.span, 1)
    mean_fall = -np.minimum(legs, 0).sum(1) / span  # percent a day

    # Polynomials invent turns at their ends, so regain and plateau ask the readings as well.
    windows = fit.windows
    trend_rise = weights.trend[fit.end - 1] + windows.max(-weights.trend[windows.positions])
    curve_rise = (knots[:, -1] - knots.min(1)) * percent
    tail_fall = -_tail_slope(weights, fit, rules) * percent

    _, c1, c2, c3 = fit.curve.T
    inflection = ratio(-c2, 3 * c3)
    slowest_fall = -(c1 + c2 * inflection) * percent * 2 / span
    stalls = (c3 < 0) & (np.abs(inflection) < 1)

    criteria: dict[Pattern, Bools] = {
        "no_change": np.abs(legs).max(1) < rules.leg_percent,
        "steady_gain": legs.min(1) > -rules.leg_percent,
        "loss_then_regain": (curve_rise >= rules.leg_percent)
        & (trend_rise >= rules.pattern_regain_kg),
        "gain_then_loss": legs[:, 0] >= rules.first_leg_percent,
        "loss_then_plateau": tail_fall < mean_fall * rules.plateau_rate_share,
        "plateau_then_loss": stalls & (slowest_fall < mean_fall * rules.stall_rate_share),
    }
    code = first_match(*criteria.values())  # they are in the order of PATTERNS

    gaps = steps(weights.days.day[windows.positions])
    gaps[windows.first] = 0
    enough = (windows.size >= rules.pattern_points) & (fit.span >= rules.pattern_span_days)
    enough &= windows.max(gaps) <= fit.span * rules.pattern_gap_share
    return Shapes(np.where(enough, code, NO_PATTERN), fit.span < rules.provisional_days)


def _knots(curve: Floats) -> Floats:
    """-1, the turning points inside the window, then 1. A missing turn is an empty last leg."""
    c, b, a = curve[:, 1], 2 * curve[:, 2], 3 * curve[:, 3]
    discriminant = b * b - 4 * a * c
    # This form of the quadratic formula holds as `a` goes to zero.
    q = -(b + np.copysign(np.sqrt(np.maximum(discriminant, 0)), b)) / 2
    turns = np.array([ratio(q, a), ratio(c, q)])
    turns = np.where((discriminant > 0) & (np.abs(turns) < 1), turns, 1.0)
    edge = np.ones(len(curve))
    return np.array([-edge, np.minimum(*turns), np.maximum(*turns), edge]).T


def _tail_slope(weights: Weights, fit: Fit, rules: Rules) -> Floats:
    """Through the last third of the window, widened to enough days and points."""
    reach = np.maximum(fit.span // 3, rules.tail_days)
    start = weights.days.after(fit.first_day + fit.span - reach - 1, weights.days.owner[fit.start])
    start = np.maximum(np.minimum(start, fit.end - rules.tail_points), fit.start)
    return weights.line(start, fit.end).kg_a_day
