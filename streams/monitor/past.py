"""One person's current episode, laid out as arrays: what a digest or a page is made from."""

from typing import NamedTuple

import numpy as np

from streams.monitor.attendance.activity import Activity, follow
from streams.monitor.attendance.calendar import Calendar, calendar_of
from streams.monitor.attendance.sessions import Sessions, sessions_of
from streams.monitor.compiled import compiled, int64
from streams.monitor.header import Header
from streams.monitor.history.layout import Readings, lay_out
from streams.monitor.history.verdicts import Records, records_of
from streams.monitor.ragged import Ints
from streams.monitor.settings import Settings
from streams.monitor.states import States
from streams.monitor.weight.trend import Weights, day_weights


class Past(NamedTuple):
    readings: Readings
    weights: Weights
    activity: Activity


class Sources(NamedTuple):
    """What several people's pasts are read from."""

    records: Records
    sessions: Sessions
    session_bounds: Ints
    calendar: Calendar


def sources_of(states: States, who: Ints, rules: Settings) -> Sources:
    sessions = sessions_of(rules.classes, states.headers, who)
    return Sources(records_of(states, who), *sessions, calendar_of(rules))


def past_of(states: States, person: int, today: int, rules: Settings) -> Past:
    """By the episode in their header. It changes nothing."""
    sources, header = sources_of(states, np.array([person]), rules), states.headers[person].copy()
    return read_past(sources, 0, header, today, rules.numbers)


@compiled
def read_past(sources: Sources, place: int, header: Header, today: int, rules: Settings) -> Past:
    """It also fills in the header's fields about attendance."""
    table, bounds, void, confirmed = sources.records
    own, first_day = slice(bounds[place], bounds[place + 1]), int64(header["first_day"])
    readings, visits = lay_out(table[own], void[own], confirmed[own], first_day, rules)
    weights = day_weights(readings.day, readings.kg, readings.accepted, rules)
    own = slice(sources.session_bounds[place], sources.session_bounds[place + 1])
    sessions = Sessions(sources.sessions.day[own], sources.sessions.entered[own])
    activity = follow(
        header, readings, weights.day, visits, sessions, today, sources.calendar, rules
    )
    return Past(readings, weights, activity)
