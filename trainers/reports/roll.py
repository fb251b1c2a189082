"""Whom a model learned from, as a Bloom filter that travels on its card and names nobody.

A stay is entered by its participant's id together with its first day, since two programs may both
number their people from 1. About one stranger in 200 matches by chance, so trying every id and
day finds far more strangers than members.
"""

from base64 import b64decode, b64encode
from collections.abc import Iterable
from hashlib import blake2b

import numpy as np

from streams.monitor.ragged import Bools, Ints

Stays = Iterable[tuple[str, int]]  # a participant's id, and the day on which they started
_BITS_EACH, _PROBES = 11, 8
BY_CHANCE = 0.005


def roll_of(stays: Stays) -> str:
    distinct = set(stays)
    bits = np.zeros(8 * -(-_BITS_EACH * len(distinct) // 8), bool)
    bits[_probes(distinct) % max(len(bits), 1)] = True
    return b64encode(np.packbits(bits).tobytes()).decode()


def on_roll(roll: str, stays: Stays) -> Bools:
    bits = np.unpackbits(np.frombuffer(b64decode(roll) or b"\0", np.uint8))
    return np.asarray(bits[_probes(stays) % len(bits)].all(1))


def _probes(stays: Stays) -> Ints:
    digests = (blake2b(f"{id}\n{day:.0f}".encode(), digest_size=4 * _PROBES) for id, day in stays)
    joined = b"".join(each.digest() for each in digests)
    return np.frombuffer(joined, "<u4").reshape(-1, _PROBES).astype(np.int64)
