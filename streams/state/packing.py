"""States as the bytes that are stored: a header, then details, then entries."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from zlib_ng.zlib_ng import crc32

from streams.events.profile import FIELDS
from streams.monitor.header import HEADER, STAMP_BYTES
from streams.monitor.history.entries import ENTRY
from streams.monitor.ragged import Bools
from streams.monitor.rules import Rules
from streams.monitor.states import Details, States

SIZE = HEADER.itemsize
ERASED = b"erased"  # takes the place of a state, so that a slow writer cannot put it back
# Raise it when a field keeps its name and type but is worked out differently.
_MEANING = 1
_CRC_BYTES = 4


class Write(NamedTuple):
    """It happens only if the stored state still begins with the stamp that was read."""

    key: str
    stamp: bytes
    header: bytes
    details: bytes
    entries: bytes
    kept: int  # how many bytes of `entries` are stored already, after these details; else -1


def basis(generation: int, rules: Rules) -> int:
    """All that a state depends on, other than its log."""
    layout = HEADER.descr, ENTRY.descr, Details.__struct_fields__, list(FIELDS), _MEANING
    said = repr((generation, rules, layout)).encode()
    return int.from_bytes(blake2b(said, digest_size=8).digest())


def unpack(ids: list[str], values: Sequence[bytes], made_from: int) -> tuple[States, Bools]:
    """The states, and which are sound. The others have to be rebuilt before they are used."""
    heads = [value[:SIZE].ljust(SIZE) for value in values]
    headers = np.frombuffer(bytearray().join(heads), HEADER)
    ends = (headers["details_size"] + np.int64(SIZE)).tolist()
    details = [value[SIZE:end] for value, end in zip(values, ends, strict=True)]
    entries = [value[end:] for value, end in zip(values, ends, strict=True)]
    sound = (headers["basis"] == made_from) & (
        headers["crc"] == _checksums(heads, details, entries)
    )
    return States(ids, headers, details, entries), sound


def seal(states: States, made_from: int) -> list[bytes]:
    """Stamps the headers, and returns them packed."""
    headers = states.headers
    headers["basis"], headers["details_size"] = made_from, list(map(len, states.details))
    rows = headers.view((np.void, SIZE))
    headers["crc"] = _checksums(rows.tolist(), states.details, states.entries)
    packed: list[bytes] = rows.tolist()
    return packed


def stamps(values: Sequence[bytes]) -> list[bytes]:
    return [value[:STAMP_BYTES] for value in values]


def _checksums(heads: list[bytes], details: list[bytes], entries: list[bytes]) -> list[int]:
    of_heads = map(crc32, [head[_CRC_BYTES:] for head in heads])
    return list(map(crc32, entries, map(crc32, details, of_heads)))
