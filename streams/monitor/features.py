"""What models know of a participant. Training and serving both call this, and nothing else."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streams.monitor.calendar import calendar_of
from streams.monitor.cohort import Cohort
from streams.monitor.ragged import Floats, Series, ratio

Features = dict[str, Floats]


def features(cohort: Cohort) -> Features:
    """A column a feature, with NaN for what is not known."""
    columns = _activity(cohort) | _attendance(cohort) | _weight(cohort) | _profile(cohort)
    return {name: column.astype(float) for name, column in columns.items()}


def _recent(cohort: Cohort, series: Series, days: int) -> NDArray[Any]:
    return series.end - series.after(cohort.known_day - cohort.rules.entry_lag_days - days)


def _activity(cohort: Cohort) -> dict[str, NDArray[Any]]:
    activity, judged = cohort.activity, cohort.known_day - cohort.rules.entry_lag_days
    calendar = calendar_of(cohort.rules)
    absent = np.maximum(calendar.between(activity.since, judged), 0)
    enrolled = np.maximum(cohort.known_day - activity.start, 0)
    return {
        "days_absent": absent,
        "gaps_absent": absent / activity.expected_gap,
        "expected_gap": activity.expected_gap,
        "days_enrolled": enrolled,
        "days_to_visit": np.maximum(activity.next_visit - cohort.known_day, 0),
        "active_days_14": _recent(cohort, activity.days, 14),
        "active_days_28": _recent(cohort, activity.days, 28),
        "active_days_56": _recent(cohort, activity.days, 56),
        "active_share": activity.days.count / (enrolled + 1),
        "weighs_at_home": activity.at_home,
    }


def _attendance(cohort: Cohort) -> dict[str, NDArray[Any]]:
    attended, missed = cohort.activity.attended, cohort.activity.missed
    return {
        "missed_in_a_row": cohort.activity.missed_in_a_row,
        "missed_56": _recent(cohort, missed, 56),
        "attended_share": ratio(attended.count, attended.count + missed.count),
    }


def _weight(cohort: Cohort) -> dict[str, NDArray[Any]]:
    weights = cohort.weights
    return {
        "lost_percent": weights.last(cohort.lost_percent),
        "loss_kg_a_week": cohort.recent_loss_kg_a_week,
        "above_lowest_kg": weights.last(cohort.above_lowest_kg),
    }


def _profile(cohort: Cohort) -> dict[str, NDArray[Any]]:
    ages = [episode.profile.get("age") for episode in cohort.episodes]
    return {"age": np.array([age if isinstance(age, int | float) else np.nan for age in ages])}
