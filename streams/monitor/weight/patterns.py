"""Names the shape of a fitted curve. The seven patterns are Zhou's; the criteria are ours."""

import math
from typing import Final, Literal, get_args

from streams.monitor.compiled import borrowing
from streams.monitor.days import after, longest_gap
from streams.monitor.ragged import Floats
from streams.monitor.settings import Settings
from streams.monitor.weight.trajectory import Cubic, Fit
from streams.monitor.weight.trend import Weights, line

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
_NO_CHANGE, GAIN, REGAIN, _GAIN_THEN_LOSS, PLATEAU, _PLATEAU_THEN_LOSS, _LOSS = range(7)


@borrowing
def classify(weights: Weights, fit: Fit, rules: Settings) -> int:
    """An index into PATTERNS, or NO_PATTERN."""
    day, last = weights.day, fit.end - 1
    if fit.end - fit.start < rules.pattern_points or fit.span < rules.pattern_span_days:
        return NO_PATTERN
    if longest_gap(day[fit.start : fit.end]) > fit.span * rules.pattern_gap_share:
        return NO_PATTERN
    # The tail is the last third of the window, widened to enough days and points.
    tail = after(day, day[last] - max(fit.span // 3, rules.tail_days) - 1)
    slope = line(weights, max(min(tail, fit.end - rules.tail_points), fit.start), fit.end).kg_a_day
    trend = weights.trend[fit.start : fit.end]
    return _pattern(fit.curves[fit.degree - 1], fit.span, trend, slope, rules)


@borrowing
def _pattern(curve: Cubic, span: int, trend: Floats, tail_slope: float, rules: Settings) -> int:
    """Polynomials invent turns at their ends, so regain and plateau ask the readings as well."""
    first_turn, second_turn = _turns(curve)
    percent = 100 / _at(curve, -1.0)
    a, b = _at(curve, -1.0) * percent, _at(curve, first_turn) * percent
    c, d = _at(curve, second_turn) * percent, _at(curve, 1.0) * percent
    legs = (b - a, c - b, d - c)
    mean_fall = -(min(legs[0], 0) + min(legs[1], 0) + min(legs[2], 0)) / span  # percent a day

    if min(legs) > -rules.leg_percent:
        return _NO_CHANGE if max(legs) < rules.leg_percent else GAIN
    if d - min(a, b, c, d) >= rules.leg_percent and _rise(trend) >= rules.pattern_regain_kg:
        return REGAIN
    small_dip = legs[0] > -rules.leg_percent and legs[1] >= rules.leg_percent
    if legs[0] >= rules.first_leg_percent or small_dip:
        return _GAIN_THEN_LOSS
    if -tail_slope * percent < mean_fall * rules.plateau_rate_share:
        return PLATEAU
    inflection = -curve[2] / (3 * curve[3])
    slowest_fall = -(curve[1] + curve[2] * inflection) * percent * 2 / span
    if curve[3] < 0 and abs(inflection) < 1 and slowest_fall < mean_fall * rules.stall_rate_share:
        return _PLATEAU_THEN_LOSS
    return _LOSS


@borrowing
def _rise(trend: Floats) -> float:
    """From its lowest to its end."""
    return float(trend[-1] - min(trend))


@borrowing
def _turns(curve: Cubic) -> tuple[float, float]:
    """The turning points inside the window, in order. A missing one is an empty last leg."""
    c, b, a = curve[1], 2 * curve[2], 3 * curve[3]
    discriminant = b * b - 4 * a * c
    if discriminant <= 0:
        return 1.0, 1.0
    # This form of the quadratic formula holds as `a` goes to zero.
    q = -(b + math.copysign(math.sqrt(discriminant), b)) / 2
    one, other = q / a if abs(q / a) < 1 else 1.0, c / q if abs(c / q) < 1 else 1.0
    return min(one, other), max(one, other)


@borrowing
def _at(curve: Cubic, x: float) -> float:
    kg: float = curve[0] + x * (curve[1] + x * (curve[2] + x * curve[3]))
    return kg
