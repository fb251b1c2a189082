"""The alert that models raise."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from streams.monitor.alerts.finding import AS_BEFORE, Finding, only
from streams.monitor.cohort import Cohort
from streams.monitor.ragged import Bools, Floats


class Risk(NamedTuple):
    """One model's view of a cohort."""

    model: str
    probability: Floats  # NaN where it gives no score
    threshold: float
    may_alert: Bools
    reason: Callable[[int], str]


def dropout_risk(cohort: Cohort, is_open: Bools, risks: Sequence[Risk]) -> Finding:
    over, near = np.zeros(cohort.size, bool), np.zeros(cohort.size, bool)
    for risk in risks:
        over |= risk.may_alert & (risk.probability > risk.threshold)
        near |= risk.may_alert & (
            risk.probability >= risk.threshold * cohort.rules.risk_clear_share
        )

    def reason(i: int) -> str:
        return next(r for r in risks if r.may_alert[i] and r.probability[i] > r.threshold).reason(i)

    # A score has no history to date it by. The day last seen is the same for every worker and
    # for a rebuilt store, so the id is too.
    onset = np.where(is_open, AS_BEFORE, np.minimum(cohort.activity.since, cohort.today))
    return Finding(only(np.where(is_open, near, over), onset), reason)
