"""What `engagement` knows of a participant. Training and serving both call this."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streams.events.profile import FIELDS, read_profile
from streams.monitor.calendar import calendar_of
from streams.monitor.cohort import Cohort
from streams.monitor.compiled import compiled
from streams.monitor.episode import Episode
from streams.monitor.ragged import LONGEST_GAP, Floats, Ints, Series, ratio

Features = dict[str, Floats]
Columns = dict[str, NDArray[Any]]

NAMES = (
    *("days_absent", "log_gaps_absent", "gaps_absent", "expected_gap", "days_to_visit"),
    *("days_enrolled", "log_days_enrolled", "weighs_at_home"),
    *("active_days_7", "active_days_14", "active_days_28", "active_days_56", "active_share"),
    *("rate_14", "rate_56", "fading", "last_gap", "longest_gap"),
    *("missed_in_a_row", "missed_56", "attended_share", "attended_lately", "attended_in_a_row"),
    *("lost_percent", "loss_kg_a_week", "above_lowest_kg", "age"),
)
_NUMBER = (int, float)
_YOUNGEST, _OLDEST = FIELDS["age"].limits


def features(cohort: Cohort) -> Features:
    """A column a feature, with NaN for what is not known."""
    judged = cohort.known_day - cohort.rules.entry_lag_days
    columns = _absence(cohort, judged) | _habit(cohort, judged) | _attendance(cohort, judged)
    columns |= _weight(cohort) | {"age": np.array(list(map(_age, cohort.episodes)))}
    return {name: columns[name].astype(float) for name in NAMES}


def _settled(series: Series, judged: Ints) -> Series:
    """A replay has each visit on its day, but live it may be typed a week late. Leaving out
    what is that fresh makes the two alike."""
    if (series.last_day <= judged).all():
        return series
    return series.where(series.day <= series.spread(judged))


def _recent(series: Series, judged: Ints, days: int) -> Ints:
    return series.end - series.after(judged - days)


def _faded(series: Series, judged: Ints, days: int) -> Floats:
    """A count in which each day weighs less with age, by e every `days`."""
    return _sum_by_age(series.bounds, series.day, judged, _fading(days))


@cache
def _fading(days: int) -> Floats:
    return np.exp(np.arange(LONGEST_GAP) / -days)


@compiled
def _sum_by_age(bounds: Ints, day: Ints, judged: Ints, worth: Floats) -> Floats:
    sums = np.empty(len(judged))
    for person, today in enumerate(judged):
        total = 0.0
        for at in range(bounds[person], bounds[person + 1]):
            total += worth[min(today - day[at], len(worth) - 1)]
        sums[person] = total
    return sums


@compiled
def _last_and_longest_gap(bounds: Ints, day: Ints) -> tuple[Floats, Floats]:
    last, longest = np.empty(len(bounds) - 1), np.empty(len(bounds) - 1)
    for person in range(len(last)):
        gap = most = 0
        for at in range(bounds[person] + 1, bounds[person + 1]):
            gap = day[at] - day[at - 1]
            most = max(most, gap)
        last[person], longest[person] = (gap, most) if gap else (np.nan, np.nan)
    return last, longest


def _absence(cohort: Cohort, judged: Ints) -> Columns:
    activity = cohort.activity
    absent = np.maximum(calendar_of(cohort.rules).between(activity.since, judged), 0)
    enrolled = np.maximum(cohort.known_day - activity.start, 0)
    return {
        "days_absent": absent,
        "log_gaps_absent": np.log1p(absent // np.ceil(activity.expected_gap)),
        "gaps_absent": absent / activity.expected_gap,
        "expected_gap": activity.expected_gap,
        "days_to_visit": np.maximum(activity.next_visit - cohort.known_day, 0),
        "days_enrolled": enrolled,
        "log_days_enrolled": np.log1p(enrolled / 7),
        "weighs_at_home": activity.at_home,
    }


def _habit(cohort: Cohort, judged: Ints) -> Columns:
    days, start = _settled(cohort.activity.days, judged), cohort.activity.start
    enrolled = np.maximum(judged - start, 0)
    # Active days a week, over the time that they have had.
    rate_14, rate_56 = (
        7 * _faded(days, judged, span) / (span * -np.expm1(-(enrolled + 7) / span))
        for span in (14, 56)
    )
    last_gap, longest_gap = _last_and_longest_gap(days.bounds, days.day)
    return {f"active_days_{span}": _recent(days, judged, span) for span in (7, 14, 28, 56)} | {
        "active_share": days.count / (enrolled + 7),
        "rate_14": rate_14,
        "rate_56": rate_56,
        "fading": ratio(rate_14, rate_56),
        "last_gap": last_gap,
        "longest_gap": longest_gap,
    }


def _attendance(cohort: Cohort, judged: Ints) -> Columns:
    attended = _settled(cohort.activity.attended, judged)
    missed = _settled(cohort.activity.missed, judged)
    came, stayed_away = _faded(attended, judged, 21), _faded(missed, judged, 21)
    return {
        "missed_in_a_row": cohort.activity.missed_in_a_row,
        "missed_56": _recent(missed, judged, 56),
        "attended_share": ratio(attended.count, attended.count + missed.count),
        "attended_lately": ratio(came, came + stayed_away),
        "attended_in_a_row": attended.end - attended.after(missed.last_day),
    }


def _weight(cohort: Cohort) -> Columns:
    weights = cohort.weights
    return {
        "lost_percent": weights.last(weights.lost_percent),
        "loss_kg_a_week": cohort.recent_loss_kg_a_week,
        "above_lowest_kg": weights.last(weights.above_lowest_kg),
    }


def _age(episode: Episode) -> float:
    age = episode.about.get("age")
    if isinstance(age, _NUMBER) and _YOUNGEST <= age <= _OLDEST:
        return age  # asked of everyone at every event, so the usual spelling skips the dictionary
    return float(read_profile(episode.about, episode.start).get("age", np.nan))
