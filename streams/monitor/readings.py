"""One participant's readings as a coach sees them, with the reason why any is held."""

from typing import NamedTuple

import numpy as np

from streams.events.schema import KG_PER, WeighIn
from streams.monitor.cohort import Cohort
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
