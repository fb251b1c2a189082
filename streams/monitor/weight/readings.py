"""One participant's readings as a coach sees them, with the reason why any is held."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streams.events.schema import KG_PER, Event, Unit, WeighIn
from streams.monitor.history.records import Readings

_UNIT_MIX_UP = 0.05


class Reading(NamedTuple):
    event: WeighIn
    day: int
    nearest_kg: float | None  # for one that is held, the nearest that was accepted
    to_confirm: bool

    def held_because(self, unit: Unit = "kg") -> str | None:
        if self.nearest_kg is None:
            return None
        low, high = sorted((self.event.kg, self.nearest_kg))
        if abs(low / high / KG_PER["lb"] - 1) < _UNIT_MIX_UP:
            return "likely a unit mix-up between pounds and kilograms"
        return f"{(high - low) / KG_PER[unit]:.1f} {unit} from the nearest accepted reading"


def readings_of(readings: Readings, person: int, events: Sequence[Event]) -> list[Reading]:
    """`events` run parallel to the person's entries."""
    own = np.arange(readings.days.start[person], readings.days.end[person])
    accepted, wanted = own[readings.accepted[own]], readings.to_confirm
    listed = []
    for at in own:
        event, nearest = events[readings.entry[at]], None
        assert isinstance(event, WeighIn)
        if not readings.accepted[at]:
            nearest = float(readings.kg[accepted[np.abs(accepted - at).argmin()]])
        listed.append(Reading(event, int(readings.days.day[at]), nearest, bool(wanted[at])))
    return listed
