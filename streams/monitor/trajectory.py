"""Least squares of degree 1, 2 and 3, and the choice among them (Zhou et al. 2024).

The fit is built from polynomials that are orthogonal on each person's own days (Forsythe 1957).
One pass then gives all three degrees, with no matrix to solve, and stays accurate where daily
weights are followed by a lone visit months later.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streams.monitor.ragged import Floats, Ints, Windows, ratio
from streams.monitor.rules import Rules
from streams.monitor.weights import Weights

_FLAT_KG2 = 1e-12
_DEGREES = np.array([[1], [2], [3]])
_TIMES_X = np.array([3, 0, 1, 2])  # moves each coefficient up a power; the highest is still zero


@dataclass(frozen=True)
class Fit:
    """One row for each window that was asked for."""

    windows: Windows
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

    # Each polynomial is held twice: as values on the days, and as a row for each power of x.
    values, older_values = x, x  # the polynomial 1 needs no array
    basis, older_basis = np.zeros((2, 4, len(span)))
    basis[0] = 1
    squares, norm, beta = x, points.astype(float), np.zeros(len(span))
    curve, explained = basis * mean, np.zeros(len(span))
    curves, explained_by = [], []
    for degree in (1, 2, 3):
        alpha = ratio(windows.sum(x * squares if degree > 1 else x), norm, 0)
        higher = x - windows.spread(alpha)
        if degree > 1:
            higher *= values
            higher -= windows.spread(beta) * older_values if degree > 2 else windows.spread(beta)
        values, older_values = higher, values
        basis, older_basis = basis[_TIMES_X] - alpha * basis - beta * older_basis, basis
        squares = values * values
        norm, older_norm = windows.sum(squares) * (points > degree), norm
        beta = ratio(norm, older_norm, 0)

        amount = ratio(windows.sum(values * kg), norm, 0)
        curves.append(curve := curve + amount * basis)
        explained_by.append(explained := explained + amount * amount * norm)

    spare = points - _DEGREES - 1
    unexplained = np.maximum(1 - explained_by / np.maximum(total, _FLAT_KG2), 0)
    adjusted = 1 - unexplained * ((points - 1) / np.maximum(spare, 1))
    adj_r2 = np.where(spare > 0, np.where(total > _FLAT_KG2, adjusted, 0), np.nan)

    chosen, best = (points > 1).astype(np.int64), adj_r2[0]
    for degree in (2, 3):
        margin = np.abs(best) * rules.degree_gain_percent / 100
        better = (points >= degree + rules.degree_spare_points) & (
            adj_r2[degree - 1] > best + margin
        )
        chosen, best = np.where(better, degree, chosen), np.where(better, adj_r2[degree - 1], best)
    by_row = np.array(curves).transpose(2, 0, 1)
    return Fit(windows, start, end, first_day, span, chosen, adj_r2.T, by_row)
