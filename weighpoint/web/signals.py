"""Activities and measurements, of which there may be dozens a day, as one line for each kind."""

from collections import defaultdict
from datetime import date
from typing import NamedTuple

from streams.events.schema import Measurement, Signal
from streams.events.times import to_date
from streams.monitor.participant import Participant
from weighpoint.web.record import besides_weights, day_of


class Line(NamedTuple):
    kind: str
    last_on: date
    value: float | None  # of the latest measurement
    days_in_7: int
    days_in_28: int


def lines(person: Participant, today: date) -> list[Line]:
    days: defaultdict[str, set[date]] = defaultdict(set)
    values: dict[str, float] = {}
    for each in besides_weights(person.history):
        if isinstance(each, Signal):
            days[each.kind].add(to_date(day_of(person, each)))
        if isinstance(each, Measurement):
            values[each.kind] = each.value

    def within(kind: str, span: int) -> int:
        return sum(0 <= (today - day).days < span for day in days[kind])

    return [
        Line(kind, max(days[kind]), values.get(kind), within(kind, 7), within(kind, 28))
        for kind in sorted(days)
    ]
