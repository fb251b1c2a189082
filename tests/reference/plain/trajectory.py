"""The three fits, the choice among them, and the pattern."""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tests.reference.plain.weights import line


class Trajectory(NamedTuple):
    degree: int | None = None
    adj_r2: tuple = (None, None, None)
    pattern: str | None = None
    provisional: bool = False


@lru_cache(maxsize=20_000)
def trajectory(weights, rules):
    window = [each for each in weights if weights[-1].day - each.day < rules.window_days]
    if len(window) < 2:
        return Trajectory()
    days, kg = [each.day - window[0].day for each in window], np.array([w.kg for w in window])
    curves, adjusted, chosen = {}, {}, 1
    for degree in (1, 2, 3):
        if (spare := len(window) - degree - 1) < 1:
            break
        curves[degree] = np.polyfit(days, kg, degree)
        residual = ((kg - np.polyval(curves[degree], days)) ** 2).sum()
        adjusted[degree] = 1 - residual / spare / kg.var(ddof=1) if np.ptp(kg) else 0
        to_beat = adjusted[chosen] + abs(adjusted[chosen]) * rules.degree_gain_percent / 100
        if len(window) >= degree + rules.degree_spare_points and adjusted[degree] > to_beat:
            chosen = degree
    adj_r2, span = tuple(map(adjusted.get, (1, 2, 3))), days[-1]
    if (
        len(window) < rules.pattern_points
        or span < rules.pattern_span_days
        or any(b - a > rules.pattern_gap_share * span for a, b in pairwise(days))
    ):
        return Trajectory(chosen, adj_r2)
    name = pattern(curves[chosen], window, span, rules)
    return Trajectory(chosen, adj_r2, name, span < rules.provisional_days)


def pattern(curve, window, span, rules):
    percent = curve * 100 / np.polyval(curve, 0)
    slope = np.polyder(percent)
    turns = sorted(root.real for root in np.roots(slope) if not root.imag and 0 < root.real < span)
    heights = np.polyval(percent, [0, *turns, span]).tolist()
    legs = [b - a for a, b in pairwise(heights)]
    mean_rate = sum(-leg for leg in legs if leg < 0) / span

    if all(abs(leg) < rules.leg_percent for leg in legs):
        return "no_change"
    if all(-leg < rules.leg_percent for leg in legs):
        return "steady_gain"
    regained = window[-1].trend - min(each.trend for each in window)
    if heights[-1] - min(heights) >= rules.leg_percent and regained >= rules.pattern_regain_kg:
        return "loss_then_regain"
    if legs[0] >= rules.first_leg_percent:
        return "gain_then_loss"
    if -legs[0] < rules.leg_percent and legs[1] >= rules.leg_percent:
        return "gain_then_loss"
    tail = [w for w in window if window[-1].day - w.day <= max(span / 3, rules.tail_days)]
    tail = max(tail, window[-rules.tail_points :], key=len)
    if -line(tail).slope * 100 / np.polyval(curve, 0) < rules.plateau_rate_share * mean_rate:
        return "loss_then_plateau"
    if len(curve) == 4 and curve[0] < 0:  # only then is the fall slowest at the inflection
        inflection = -curve[1] / (3 * curve[0])
        slowest = -np.polyval(slope, inflection)
        if 0 < inflection < span and slowest < rules.stall_rate_share * mean_rate:
            return "plateau_then_loss"
    return "steady_loss"
