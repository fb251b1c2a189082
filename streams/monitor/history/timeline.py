"""A participant's notes in order of time, and the zone that they give."""

from typing import NamedTuple

import numpy as np

from streams.events.schema import Enrolled, Exited, Medication, Note, Paused, Resumed
from streams.events.times import DAY_MS, MINUTE_MS, Clock, Stamp
from streams.monitor.header import UNKNOWN
from streams.monitor.history.entries import NOTE, code, table_of
from streams.monitor.history.verdicts import records_of
from streams.monitor.states import States

# Without a time of day, things begin in the morning and end at night.
_SAME_DAY_ORDER = {Enrolled: 0, Paused: 1, Medication: 2, Resumed: DAY_MS - 2, Exited: DAY_MS - 1}


class Milestone(NamedTuple):
    day: int
    note: Note


def timeline(states: States, person: int, offset: str = "offset") -> list[Milestone]:
    """The notes that are in force."""
    table, _, void, _ = records_of(states, [person])
    is_note = table["kind"] == NOTE
    columns = table[is_note][["ms", offset, "clock", "value"]].tolist()
    timed = []
    for note, gone, (ms, minutes, clock, content) in zip(
        states.details_of(person).notes, void[is_note].tolist(), columns, strict=True
    ):
        if not gone:
            stops = isinstance(note, Medication) and note.status == "stopped"
            rank = _SAME_DAY_ORDER[type(note)] + stops
            local = ms + minutes * MINUTE_MS + rank * (clock == Clock.DATE)
            # The id and the content only break ties, the same way however the events came.
            timed.append(((local, rank, note.event_id, np.float64(content).tobytes()), note))
    timed.sort(key=lambda each: each[0])
    return [Milestone(order[0] // DAY_MS, note) for order, note in timed]


def follow_zone(states: States, person: int, program_zone: str) -> None:
    """Puts their entries on the right calendar, after an enrolment may have changed it."""
    notes = (each.note for each in reversed(timeline(states, person, "stated_offset")))
    own = next((n.timezone for n in notes if isinstance(n, Enrolled) and n.timezone), None)
    header, zone = states.headers[person], (own or program_zone).encode()
    if (header["zone"], header["own_zone"]) == (zone, own is not None):
        return
    header["zone"], header["own_zone"] = zone, own is not None
    header["zone_code"], header["rostered"] = code(own or program_zone), UNKNOWN
    table = table_of(states.entries[person])
    table["offset"] = table["stated_offset"]
    if own:
        table["offset"] = [Stamp(*each).offset(own) for each in table[["ms", "clock"]].tolist()]
    states.set_entries(person, table)
