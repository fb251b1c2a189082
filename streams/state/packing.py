"""States as the bytes that are stored: details, then entries, then the header.

So the usual change, one more entry and a new header, is one write at the end.
"""

from collections.abc import Sequence
from hashlib import blake2b
from struct import Struct
from typing import Any, NamedTuple, cast

import numpy as np
from zlib_ng.zlib_ng import crc32

from streams.events.profile import FIELDS
from streams.monitor.header import HEADER, SEAL_BYTES, Headers
from streams.monitor.history.entries import ENTRY
from streams.monitor.programs import Programs
from streams.monitor.ragged import Bools, Ints
from streams.monitor.states import Details, States

SIZE = HEADER.itemsize
ERASED = b"erased"  # takes the place of a state, so that a slow writer cannot put it back
# Raise it when a field keeps its name and type but is worked out differently.
_MEANING = 1
_CRC_BYTES = 4
_INTACT = 0x2144DF1C  # the checksum of any bytes that end in their own checksum
_details_size = Struct(f"<{cast(Any, HEADER.fields)['details_size'][1]}xI").unpack_from


class Writes(NamedTuple):
    """Each state is written only if the stored one still ends with the seal that was read."""

    states: States
    keys: list[str]
    seals: list[bytes]
    kept: Ints  # how many bytes of their entries are stored already, after these details; else -1

    def part(self, who: Ints) -> "Writes":
        places = who.tolist()
        keys, seals = ([each[i] for i in places] for each in (self.keys, self.seals))
        return Writes(self.states.take(who), keys, seals, self.kept[who])


def basis(generation: int, programs: Programs, versions: Sequence[str]) -> int:
    """All that a state depends on, other than its log. `versions` are of its scores' models."""
    layout = HEADER.descr, ENTRY.descr, Details.__struct_fields__, list(FIELDS), _MEANING
    said = repr((generation, programs, versions, layout)).encode()
    return int.from_bytes(blake2b(said, digest_size=8).digest())


def unpack(
    ids: list[str], values: Sequence[bytes], made_from: int
) -> tuple[States, list[bytes], Bools]:
    """The states, their seals, and which are sound. The others have to be rebuilt."""
    details, entries, heads, seals, crcs = [], [], [], [], []
    for value in values:  # in one pass, while each is in the processor's cache
        crcs.append(crc32(value))
        heads.append(head := value[-SIZE:].ljust(SIZE))
        seals.append(value[-SEAL_BYTES:])
        (end,) = _details_size(head)
        details.append(value[:end])
        entries.append(value[end:-SIZE])
    headers = np.frombuffer(bytearray().join(heads), HEADER)
    sound = np.equal(crcs, _INTACT) & (headers["basis"] == made_from)
    return States(ids, headers, details, entries), seals, sound


def writes(states: States, keys: list[str], read: list[bytes], made_from: int) -> Writes:
    """Seals the headers. Mostly, all that has to be written is one more entry and the header."""
    headers, details, entries = states.headers, states.details, states.entries
    headers["basis"], headers["details_size"] = made_from, list(map(len, details))
    stored = headers["stored_size"].astype(np.int64)
    kept = np.where(stored, stored - headers["details_size"], -1)
    headers["stored_crc"] = crcs = [
        crc32(own[size:], crc) if size >= 0 else crc32(own, crc32(theirs))
        for theirs, own, size, crc in zip(
            details, entries, kept.tolist(), headers["stored_crc"].tolist(), strict=True
        )
    ]
    headers["stored_size"] = headers["details_size"] + list(map(len, entries))
    headers["crc"] = list(map(crc32, _bytes_of(headers, 0, SIZE - _CRC_BYTES), crcs))
    return Writes(states, keys, read, kept)


def packed_headers(headers: Headers) -> list[bytes]:
    return _bytes_of(headers, 0, SIZE)


def seals_of(headers: Headers) -> list[bytes]:
    return _bytes_of(headers, SIZE - SEAL_BYTES, SIZE)


def _bytes_of(headers: Headers, begin: int, end: int) -> list[bytes]:
    each: list[bytes] = headers.getfield(np.dtype((np.void, end - begin)), begin).tolist()
    return each
