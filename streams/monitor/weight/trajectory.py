"""Least squares of degree 1, 2 and 3, and the choice among them (Zhou et al. 2024).

The fit is built from polynomials that are orthogonal on each person's own days (Forsythe 1957).
That gives all three degrees with no matrix to solve, and stays accurate where daily weights are
followed by a lone visit months later.
"""

import math
from typing import NamedTuple, TypeVar

import numpy as np

from streams.monitor.compiled import borrowing, summing
from streams.monitor.days import after
from streams.monitor.ragged import Floats, Ints
from streams.monitor.settings import Settings
from streams.monitor.weight.trend import Weights

T = TypeVar("T")
_FLAT_KG2 = 1e-12
Three = tuple[float, float, float]
Cubic = tuple[float, float, float, float]  # by power of x, the window's days scaled to [-1, 1]


class Fit(NamedTuple):
    start: int  # positions in the day weights
    end: int
    first_day: int
    span: int
    degree: int  # 0 for a single point
    adj_r2: Three  # NaN without a spare point, 0 where weight never moves
    curves: tuple[Cubic, Cubic, Cubic]

    def kg_on(self, days: Ints | Floats) -> Floats:
        """By the chosen curve, on days that are counted from the window's first."""
        curve = self.curves[max(self.degree, 1) - 1]
        kg: Floats = np.polyval(curve[::-1], 2 * days / max(self.span, 1) - 1)
        return kg


@borrowing
def fit(weights: Weights, latest: int, rules: Settings) -> Fit:
    """Of the window that ends at this position."""
    start, end = after(weights.day, weights.day[latest] - rules.window_days), latest + 1
    day, kg, points = weights.day[start:end], weights.kg[start:end], end - start
    middle, scale = (day[0] + day[-1]) / 2, 2 / max(day[-1] - day[0], 1)
    mean, mean_day = _means(day, kg)

    # Each polynomial is (x - alpha) times the one before, less beta times the one before that.
    alphas, betas, norm = ((mean_day - middle) * scale, 0.0, 0.0), (0.0, 0.0, 0.0), float(points)
    powers, older_powers = (1.0, 0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 0.0)
    curve, explained, total = (mean, 0.0, 0.0, 0.0), 0.0, 0.0
    curves, adj_r2 = (curve, curve, curve), (math.nan, math.nan, math.nan)
    for degree in range(1, 4):
        if points > degree:
            older_norm = norm
            norm, moment, along, total = _sums(day, kg, middle, scale, mean, degree, alphas, betas)
            times_x = _add((0.0, powers[0], powers[1], powers[2]), -alphas[degree - 1], powers)
            powers, older_powers = _add(times_x, -betas[degree - 1], older_powers), powers
            curve, explained = _add(curve, along / norm, powers), explained + along * along / norm
            alphas = _with(alphas, degree, moment / norm)
            betas = _with(betas, degree, norm / older_norm)
        curves = _with(curves, degree - 1, curve)
        spare = points - degree - 1
        if spare > 0:
            adjusted = 1 - max(1 - explained / total, 0) * (points - 1) / spare
            adj_r2 = _with(adj_r2, degree - 1, adjusted if total > _FLAT_KG2 else 0.0)
    return Fit(start, end, day[0], day[-1] - day[0], _choose(points, adj_r2, rules), adj_r2, curves)


@summing
def _means(day: Ints, kg: Floats) -> tuple[float, float]:
    weights, days = 0.0, 0
    for at in range(min(len(day), len(kg))):
        weights, days = weights + kg[at], days + day[at]
    return weights / len(kg), days / len(day)


@summing
def _sums(
    day: Ints,
    kg: Floats,
    middle: float,
    scale: float,
    mean: float,
    degree: int,
    alphas: Three,
    betas: Three,
) -> tuple[float, float, float, float]:
    """The sums of p², x·p², p·c and c² over the points, where p is this degree's polynomial at x,
    and c is the weight less the mean."""
    norm = moment = along = total = 0.0
    for at in range(min(len(day), len(kg))):
        x, change = (day[at] - middle) * scale, kg[at] - mean
        first = x - alphas[0]
        second = (x - alphas[1]) * first - betas[1]
        third = (x - alphas[2]) * second - betas[2] * first
        value = first if degree == 1 else second if degree == 2 else third
        norm, moment = norm + value * value, moment + x * value * value
        along, total = along + value * change, total + change * change
    return norm, moment, along, total


@borrowing
def _with(three: tuple[T, T, T], place: int, new: T) -> tuple[T, T, T]:
    a, b, c = three
    return new if place == 0 else a, new if place == 1 else b, new if place == 2 else c


@borrowing
def _add(a: Cubic, times: float, b: Cubic) -> Cubic:
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2], a[3] + times * b[3]


@borrowing
def _choose(points: int, adj_r2: tuple[float, ...], rules: Settings) -> int:
    chosen, best = int(points > 1), adj_r2[0]
    for degree in range(2, 4):
        to_beat = best + abs(best) * rules.degree_gain_percent / 100
        if points >= degree + rules.degree_spare_points and adj_r2[degree - 1] > to_beat:
            chosen, best = degree, adj_r2[degree - 1]
    return chosen
