"""One participant's readings as a coach sees them, with the reason why any is held."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from streams.events.schema import KG_PER, Event, WeighIn
from streams.events.times import to_day
from streams.monitor.cohort import Cohort
from streams.monitor.entries import ENTRY, VOID
from streams.monitor.history import History
from streams.monitor.participant import Participant
from streams.monitor.rules import Rules
from streams.monitor.summary import to_confirm

_UNIT_MIX_UP = 0.05


class Reading(NamedTuple):
    event: WeighIn
    day: int
    held_because: str | None
    to_confirm: bool


def readings_of(cohort: Cohort, person: int) -> list[Reading]:
    readings, events = cohort.readings, cohort.histories[person].entry_events()
    own = np.arange(readings.days.start[person], readings.days.end[person])
    accepted, wanted = own[readings.accepted[own]], to_confirm(readings)
    listed = []
    for at in own:
        event, why = events[readings.entry[at]], None
        assert isinstance(event, WeighIn)
        if not readings.accepted[at]:
            nearest = accepted[np.abs(accepted - at).argmin()]
            why = _why_held(event.kg, readings.kg[nearest])
        listed.append(Reading(event, int(readings.days.day[at]), why, bool(wanted[at])))
    return listed


def _why_held(kg: float, nearest_kg: float) -> str:
    if abs(min(kg, nearest_kg) / max(kg, nearest_kg) / KG_PER["lb"] - 1) < _UNIT_MIX_UP:
        return "likely a unit mix-up between pounds and kilograms"
    return f"{abs(kg - nearest_kg):.1f} kg from the nearest accepted reading"


def cohort_of(
    participants: Sequence[Participant], rules: Rules, today: date | None = None
) -> Cohort:
    """For looking at people: on the day of their latest assessment, unless another is given."""
    days = [
        to_day(today or (each.summary.as_of if each.summary else date.min)) for each in participants
    ]
    histories = [each.history for each in participants]
    return Cohort(histories, np.array(days, np.int64), rules, day_over=False)


def in_force(history: History) -> list[Event]:
    """The events that are neither retracted nor replaced."""
    void = (np.frombuffer(history.entries, ENTRY)["flags"] & VOID).tolist()
    entries = [event for event, gone in zip(history.entry_events(), void, strict=True) if not gone]
    return [*entries, *history.notes]
