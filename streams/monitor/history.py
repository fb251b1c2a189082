"""One participant's events as a set: order and repetition change nothing."""

from collections import Counter
from collections.abc import Iterator
from enum import StrEnum

import msgspec
import numpy as np
from msgspec.structs import replace

from streams.events.identity import content_key, event_id, event_key, id_key
from streams.events.schema import (
    CLINIC,
    SIMULATED,
    Entry,
    Event,
    Note,
    Retracted,
    WeighIn,
)
from streams.events.sheets import superseded
from streams.events.times import Clock, Stamp, stamp
from streams.monitor import entries
from streams.monitor.entries import ENTRY, IDENTITY, SHEET, SIZE, STAFF
from streams.monitor.packed import PackedHistory
from streams.monitor.settling import settle

MAX_ENTRIES = 50_000
MAX_NOTES = 5_000
OVERFLOW_REASON = (
    f"the participant is at the limit of {MAX_ENTRIES:,} weigh-ins and appointments, "
    f"or of {MAX_NOTES:,} other events"
)
_encode = msgspec.json.Encoder().encode
_names = msgspec.json.Decoder(tuple[int, str, int])


class Outcome(StrEnum):
    ADDED = "added"
    DUPLICATE = "duplicate"
    CORRECTED = "corrected"  # it replaces an earlier revision, or an earlier sheet's cell
    CONFLICT = "conflict"  # its id and revision are taken by other content; both are kept
    OVERFLOW = "overflow"  # the history is at its limit, and the event is not kept
    ERASED = "erased"  # the participant was erased, and the event is not kept
    FAILED = "failed"  # the monitor fails on this event, so it is set aside


