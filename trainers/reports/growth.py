"""Each person's weight change week by week, whose percentiles make a growth chart."""

import numpy as np

from streams.monitor.cohort import Cohort
from streams.monitor.ragged import Floats
from streams.monitor.weight.trajectory import Fit

WEEKS = 14
_DAYS = 7 * np.arange(WEEKS + 1)


def fitted_change(fit: Fit) -> Floats:
    """[person, week], in percent of the fitted first weight."""
    kg = fit.kg_at(2 * _DAYS / np.maximum(fit.span, 1)[:, None] - 1)
    return 100 * (kg / kg[:, :1] - 1)


def trend_change(cohort: Cohort) -> Floats:
    """The same from the trend, which a newcomer has long before a curve. NaN after its end."""
    days, change = cohort.weights.days, np.full((cohort.size, len(_DAYS)), np.nan)
    for i in cohort.weighed.tolist():
        own = slice(days.start[i], days.end[i])
        since = days.day[own] - days.first_day[i]
        change[i] = np.interp(_DAYS, since, -cohort.weights.lost_percent[own], right=np.nan)
    return change
