"""A person's risk on each recent day, as the model in use sees what was known on that day.

It is worked out when asked for. So an imported history has one too, all from one model.
"""

from bisect import bisect_left
from collections import defaultdict
from datetime import date
from itertools import compress
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from streams.engine.replay import arrival_days
from streams.events.schema import Event
from streams.events.times import to_date
from streams.models.card import Card
from streams.models.scorer import inputs
from streams.monitor.day import Day
from streams.monitor.digest import digest
from streams.monitor.history.add import News, add
from streams.monitor.history.entries import ACTIVITY, SIGNAL_DAYS, days_of
from streams.monitor.history.log import History
from streams.monitor.participant import Participant
from streams.monitor.states import States
from streams.state.people import Situation
from weighpoint.web.chart import Frame

DAYS = 90
# Each day that is drawn digests the whole history, so a very long one gets fewer days.
_READINGS_A_STRIDE, _LONGEST_STRIDE = 1500, 15


class Course(NamedTuple):
    card: Card
    stretches: list[list[tuple[date, float]]]  # a pause breaks the line
    frame: Frame


def course(person: Participant, situation: Situation) -> Course | None:
    """None with fewer than two days to show."""
    if not (events := _bearing_on(person.history, person.day - DAYS)):
        return None
    config = situation.config
    rules, model = config.programs.of(person.program), config.models.running["engagement"]
    stride = min(1 + person.summary.weigh_ins // _READINGS_A_STRIDE, _LONGEST_STRIDE)
    days = person.day - np.arange(stride, DAYS + 1, stride)[::-1]
    states = _on_each(days.tolist(), events, rules.timezone)
    known = np.flatnonzero(states.entries.sizes)
    states, days = states.take(known), days[known]
    digest(states, days, rules, over=True, alerting=False)
    who, rows = inputs(model, Day(states, days, rules, over=True, outages=situation.outages))
    if not len(who):
        return None
    risks = dict(zip(days[who].tolist(), model.probabilities(rows)[:, 1].tolist(), strict=True))
    if "engagement" in person.scores:
        risks[person.day] = person.scores["engagement"]
    if len(risks) < 2:
        return None

    stretches: list[list[tuple[date, float]]] = []
    for day, risk in risks.items():
        if day - stride not in risks:
            stretches.append([])
        stretches[-1].append((to_date(day), risk))
    frame = Frame(to_date(min(risks)), to_date(max(risks)), 0, 1)
    return Course(model.card, stretches, frame)


def _bearing_on(history: History, first_day: int) -> list[Event]:
    """Of signals that are too old for a model to read, one a day is enough. There may be dozens."""
    table = history.table
    day = days_of(table)
    keep = (table["signal"] == 0) | (day >= first_day - 2 * SIGNAL_DAYS)
    old = np.flatnonzero(~keep & ~history.void)
    keep[old[np.unique(2 * day[old] + (table["kind"][old] == ACTIVITY), True)[1]]] = True
    # The retractions that sheets imply are among them, so no row may correct another again.
    kept = compress(history.stated, keep.tolist())
    return [event if event.sheet is None else replace(event, sheet=None) for event in kept]


def _on_each(days: list[int], events: list[Event], zone: str) -> States:
    """A batch with the person's state at the end of each of these days."""
    arriving = defaultdict[int, list[Event]](list)
    for day, event in arrival_days(events, zone):
        arriving[bisect_left(days, day)].append(event)
    id = events[0].participant_id
    state, states = States.blank([id], zone), States.blank([id] * len(days), zone)
    for place in range(len(days)):
        owner = np.zeros(len(arriving[place]), np.int64)
        add(state, News(arriving[place], owner, owner.astype(float), owner == 0), zone)
        states.put(np.array([place]), state)
    return states
