"""Reads a participant's packed state of format 1, as the one row that begins their log.

The state is a bulk (a header, older entries, older ids), msgpack, and a checksum of the bulk.
"""

import math
import struct
from datetime import date
from typing import Any
from zlib import crc32

import msgspec
from msgspec.structs import replace

from streams.events.schema import Appointment, Event, WeighIn
from streams.events.sheets import as_sheet
from streams.events.times import Clock, Stamp
from streams.monitor.actions import Action
from streams.monitor.alerts import Alert
from streams.monitor.history.log import Row

_HEADER, _ENTRY, _SEAL = struct.Struct("<BII"), struct.Struct("<8sqdHBBhH"), struct.Struct("<I")
_KINDS: tuple[Any, ...] = ("kg", "lb", "st", "g", "scheduled", "missed", "cancelled", "attended")
_SHEET = 8


def row_of(id: str, state: bytes) -> Row:
    """Raises if the state is damaged."""
    _, entry_bytes, name_bytes = _HEADER.unpack_from(state)
    names_at = _HEADER.size + entry_bytes
    rest_at = names_at + name_bytes
    if not state.endswith(_SEAL.pack(crc32(state[:rest_at]))):
        raise ValueError("the checksum differs")
    history, _, _, alerts, _, actions = msgspec.msgpack.decode(state[rest_at : -_SEAL.size])[:6]
    recent_entries, recent_names, origins, notes, void_notes = history[3:8]

    lines = (state[names_at:rest_at] + recent_names).splitlines()
    names = {index: named for index, *named in map(msgspec.json.decode, lines)}
    events = msgspec.convert([*notes, *void_notes], list[Event])
    entries = _ENTRY.iter_unpack(state[_HEADER.size : names_at] + recent_entries)
    for index, (key, ms, value, origin, kind, clock, offset, flags) in enumerate(entries):
        event_id, revision = names.get(index, (key.hex(), 0))
        common = {
            "time": Stamp(ms, Clock(clock)).text(offset),
            "event_id": event_id,
            "revision": revision,
            "source": origins[origin][0],
            "timezone": origins[origin][1],
            "sheet": () if flags & _SHEET else None,
        }
        if kind < 4:
            events.append(WeighIn(participant_id=id, weight=value, unit=_KINDS[kind], **common))
        else:
            common["activity_minutes"] = None if math.isnan(value) else value
            events.append(Appointment(participant_id=id, status=_KINDS[kind], **common))

    # Its corrections are stored retractions, so its rows must not correct each other again.
    rows = iter(as_sheet([event for event in events if event.sheet is not None]))
    events = [replace(e if e.sheet is None else next(rows), participant_id=id) for e in events]
    done = [msgspec.convert(action | {"type": "action"}, Action) for action in actions]
    return Row(0, [*events, *map(_alert, alerts), *done], by="upgrade")


def _alert(fields: list[Any]) -> Alert:
    id, kind, onset, opened_on, reason, resolved_on = fields
    days = date.fromisoformat(onset), date.fromisoformat(opened_on)
    return Alert(id, kind, *days, {"said": reason}, resolved_on and date.fromisoformat(resolved_on))
