"""Turns a cohort's arrays back into one summary a person."""

from functools import lru_cache

import numpy as np

from streams.events.times import to_date
from streams.monitor.activity import STATUSES
from streams.monitor.cohort import Cohort
from streams.monitor.participant import Summary
from streams.monitor.patterns import NO_PATTERN, PATTERNS
from streams.monitor.ragged import NONE, Bools, Floats, Ints
from streams.monitor.records import Readings
from streams.monitor.timeline import name_in

_date = lru_cache(maxsize=4096)(to_date)


def to_confirm(readings: Readings) -> Bools:
    """Held readings that a coach should look at: the latest, and those that staff measured."""
    wanted = readings.staff.copy()
    wanted[readings.days.end[readings.days.count > 0] - 1] = True
    return wanted & ~readings.accepted


def summarise(cohort: Cohort) -> list[Summary]:
    readings, weights, activity = cohort.readings, cohort.weights, cohort.activity

    def count(which: Bools) -> Ints:
        return np.bincount(readings.days.owner_at(np.flatnonzero(which)), minlength=cohort.size)

    held = count(~readings.accepted)
    code = cohort.per_person(cohort.shapes.code, NO_PATTERN)
    return list(
        map(
            Summary,
            map(_date, cohort.today.tolist()),
            [STATUSES[status] for status in activity.status.tolist()],
            (readings.days.count - held).tolist(),
            held.tolist(),
            count(to_confirm(readings)).tolist(),
            _optional(weights.first(weights.kg)),
            _optional(weights.last(weights.kg)),
            _optional(weights.last(weights.trend)),
            [None if day == NONE else _date(day) for day in activity.days.last_day.tolist()],
            activity.expected_gap.tolist(),
            [degree or None for degree in cohort.per_person(cohort.fit.degree, 0).tolist()],
            zip(*map(_optional, cohort.per_person(cohort.fit.adj_r2).T), strict=True),
            [None if index == NO_PATTERN else PATTERNS[index] for index in code.tolist()],
            (cohort.per_person(cohort.shapes.provisional, False) & (code != NO_PATTERN)).tolist(),
            [episode.coach for episode in cohort.episodes],
            [episode.group for episode in cohort.episodes],
            [name_in(episode.about) for episode in cohort.episodes],
        )
    )


def _optional(values: Floats) -> list[float | None]:
    listed: list[float | None] = values.tolist()
    for missing in np.flatnonzero(np.isnan(values)).tolist():
        listed[missing] = None
    return listed
