"""One participant's readings as a coach sees them, with the reason why any is held."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streams.events.schema import KG_PER, Event, Unit, WeighIn
from streams.monitor.history.layout import Readings, to_confirm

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


def readings_of(readings: Readings, events: Sequence[Event]) -> list[Reading]:
    """`events` run parallel to the person's entries."""
    accepted, listed = np.flatnonzero(readings.accepted), []
    for at, (day, entry) in enumerate(
        zip(readings.day.tolist(), readings.entry.tolist(), strict=True)
    ):
        event = events[entry]
        assert isinstance(event, WeighIn)
        if readings.accepted[at]:
            listed.append(Reading(event, day, None, False))
        else:
            beside = accepted[max(accepted.searchsorted(at) - 1, 0) :][:2]
            nearest = float(readings.kg[beside[np.abs(beside - at).argmin()]])
            listed.append(Reading(event, day, nearest, to_confirm(readings, at)))
    return listed
