"""How a history is held: as the bytes that are stored, so that an event need not unpack it."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import msgspec
import numpy as np
from msgspec import Raw, Struct
from zlib_ng.zlib_ng import crc32

from streams.events.schema import Note
from streams.format import FORMAT, HEADER
from streams.monitor.entries import ENTRY, SIZE
from streams.monitor.timeline import Milestone, milestones

_RECENT_BYTES = 512
_SHORT, _LONG = 300 * SIZE, 4_000 * SIZE
_NO_NOTES = Raw(msgspec.msgpack.encode([]))
_notes = msgspec.msgpack.Decoder(list[Note])


class PackedHistory(Struct, array_like=True, dict=True):
    """The older entries and names lie in the bulk, which changes only once in many events."""

    participant_id: str
    zone: str  # whose calendar the entries are on: the participant's, else the program's
    own_zone: bool = False
    recent_entries: bytes = b""
    recent_names: bytes = b""
    origins: list[tuple[str | None, str | None]] = []
    packed_notes: Raw = _NO_NOTES
    void_notes: list[Note] = []
    marked: set[bytes] = set()  # keys that notes have or name; an entry with one needs settling
    # A stored state may end here. The rest follows from the above; see `rejoin`.
    timeline: list[Milestone] = []
    notes_crc: int = crc32(_NO_NOTES)  # of those that the timeline was made from
    older: int = 0  # how many bytes of the bulk are entries
    bulk: bytes = HEADER.pack(FORMAT, 0, 0)

    @property
    def size(self) -> int:
        """Of the entries, in bytes."""
        return self.older + len(self.recent_entries)

    @property
    def entries(self) -> bytes:
        """In order of arrival."""
        return self.bulk[HEADER.size : HEADER.size + self.older] + self.recent_entries

    @entries.setter
    def entries(self, entries: bytes) -> None:
        self._divide(entries, self.names)

    @property
    def names(self) -> bytes:
        """A JSON line [entry, id, revision] for each id that was not derived."""
        return self.bulk[HEADER.size + self.older :] + self.recent_names

    @property
    def notes(self) -> Sequence[Note]:
        """Those in force, in order of time."""
        return _notes.decode(self.packed_notes)

    @notes.setter
    def notes(self, notes: Sequence[Note]) -> None:
        self.packed_notes = Raw(msgspec.msgpack.encode(notes))
        self.timeline, self.notes_crc = milestones(notes, self.zone_for), crc32(self.packed_notes)

    def zone_for(self, stand_in: str | None) -> str:
        return self.zone if self.own_zone else stand_in or self.zone

    def append(self, entry: bytes, name: bytes) -> None:
        self.recent_entries += entry
        self.recent_names += name
        if len(self.recent_entries) >= _RECENT_BYTES or len(self.recent_names) >= _RECENT_BYTES:
            self._divide(self.entries, self.names)
        if self.older > _LONG:
            self._index.update((entry[:8], entry[8:16]))

    def may_hold(self, key: bytes) -> bool:
        if self.older <= _SHORT:
            return key in self.recent_entries or key in self.bulk
        if self.older > _LONG:
            return key in self._index
        # At this length, a search through every byte is the slower.
        older = np.frombuffer(self.bulk, ENTRY, self.older // SIZE, HEADER.size)
        return key in self.recent_entries or int.from_bytes(key, "little") in older["key"]

    def find(self, field: bytes, at: int) -> Iterator[int]:
        """The entries that have these bytes at that place."""
        if self.older > _LONG and field[:8] not in self._index:
            return
        entries, position = self.entries, -1
        while (position := entries.find(field, position + 1)) >= 0:
            if position % SIZE == at:
                yield position // SIZE

    def rejoin(self, bulk: bytes, older: int) -> None:
        """Takes back the bulk, which is stored apart. Raises if the notes are damaged."""
        self.bulk, self.older = bulk, older
        if self.notes_crc != crc32(self.packed_notes):
            self.notes = _notes.decode(self.packed_notes)  # and so makes their timeline
        if older % SIZE:  # a key that lay across the divide would not be found
            self._divide(self.entries, self.names)

    @cached_property
    def _index(self) -> set[bytes]:
        """Every entry's key and time, or loading a very long history would take quadratic time."""
        return set(np.frombuffer(self.entries, "V8").reshape(-1, SIZE // 8)[:, :2].ravel().tolist())

    def _divide(self, entries: bytes, names: bytes) -> None:
        # People who started together should not all rewrite their bulk on one day.
        stagger = SIZE * crc32(self.participant_id.encode())
        self.older, old_names = _older(entries, stagger), _older(names, stagger)
        self.bulk = b"".join(
            (HEADER.pack(FORMAT, self.older, old_names), entries[: self.older], names[:old_names])
        )
        self.recent_entries, self.recent_names = entries[self.older :], names[old_names:]


def _older(growing: bytes, stagger: int) -> int:
    size = len(growing)
    return size - (size + stagger) % _RECENT_BYTES if size >= _RECENT_BYTES else 0


def joined_entries(histories: Sequence[PackedHistory]) -> bytes:
    """Everyone's entries end to end, copied once."""
    parts, start = list[bytes | memoryview](), HEADER.size
    for history in histories:
        parts += memoryview(history.bulk)[start : start + history.older], history.recent_entries
    return b"".join(parts)
