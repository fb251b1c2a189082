"""True weight over a program, for each of the seven patterns."""

import numpy as np
from numpy.random import Generator

from streams.monitor.ragged import Floats
from streams.monitor.weight.patterns import Pattern

# Tuned so that those who stay 77 days show the four shares of Zhou et al. 2024.
SHARES: dict[Pattern, float] = {
    "steady_loss": 0.19,
    "plateau_then_loss": 0.205,
    "loss_then_plateau": 0.345,
    "loss_then_regain": 0.165,
    "no_change": 0.055,
    "steady_gain": 0.02,
    "gain_then_loss": 0.02,
}

# Each shape is the share of the full change reached at evenly spaced points of the program.
_SHAPES: dict[Pattern, list[float]] = {
    "steady_loss": [0, 0.2, 0.38, 0.55, 0.71, 0.86, 1],
    "plateau_then_loss": [0, 0.36, 0.52, 0.53, 0.54, 0.68, 1],
    "loss_then_plateau": [0, 0.42, 0.76, 0.96, 1, 1.01, 1],
    "loss_then_regain": [0, 0.45, 0.82, 1, 0.93, 0.72, 0.45],
    "no_change": [0, 0.5, 1, 0.5, 0, 0.3, 0.5],
    "steady_gain": [0, -0.15, -0.3, -0.5, -0.65, -0.85, -1],
    "gain_then_loss": [0, -0.4, -0.55, -0.4, 0, 0.45, 1],
}
# The mean of the full change in a 133-day program, in percent of the first weight.
_PERCENT: dict[Pattern, float] = {
    "steady_loss": 12.5,
    "plateau_then_loss": 10.0,
    "loss_then_plateau": 7.6,
    "loss_then_regain": 7.8,
    "no_change": 0.7,
    "steady_gain": 3.5,
    "gain_then_loss": 4.5,
}


def draw_pattern(rng: Generator) -> Pattern:
    return list(SHARES)[rng.choice(len(SHARES), p=list(SHARES.values()))]


def lost_percent(rng: Generator, pattern: Pattern, days: int) -> Floats:
    """For each day from 0 to `days`."""
    size = _PERCENT[pattern] * (min(days, 365) / 133) ** 0.45 * rng.gamma(7, 1 / 7)
    shape = _SHAPES[pattern]
    lost: Floats = size * np.interp(np.arange(days + 1), np.linspace(0, days, len(shape)), shape)
    return lost
