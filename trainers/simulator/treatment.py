"""A course of an obesity drug: its supplies, how it ends, and what it does to weight."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from streams.monitor.ragged import Floats

DRUG, SUPPLY_DAYS, SIXTEEN_MONTHS = "semaglutide", 28, 487
_DOSES_MG = (0.25, 0.5, 1.0, 1.7, 2.4)
# The percent lost at 16 months by those who stay on it.
_MEAN_PERCENT, _SD_PERCENT = 15.2, 8.7
_STOPS_A_SUPPLY, _LATE_SHARE = 0.022, 0.05
_REGAINED_SHARE, _REGAIN_DAYS = 0.85, 240  # so two thirds is back after a year


class Course(NamedTuple):
    supplies: list[tuple[int, float]]  # the day and the dose of each
    stops: int | None  # the day on which the last supply runs out
    lost_percent: Floats  # for each day


def draw_course(rng: Generator, days: int) -> Course:
    size = float(np.clip(rng.normal(_MEAN_PERCENT, _SD_PERCENT), -3, 38))
    pace = rng.uniform(150, 210)
    response = 1 - np.exp(-((np.arange(days + 1) / pace) ** 1.15))
    lost = size * response / response[min(SIXTEEN_MONTHS, days)]

    supplies, day = list[tuple[int, float]](), 0
    while day <= days:
        supplies.append((day, _DOSES_MG[min(len(supplies), len(_DOSES_MG) - 1)]))
        runs_out = day + SUPPLY_DAYS
        if rng.random() < _STOPS_A_SUPPLY * (2 if size < 5 else 1) and runs_out < days:
            off = np.arange(days + 1 - runs_out)
            back = _REGAINED_SHARE * (1 - np.exp(-off / _REGAIN_DAYS))
            lost[runs_out:] = lost[runs_out] * (1 - back)
            return Course(supplies, runs_out, lost)
        late = rng.random() < _LATE_SHARE
        day = runs_out + int(rng.integers(5, 25) if late else rng.integers(-2, 3))
    return Course(supplies, None, lost)
