"""The version of everything stored: packed states, the stores' layouts, and snapshots."""

import struct

from streams.errors import WeighpointError

FORMAT = 1
# A packed state begins with its bulk: this header, then two runs of bytes whose lengths it gives.
HEADER = struct.Struct("<BII")


def bulk_size(state: bytes) -> int:
    """The bulk seldom changes. Stores keep it apart, so that most writes can leave it alone."""
    if len(state) < HEADER.size:
        return len(state)
    _, first, second = HEADER.unpack_from(state)
    return int(HEADER.size + first + second)


def check_format(found: int) -> None:
    if found > FORMAT:
        raise WeighpointError(
            f"The stored data has format {found}, and this version reads up to {FORMAT}. "
            "Upgrade Weighpoint."
        )
