"""Every event as an entry of fixed width, so that a batch's histories are one array."""

import math
import struct
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Final, cast, get_args
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from streams.events.identity import content_key, id_key
from streams.events.schema import (
    CLINIC,
    KG_PER,
    Activity,
    Appointment,
    Attendance,
    Confirmed,
    Event,
    Measurement,
    Retracted,
    Signal,
    Unit,
    WeighIn,
)
from streams.events.times import stamp
from streams.monitor.ragged import Ints, bounds_of

ENTRY: Final = np.dtype(
    [
        ("key", "<u8"),  # of its id
        ("revision", "<i8"),
        ("ms", "<i8"),
        ("value", "<f8"),  # a weight in its own unit, minutes, a measurement, or a key's bytes
        ("source", "<u4"),
        ("signal", "<u4"),  # the code of a signal's name, and otherwise 0
        ("kind", "u1"),
        ("clock", "u1"),
        # Minutes to the wall clock: in the event's zone or the program's, and in the person's.
        ("stated_offset", "<i2"),
        ("offset", "<i2"),
        ("flags", "<u2"),
    ]
)
SIZE: Final = ENTRY.itemsize
SAID: Final = 44  # two entries say the same if they agree in this many bytes
Table = NDArray[Any]  # of ENTRY

# Attendance is ordered so that, among the events of one day, the greatest wins.
KINDS: Final[tuple[Unit | Attendance, ...]] = (
    *("kg", "lb", "st", "g"),
    *("scheduled", "missed", "cancelled", "attended"),
)
# Kinds come in fours: units of weight, outcomes of a visit, signals, and the rest.
SCHEDULED, MISSED, CANCELLED, ATTENDED, ACTIVITY, MEASUREMENT = range(4, 10)
NOTE, RETRACTION, CONFIRMATION = range(12, 15)
KG_FACTOR: Final = np.array([KG_PER[unit] for unit in get_args(Unit)])

# How it was stated: as a row of a table; other than by an import.
SHEET, DIRECT = 1, 2

_KIND_OF = {name: kind for kind, name in enumerate(KINDS)}
_pack = struct.Struct("<8sqqdIIBBhhH").pack
_as_number = struct.Struct("<d").unpack

# Each type of event as its entry's kind and value. Any other is a NOTE, whose content is kept too.
_CONTENT: dict[type[Event], Callable[[Any], tuple[int, float]]] = {
    WeighIn: lambda e: (_KIND_OF[e.unit], e.weight),
    Appointment: lambda e: (
        _KIND_OF[e.status],
        math.nan if e.activity_minutes is None else e.activity_minutes,
    ),
    Activity: lambda e: (ACTIVITY, 0),
    Measurement: lambda e: (MEASUREMENT, e.value),
    Retracted: lambda e: (RETRACTION, _as_number(id_key(e.target_id))[0]),
    Confirmed: lambda e: (CONFIRMATION, _as_number(id_key(e.target_id))[0]),
}


def _note(event: Event) -> tuple[int, float]:
    return NOTE, _as_number(content_key(event))[0]


@lru_cache(maxsize=4096)
def code(name: str | None) -> int:
    """A source, a group or a signal as a number, which is 0 only for none."""
    return crc32(name.encode()) or 1 if name else 0


STAFF_SOURCE: Final = code(CLINIC)


def signal_name(signal: Signal) -> str:
    """Such as `activity:meal_logged`. An activity and a measurement may share a kind."""
    return f"{signal.__struct_config__.tag}:{signal.kind}"


def pack(events: Sequence[Event], own_zones: Sequence[str | None], program_zone: str) -> Table:
    packed = []
    for event, own_zone in zip(events, own_zones, strict=True):
        when = stamp(event.time)
        kind, value = _CONTENT.get(type(event), _note)(event)
        stated = when.offset(event.timezone or program_zone)
        packed.append(
            _pack(
                id_key(event.event_id) if event.event_id else content_key(event),
                event.revision,
                when.ms,
                value,
                code(event.source),
                code(signal_name(cast(Signal, event))) if ACTIVITY <= kind < NOTE else 0,
                kind,
                when.clock,
                stated,
                when.offset(own_zone) if own_zone else stated,
                event.sheet is not None,
            )
        )
    return np.frombuffer(bytearray().join(packed), ENTRY)


def joined(entries: Sequence[bytes]) -> tuple[Table, Ints]:
    """Several people's entries end to end, and the bounds between them."""
    sizes = np.fromiter(map(len, entries), np.int64, len(entries))
    return np.frombuffer(b"".join(entries), ENTRY), bounds_of(sizes // SIZE)


def targets(table: Table) -> NDArray[np.uint64]:
    """For retractions and confirmations, the key of the event that they are about."""
    keys: NDArray[np.uint64] = table["value"].view("<u8")
    return keys
