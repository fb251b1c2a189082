"""Least squares of degree 1, 2 and 3, and the choice among them (Zhou et al. 2024).

The fit is built from polynomials that are orthogonal on each person's own days (Forsythe 1957).
One pass then gives all three degrees, with no matrix to solve, and stays accurate where daily
weights are followed by a lone visit months later.
"""

from dataclasses import dataclass

import numpy as np

from streams.monitor.ragged import Floats, Ints, Windows, ratio
from streams.monitor.rules import Rules
from streams.monitor.weights import Weights

_FLAT_KG2 = 1e-12


@dataclass(frozen=True)
class Fit:
    """One row for each window that was asked for."""

    start: Ints  # positions in the day weights
    end: Ints
    first_day: Ints
    span: Ints
    degree: Ints  # 0 for a single point
    adj_r2: Floats  # a column a degree; NaN without a spare point, 0 where weight never moves
    curves: Floats  # [row, degree - 1, power], in x: the window's days scaled to [-1, 1]

    @property
    def curve(self) -> Floats:
        return self.curves[np.arange(len(self.degree)), np.maximum(self.degree - 1, 0)]

    def kg_at(self, x: Floats) -> Floats:
        """The chosen curves at x, which has a row for each."""
        c0, c1, c2, c3 = self.curve.T[:, :, None]
        kg: Floats = c0 + x * (c1 + x * (c2 + x * c3))
        return kg


def fit(weights: Weights, latest: Ints, rules: Rules) -> Fit:
    """Fits the window that ends at each of these positions."""
    days = weights.days
    start, end = days.after(days.day[latest] - rules.window_days, days.owner[latest]), latest + 1
    windows = Windows(start, end)
    first_day, points = days.day[start], windows.size
    span = days.day[latest] - first_day
    x = days.day[windows.positions] - windows.spread(first_day + span / 2)
    x *= windows.spread(2 / np.maximum(span, 1))
    kg = weights.kg[windows.positions]
    mean = windows.sum(kg) / points
    kg -= windows.spread(mean)
    total = windows.sum(kg * kg)

    # Each polynomial is held twice: as values on the days, and as coefficients of x.
    values, older_values = np.ones(len(x)), np.zeros(len(x))
    basis, older_basis = np.tile([1.0, 0, 0, 0], (len(span), 1)), np.zeros((len(span), 4))
    squares, norm, beta = values, points.astype(float), np.zeros(len(span))
    curve, explained = basis * mean[:, None], np.zeros(len(span))
    curves, adj_r2 = [], []
    for degree in (1, 2, 3):
        alpha = ratio(windows.sum(x * squares), norm, 0)
        higher = (x - windows.spread(alpha)) * values - windows.spread(beta) * older_values
        values, older_values = higher, values
        higher = np.roll(basis, 1, axis=1) - alpha[:, None] * basis - beta[:, None] * older_basis
        basis, older_basis = higher, basis
        squares = values * values
        norm, older_norm = windows.sum(squares) * (points > degree), norm
        beta = ratio(norm, older_norm, 0)

        amount = ratio(windows.sum(values * kg), norm, 0)
        curve = curve + amount[:, None] * basis
        explained = explained + amount * amount * norm
        unexplained = np.maximum(1 - ratio(explained, total, 0), 0)
        adjusted = 1 - unexplained * ratio(points - 1, points - degree - 1)
        adjusted = np.where(total > _FLAT_KG2, adjusted, 0)
        curves.append(curve)
        adj_r2.append(np.where(points > degree + 1, adjusted, np.nan))

    chosen, best = (points > 1).astype(np.int64), adj_r2[0]
    for degree in (2, 3):
        margin = np.abs(best) * rules.degree_gain_percent / 100
        better = (points >= degree + rules.degree_spare_points) & (
            adj_r2[degree - 1] > best + margin
        )
        chosen, best = np.where(better, degree, chosen), np.where(better, adj_r2[degree - 1], best)
    return Fit(start, end, first_day, span, chosen, np.stack(adj_r2, 1), np.stack(curves, 1))
