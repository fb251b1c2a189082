"""Weigh-ins and appointments, packed in 32 bytes each, so that a batch is one array."""

import math
import struct
from typing import Final, get_args

import numpy as np

from streams.events.schema import KG_PER, Appointment, Attendance, Entry, Unit, WeighIn
from streams.events.times import Clock, Stamp, stamp

ENTRY: Final = np.dtype(
    [
        ("key", "<u8"),
        ("ms", "<i8"),
        ("value", "<f8"),  # the weight in its own unit, or activity minutes
        ("origin", "<u2"),  # index into the history's (source, timezone) pairs
        ("kind", "u1"),
        ("clock", "u1"),
        ("offset", "<i2"),  # minutes to the participant's wall clock; follows their zone
        ("flags", "<u2"),
    ]
)
_LAYOUT = struct.Struct("<8sqdHBBhH")
SIZE: Final = _LAYOUT.size
_KIND_AT = 26
IDENTITY: Final = 28  # the bytes before `offset` never change

# Attendance is ordered so that, among the events of one day, the greatest wins.
KINDS: Final[tuple[Unit | Attendance, ...]] = (
    *("kg", "lb", "st", "g"),
    *("scheduled", "missed", "cancelled", "attended"),
)
SCHEDULED, MISSED, CANCELLED, ATTENDED = range(4, 8)
KG_FACTOR: Final = np.array([KG_PER[unit] for unit in get_args(Unit)])

VOID, CONFIRMED, STAFF, SHEET = 1, 2, 4, 8


def pack(event: Entry, key: bytes, origin: int, zone: str, flags: int) -> bytes:
    if isinstance(event, WeighIn):
        kind, value = KINDS.index(event.unit), event.weight
    else:
        kind = KINDS.index(event.status)
        value = math.nan if event.activity_minutes is None else event.activity_minutes
    when = stamp(event.time)
    return _LAYOUT.pack(key, when.ms, value, origin, kind, when.clock, when.offset(zone), flags)


def is_weight(data: bytes, index: int) -> bool:
    return data[index * SIZE + _KIND_AT] < SCHEDULED


def unpack(
    data: bytes, index: int, participant_id: str, origins: list[tuple[str | None, str | None]]
) -> Entry:
    """The entry as an event, whose id is its key."""
    key, ms, value, origin, kind, clock, offset, flags = _LAYOUT.unpack_from(data, index * SIZE)
    source, zone = origins[origin]
    common = {
        "participant_id": participant_id,
        "time": Stamp(ms, Clock(clock)).text(offset),
        "event_id": key.hex(),
        "source": source,
        "timezone": zone,
        "sheet": () if flags & SHEET else None,
    }
    if kind < SCHEDULED:
        return WeighIn(weight=value, unit=KINDS[kind], **common)
    minutes = None if math.isnan(value) else value
    return Appointment(status=KINDS[kind], activity_minutes=minutes, **common)
