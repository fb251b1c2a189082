"""Each person's weight change week by week, whose percentiles make a growth chart."""

from collections.abc import Sequence

import numpy as np

from streams.monitor.cohort import Cohort
from streams.monitor.ragged import Floats
from streams.monitor.weight.trajectory import Fit

WEEKS = 14
_DAYS = 7 * np.arange(WEEKS + 1)


def fitted_change(fits: Sequence[Fit]) -> Floats:
    """[person, week], in percent of the fitted first weight."""
    kg = np.reshape([each.kg_on(_DAYS) for each in fits], (-1, len(_DAYS)))
    change: Floats = 100 * (kg / kg[:, :1] - 1)
    return change


def trend_change(cohort: Cohort) -> Floats:
    """The same from the trend, which a newcomer has long before a curve. NaN after its end."""
    change = np.full((cohort.size, len(_DAYS)), np.nan)
    for i, (day, kg, trend, _) in enumerate(cohort.weights.each):
        if len(day):
            change[i] = np.interp(_DAYS, day - day[0], 100 * (trend / kg[0] - 1), right=np.nan)
    return change
