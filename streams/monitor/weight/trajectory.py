"""Least squares of degree 1, 2 and 3, and the choice among them (Zhou et al. 2024).

The fit is built from polynomials that are orthogonal on each person's own days (Forsythe 1957).
That gives all three degrees with no matrix to solve, and stays accurate where daily weights are
followed by a lone visit months later.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streams.monitor.compiled import compiled
from streams.monitor.ragged import Floats, Ints
from streams.monitor.settings import Settings
from streams.monitor.weight.trend import Weights

_FLAT_KG2 = 1e-12


@dataclass(frozen=True)
class Fit:
    """One row for each window that was asked for."""

    owner: Ints
    start: Ints  # positions in the day weights
    end: Ints
    first_day: Ints
    span: Ints
    degree: Ints  # 0 for a single point
    adj_r2: Floats  # a column a degree; NaN without a spare point, 0 where weight never moves
    curves: Floats  # [row, degree - 1, power], in x: the window's days scaled to [-1, 1]

    @cached_property
    def curve(self) -> Floats:
        return self.curves[np.arange(len(self.degree)), np.maximum(self.degree - 1, 0)]

    def kg_at(self, x: Floats) -> Floats:
        """The chosen curves at x, which has a row for each."""
        c0, c1, c2, c3 = self.curve.T[:, :, None]
        kg: Floats = c0 + x * (c1 + x * (c2 + x * c3))
        return kg


def fit(weights: Weights, latest: Ints, rules: Settings) -> Fit:
    """Fits the window that ends at each of these positions."""
    days = weights.days
    owner, last_day = days.owner_at(latest), days.day[latest]
    start, end = days.after(last_day - rules.window_days, owner), latest + 1
    first_day = days.day[start]
    fitted = _fit_each(days.day, weights.kg, start, end, rules.numbers)
    return Fit(owner, start, end, first_day, last_day - first_day, *fitted)


@compiled
def _fit_each(
    day: Ints, kg: Floats, start: Ints, end: Ints, rules: Settings
) -> tuple[Ints, Floats, Floats]:
    rows = len(start)
    degree, adj_r2, curves = np.empty(rows, np.int64), np.empty((rows, 3)), np.empty((rows, 3, 4))
    for row in range(rows):
        window = slice(start[row], end[row])
        _least_squares(day[window], kg[window], curves[row], adj_r2[row])
        degree[row] = _choose(end[row] - start[row], adj_r2[row], rules)
    return degree, adj_r2, curves


@compiled
def _least_squares(day: Ints, kg: Floats, curves: Floats, adj_r2: Floats) -> None:
    """Fills in `curves` and `adj_r2`."""
    points, mean = len(day), kg.sum() / len(kg)
    middle, scale = (day[0] + day[-1]) / 2, 2 / max(day[-1] - day[0], 1)
    # The latest two polynomials are held twice: as values on the days, and as powers of x.
    values, older_values = np.ones(points), np.zeros(points)
    powers, older_powers = (1.0, 0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 0.0)
    total = moment = explained = beta = 0.0
    for i in range(points):
        total, moment = total + (kg[i] - mean) ** 2, moment + (day[i] - middle) * scale
    curve, norm = (mean, 0.0, 0.0, 0.0), float(points)

    for degree in range(1, 4):
        if points > degree:
            alpha, older_norm = moment / norm, norm
            norm = moment = along = 0.0
            for i in range(points):
                x = (day[i] - middle) * scale
                value = (x - alpha) * values[i] - beta * older_values[i]
                values[i], older_values[i] = value, values[i]
                norm, moment = norm + value * value, moment + x * value * value
                along += value * (kg[i] - mean)
            times_x = (0.0, powers[0], powers[1], powers[2])
            powers, older_powers = _add(_add(times_x, -alpha, powers), -beta, older_powers), powers
            curve, beta = _add(curve, along / norm, powers), norm / older_norm
            explained += along * along / norm
        for power in range(4):
            curves[degree - 1, power] = curve[power]
        spare = points - degree - 1
        adjusted = 1 - max(1 - explained / total, 0) * (points - 1) / spare
        adj_r2[degree - 1] = np.nan if spare < 1 else adjusted if total > _FLAT_KG2 else 0


_Cubic = tuple[float, float, float, float]


@compiled
def _add(a: _Cubic, times: float, b: _Cubic) -> _Cubic:
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2], a[3] + times * b[3]


@compiled
def _choose(points: int, adj_r2: Floats, rules: Settings) -> int:
    chosen, best = int(points > 1), adj_r2[0]
    for degree in range(2, 4):
        to_beat = best + abs(best) * rules.degree_gain_percent / 100
        if points >= degree + rules.degree_spare_points and adj_r2[degree - 1] > to_beat:
            chosen, best = degree, adj_r2[degree - 1]
    return chosen
