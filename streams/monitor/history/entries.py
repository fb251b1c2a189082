"""Every event as an entry of fixed width, so that a batch's histories are one array.

An entry has two halves. A state leaves out the second wherever it is the same as in the entry
before, which is usual. `packed` makes those bytes from entries, and `joined` reads them back.
"""

import math
import struct
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, Final, cast, get_args
from zlib import crc32

import numpy as np
from numba.extending import register_jitable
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
from streams.events.times import DAY_MS, MINUTE_MS, Clock, stamp
from streams.monitor.blobs import ADDED, BEGIN, END, LOADED, Blobs
from streams.monitor.compiled import borrowing, compiled
from streams.monitor.ragged import Ints

ENTRY: Final = np.dtype(
    [
        ("key", "<u8"),  # of its id
        ("ms", "<i8"),
        ("value", "<f8"),  # a weight in its own unit, minutes, a measurement, or a key's bytes
        # The second half.
        ("revision", "<i8"),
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
ROW: Final = np.dtype((np.void, ENTRY.itemsize))  # NumPy copies a record field by field
# In a state, `ms` is doubled, and is odd where a second half follows.
_HALF: Final = np.dtype([("before", "<i8"), ("ms", "<i8"), ("after", "<i8")])
# An entry as six words, which is the quickest way to copy it.
_WHOLE: Final = np.dtype([(word, "<i8") for word in ("key", "ms", "value", "a", "b", "c")])
Table = NDArray[Any]  # of ENTRY
Bytes = NDArray[np.uint8]

# Attendance is ordered so that, among the events of one day, the greatest wins.
KINDS: Final[tuple[Unit | Attendance, ...]] = (
    *("kg", "lb", "st", "g"),
    *("scheduled", "missed", "cancelled", "attended"),
)
# Kinds come in fours: units of weight, outcomes of a visit, signals, and the rest.
SCHEDULED, MISSED, CANCELLED, ATTENDED, ACTIVITY, MEASUREMENT = range(4, 10)
NOTE, RETRACTION, CONFIRMATION = range(12, 15)
KG_FACTOR: Final = np.array([KG_PER[unit] for unit in get_args(Unit)])
SIGNAL_DAYS: Final = 56  # how far back a model reads signals

# How it was stated: as a row of a table; other than by an import.
SHEET, DIRECT = 1, 2

_INSTANT = Clock.INSTANT
_KIND_OF = {name: kind for kind, name in enumerate(KINDS)}
_pack = struct.Struct("<8sqdqIIBBhhH").pack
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


def entries_of(
    events: Sequence[Event], own_zones: Sequence[str | None], program_zone: str
) -> Table:
    rows = []
    for event, own_zone in zip(events, own_zones, strict=True):
        when = stamp(event.time)
        kind, value = _CONTENT.get(type(event), _note)(event)
        stated = own = 0
        if when.clock is _INSTANT:
            stated = when.offset(event.timezone or program_zone)
            own = when.offset(own_zone) if own_zone else stated
        rows.append(
            _pack(
                id_key(event.event_id) if event.event_id else content_key(event),
                when.ms,
                value,
                event.revision,
                code(event.source),
                code(signal_name(cast(Signal, event))) if ACTIVITY <= kind < NOTE else 0,
                kind,
                when.clock,
                stated,
                own,
                event.sheet is not None,
            )
        )
    return np.frombuffer(bytearray().join(rows), ENTRY)


def joined(entries: Blobs) -> tuple[Table, Ints]:
    """Several people's entries end to end, and the bounds between them."""
    pieces, bounds = entries.end_to_end(), np.zeros(len(entries.marks) + 1, np.int64)
    whole = np.empty(len(pieces) // _HALF.itemsize, _WHOLE)
    _expand_each(pieces, entries.marks, whole, bounds)
    return whole[: bounds[-1]].view(ENTRY), bounds


def table_of(entries: bytes) -> Table:
    return joined(Blobs.of([entries]))[0]


def packed(table: Table) -> bytes:
    """One person's entries."""
    return packed_after(table[:0], np.zeros(2, np.int64), table, np.array([0, len(table)]))[0]


def packed_after(old: Table, old_bounds: Ints, new: Table, bounds: Ints) -> list[bytes]:
    """What each person's new entries add to the bytes of their old ones."""
    halves, ends = _contract(old.view(_HALF), old_bounds, new.view(_HALF), bounds)
    everyone = halves.tobytes()
    return [everyone[begin:end] for begin, end in pairwise((ends * _HALF.itemsize).tolist())]


@borrowing
def _expand_each(pieces: Bytes, marks: Ints, whole: Table, bounds: Ints) -> None:
    """Fills in `whole` and `bounds`."""
    to = 0
    for person, own in enumerate(marks):
        loaded, added = pieces[: own[LOADED]], pieces[own[LOADED] : own[LOADED] + own[ADDED]]
        to = _expand(loaded[own[BEGIN] : own[END]].view(_HALF), whole, to)
        to = _expand(added.view(_HALF), whole, to)
        pieces, bounds[person + 1] = pieces[len(loaded) + len(added) :], to


@borrowing
def _expand(halves: Table, whole: Table, to: int) -> int:
    """Returns where in `whole` it stopped."""
    second = _words(whole.view(_HALF)[2 * to - 1]) if to else (0, 0, 0)
    at = 0
    while at < len(halves):
        key, ms, value = _words(halves[at])
        if ms & 1:
            at += 1
            second = _words(halves[at])
        entry = whole[to]
        entry["key"], entry["ms"], entry["value"] = key, ms >> 1, value
        entry["a"], entry["b"], entry["c"] = second
        at, to = at + 1, to + 1
    return to


@compiled
def _contract(old: Table, old_bounds: Ints, new: Table, bounds: Ints) -> tuple[Table, Ints]:
    halves, ends, to = np.empty(len(new), _HALF), np.zeros(len(bounds), np.int64), 0
    for person in range(1, len(bounds)):
        first, has_old = 2 * bounds[person - 1], old_bounds[person] > old_bounds[person - 1]
        for at in range(first, 2 * bounds[person], 2):
            follows_old = at == first and has_old
            before = old[2 * old_bounds[person] - 1] if follows_old else new[at - 1]
            differs = (at == first and not has_old) or _words(before) != _words(new[at + 1])
            halves[to], halves[to + 1] = new[at], new[at + 1]
            halves[to]["ms"] = new[at]["ms"] << 1 | differs
            to += 1 + differs
        ends[person] = to
    return halves[:to], ends


@borrowing
def _words(half: Any) -> tuple[int, int, int]:
    return half["before"], half["ms"], half["after"]


def targets(table: Table) -> NDArray[np.uint64]:
    """For retractions and confirmations, the key of the event that they are about."""
    keys: NDArray[np.uint64] = table["value"].view("<u8")
    return keys


@register_jitable
def local_ms(entries: Any) -> Any:
    """The time on the person's own clock, of one entry or of a table of them."""
    return entries["ms"] + entries["offset"] * np.int64(MINUTE_MS)


def days_of(table: Table) -> Ints:
    days: Ints = local_ms(table) // DAY_MS
    return days