class History(PackedHistory):
    def add(self, event: Event, replaced: list[Event] | None = None) -> Outcome:
        """What the event corrects is appended to `replaced`."""
        key = event_key(event)
        if isinstance(event, Entry):
            if self.size >= MAX_ENTRIES * SIZE:
                return Outcome.DUPLICATE if self.may_hold(key) else Outcome.OVERFLOW
            if self.may_hold(key):
                if self._has_exactly(event, key):
                    return Outcome.DUPLICATE
            elif key not in self.marked and (event.sheet is None or not self._may_correct(event)):
                self._append(event, key)
                return Outcome.ADDED
        return self._add_carefully(event, key, [] if replaced is None else replaced)

    def events(self) -> list[Event]:
        """Every event, void ones too, with its id, in one order however they came."""
        events = [*self.entry_events(), *self.notes, *self.void_notes]
        return sorted(events, key=self._order)

    def entry_events(self) -> list[Entry]:
        """In the order of `entries`."""
        return self._unpack(range(self.size // SIZE))

    def is_retracted(self, event: Event) -> bool:
        key = event_key(event)
        return key in self.marked and any(
            isinstance(note, Retracted) and id_key(note.target_id) == key for note in self.notes
        )

    def conflicts(self) -> list[str]:
        """Ids that stand for more than one event at the same revision."""
        seen = Counter((event_id(event), event.revision) for event in self.events())
        return sorted({name for (name, _), count in seen.items() if count > 1})

    @property
    def simulated(self) -> bool:
        return any(source == SIMULATED for source, _ in self.origins) or any(
            note.source == SIMULATED for note in self.notes
        )

    def follow_zone(self, program_zone: str) -> None:
        """Puts entries on the right calendar after an enrolment or the program changed it."""
        own = None
        for milestone in self.timeline:
            own = milestone.timezone or own
        if self.zone == (own or program_zone) and self.own_zone == (own is not None):
            return
        self.zone, self.own_zone = own or program_zone, bool(own)
        table = np.frombuffer(self.entries, ENTRY).copy()
        table["offset"] = [
            Stamp(ms, Clock(clock)).offset(self.zone_for(self.origins[origin][1]))
            for ms, clock, origin in table[["ms", "clock", "origin"]].tolist()
        ]
        self.entries = table.tobytes()
        self.notes = sorted(self.notes, key=self._order)

    def _has_exactly(self, event: Entry, key: bytes) -> bool:
        """The usual repeat, known without unpacking anything."""
        packed = self._pack(event, key)
        if not (event.event_id or event.revision):
            return not self.names and packed in self.entries
        return any(_name_line(index, event) in self.names for index in self.find(packed, at=0))

    def _may_correct(self, event: Entry) -> bool:
        weighed = isinstance(event, WeighIn)
        return any(entries.is_weight(self.entries, i) == weighed for i in self._at_time_of(event))

    def _at_time_of(self, event: Event) -> Iterator[int]:
        return self.find(stamp(event.time).ms.to_bytes(8, "little", signed=True), at=8)

    def _add_carefully(self, event: Event, key: bytes, replaced: list[Event]) -> Outcome:
        """For anything that may repeat, revise, correct or void another event."""
        namesakes = self._with_key(key)
        peers = [other for other in namesakes if other.revision == event.revision]
        if peers and content_key(event) in map(content_key, peers):
            if event.sheet is not None:
                self._mark_as_sheet_row(event, key)
            return Outcome.DUPLICATE
        stale = self._stale_rows(event)
        needs_note = stale or not isinstance(event, Entry)
        if needs_note and len(self.notes) + len(self.void_notes) >= MAX_NOTES:
            return Outcome.OVERFLOW
        notes: list[Note] = []
        if isinstance(event, Entry):
            self._append(event, key)
        else:
            notes.append(event)
        for old in stale:
            who, target = self.participant_id, event_id(old)
            notes.append(Retracted(participant_id=who, time=event.time, target_id=target))
        if namesakes or notes or key in self.marked:
            self._settle(notes)
        if peers:
            return Outcome.CONFLICT
        revised = namesakes and all(other.revision < event.revision for other in namesakes)
        replaced += stale or sorted(namesakes, key=lambda other: other.revision)[-1:]
        return Outcome.CORRECTED if stale or revised else Outcome.ADDED

    def _append(self, event: Entry, key: bytes) -> None:
        name, given = b"", event.event_id
        if event.revision or (given and given != _derived(event, key)):
            name = _name_line(self.size // SIZE, event)
        self.append(self._pack(event, key), name)

    def _pack(self, event: Entry, key: bytes) -> bytes:
        origin = (event.source, event.timezone)
        if origin not in self.origins:
            self.origins.append(origin)
        flags = STAFF * (event.source == CLINIC) | SHEET * (event.sheet is not None)
        zone = self.zone_for(event.timezone)
        return entries.pack(event, key, self.origins.index(origin), zone, flags)

    def _mark_as_sheet_row(self, event: Event, key: bytes) -> None:
        if isinstance(event, Entry):
            for index in self.find(self._pack(event, key)[:IDENTITY], at=0):
                if not self.entries[index * SIZE + SIZE - 2] & SHEET:
                    table = np.frombuffer(self.entries, ENTRY).copy()
                    table["flags"][index] |= SHEET
                    self.entries = table.tobytes()
            return

        def marked(note: Note) -> Note:
            same = event_key(note) == key and content_key(note) == content_key(event)
            return replace(note, sheet=()) if same else note

        self.notes = list(map(marked, self.notes))
        self.void_notes = list(map(marked, self.void_notes))

    def _stale_rows(self, event: Event) -> list[Event]:
        """What earlier sheets had in this row's slot, and this sheet no longer has."""
        if event.sheet is None:
            return []
        notes = self.notes
        retracted = {note.target_id for note in notes if isinstance(note, Retracted)}
        earlier = (*self._unpack(list(self._at_time_of(event))), *notes)
        return superseded(event, [old for old in earlier if old.event_id not in retracted])

    def _with_key(self, key: bytes) -> list[Event]:
        notes = [*self.notes, *self.void_notes] if key in self.marked else []
        return [
            *self._unpack(list(self.find(key, at=0))),
            *(note for note in notes if event_key(note) == key),
        ]

    def _unpack(self, indices: range | list[int]) -> list[Entry]:
        if not indices:
            return []
        names = {index: named for index, *named in _names.decode_lines(self.names)}
        events, packed = [], self.entries
        for index in indices:
            event = entries.unpack(packed, index, self.participant_id, self.origins)
            if index in names:
                event = replace(event, event_id=names[index][0], revision=names[index][1])
            events.append(event)
        return events

    def _settle(self, new: list[Note]) -> None:
        names = _names.decode_lines(self.names)
        settled = settle([*self.notes, *map(_as_kept, new), *self.void_notes], self.entries, names)
        self.notes = sorted(settled.notes, key=self._order)
        self.void_notes, self.marked = settled.void_notes, settled.marked
        self.entries = settled.entries

    def _order(self, event: Event) -> tuple[int, str, int, bytes]:
        local = stamp(event.time).local_ms(self.zone_for(event.timezone))
        return local, event.event_id or "", event.revision, content_key(event)


def _name_line(index: int, event: Entry) -> bytes:
    return _encode((index, event_id(event), event.revision)) + b"\n"


def _as_kept(note: Note) -> Note:
    sheet = None if note.sheet is None else ()
    return replace(note, event_id=event_id(note), time=stamp(note.time).text(), sheet=sheet)


def _derived(event: Event, key: bytes) -> str | None:
    """The derived id, but only worked out where the given id could be it."""
    return content_key(event).hex() if event.event_id == key.hex() else None
