"""States as the bytes that are stored: details, then entries, then the header.

So the usual change, one more entry and a new header, is one write at the end.
"""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np
from msgspec import Struct
from zlib_ng.zlib_ng import crc32

from streams.events.profile import FIELDS
from streams.monitor.header import HEADER, STAMP_BYTES
from streams.monitor.history.entries import ENTRY
from streams.monitor.programs import Programs
from streams.monitor.ragged import Bools
from streams.monitor.states import Details, States

SIZE = HEADER.itemsize
ERASED = b"erased"  # takes the place of a state, so that a slow writer cannot put it back
# Raise it when a field keeps its name and type but is worked out differently.
_MEANING = 1
_CRC_BYTES = 4
_INTACT = 0x2144DF1C  # the checksum of any bytes that end in their own checksum


class Write(Struct, gc=False):
    """It happens only if the stored state still ends with the stamp that was read."""

    key: str
    stamp: bytes
    header: bytes
    details: bytes
    entries: bytes
    kept: int  # how many bytes of `entries` are stored already, after these details; else -1


def basis(generation: int, programs: Programs, versions: Sequence[str]) -> int:
    """All that a state depends on, other than its log. `versions` are of its scores' models."""
    layout = HEADER.descr, ENTRY.descr, Details.__struct_fields__, list(FIELDS), _MEANING
    said = repr((generation, programs, versions, layout)).encode()
    return int.from_bytes(blake2b(said, digest_size=8).digest())


def unpack(ids: list[str], values: Sequence[bytes], made_from: int) -> tuple[States, Bools]:
    """The states, and which are sound. The others have to be rebuilt before they are used."""
    heads = [value[-SIZE:].ljust(SIZE) for value in values]
    headers = np.frombuffer(bytearray().join(heads), HEADER)
    ends = headers["details_size"].tolist()
    details = [value[:end] for value, end in zip(values, ends, strict=True)]
    entries = [value[end:-SIZE] for value, end in zip(values, ends, strict=True)]
    intact = np.fromiter(map(crc32, values), np.uint32, len(values)) == _INTACT
    return States(ids, headers, details, entries), intact & (headers["basis"] == made_from)


def writes(states: States, keys: list[str], read: list[bytes], made_from: int) -> list[Write]:
    """Stamps the headers. Mostly, all that has to be written is one more entry and the header."""
    headers, details, entries = states.headers, states.details, states.entries
    sizes = np.array([list(map(len, details)), list(map(len, entries))], np.int64)
    kept = np.where(headers["stored_size"], headers["stored_size"] - sizes[0], -1).tolist()
    headers["stored_crc"] = crcs = [
        crc32(own[size:], crc) if size >= 0 else crc32(own, crc32(theirs))
        for theirs, own, size, crc in zip(
            details, entries, kept, headers["stored_crc"].tolist(), strict=True
        )
    ]
    headers["basis"], headers["details_size"], headers["stored_size"] = (
        made_from,
        sizes[0],
        sizes.sum(0),
    )
    rows = headers.view([("checked", np.void, SIZE - _CRC_BYTES), ("crc", np.void, _CRC_BYTES)])
    headers["crc"] = list(map(crc32, rows["checked"].tolist(), crcs))
    return list(
        map(Write, keys, read, headers.view((np.void, SIZE)).tolist(), details, entries, kept)
    )


def stamps(values: Sequence[bytes]) -> list[bytes]:
    return [value[-STAMP_BYTES:] for value in values]
