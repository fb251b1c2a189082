"""States as the bytes that are stored: details, then entries, then the header.

So the usual change, one more entry and a new header, is one write at the end.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from operator import add

import numpy as np
from numpy.typing import NDArray
from zlib_ng.zlib_ng import crc32

from streams.events.profile import FIELDS
from streams.monitor.blobs import Blobs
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
_SEAL = np.dtype((np.void, SEAL_BYTES))

Seals = NDArray[np.void]  # the last bytes of stored states, after zeros where there are too few


@dataclass
class Patches:
    """What turns stored states into the next. Each fits only a state with the seal it read."""

    keys: list[str]
    seals: Seals
    kept: Ints  # how many bytes of each stay as they are
    endings: list[bytes]  # what follows those

    def fits(self, place: int, value: bytes) -> bool:
        return bool(_last(value, SEAL_BYTES) == self.seals[place].tobytes())

    def apply(self, keys: list[str], values: list[bytes]) -> None:
        """To those of the stored `values` that they fit."""
        if shared := set(self.keys).intersection(keys):
            places = {key: i for i, key in enumerate(self.keys) if key in shared}
            for at, key in enumerate(keys):
                if key in shared and self.fits(i := places[key], values[at]):
                    values[at] = values[at][: self.kept[i]] + self.endings[i]


def basis(generation: int, programs: Programs, versions: Sequence[str]) -> int:
    """All that a state depends on, other than its log. `versions` are of its scores' models."""
    layout = HEADER.descr, ENTRY.descr, Details.__struct_fields__, list(FIELDS), _MEANING
    said = repr((generation, programs, versions, layout)).encode()
    return int.from_bytes(blake2b(said, digest_size=8).digest())


def unpack(ids: list[str], values: Sequence[bytes], made_from: int) -> tuple[States, Seals, Bools]:
    """The states, their seals, and which are sound. The others have to be rebuilt."""
    crcs, heads = [], []
    for value in values:  # in one pass, while each is in the processor's cache
        crcs.append(crc32(value))
        heads.append(_last(value, SIZE))
    headers = np.frombuffer(bytearray().join(heads), HEADER)
    sound = np.equal(crcs, _INTACT) & (headers["basis"] == made_from)
    middle, end = headers["details_size"] * sound, headers["stored_size"] * sound
    details, entries = Blobs.within(values, 0, middle), Blobs.within(values, middle, end)
    return States(ids, headers, details, entries), seals_of(headers), sound


def patches(states: States, keys: list[str], read: Seals, made_from: int) -> Patches:
    """Seals the headers. Mostly, all that has to be written is one more entry and the header."""
    headers, details, entries = states.headers, states.details, states.entries
    headers["basis"], headers["details_size"] = made_from, details.sizes
    kept, tails = headers["stored_size"].astype(np.int64), entries.added
    for person in np.flatnonzero(kept != headers["details_size"] + entries.loaded_sizes).tolist():
        tails[person] = (details[person] + entries[person])[kept[person] :]
    so_far = np.where(kept, headers["stored_crc"], 0).tolist()
    headers["stored_crc"] = crcs = list(map(crc32, tails, so_far))
    headers["stored_size"] = headers["details_size"] + entries.sizes
    headers["crc"] = list(map(crc32, _bytes_of(headers, 0, SIZE - _CRC_BYTES), crcs))
    return Patches(keys, read, kept, list(map(add, tails, _bytes_of(headers, 0, SIZE))))


def _last(value: bytes, size: int) -> bytes:
    return value[-size:].rjust(size, b"\0")


def seals_of(headers: Headers) -> Seals:
    return headers.getfield(_SEAL, SIZE - SEAL_BYTES).copy()


def _bytes_of(headers: Headers, begin: int, end: int) -> list[bytes]:
    each: list[bytes] = headers.getfield(np.dtype((np.void, end - begin)), begin).tolist()
    return each
