"""Where there is no Redis, states lie in the database."""

from collections.abc import Collection, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Select, String, cast, delete, func, select

from streams.database.connection import Database
from streams.database.many import among, end_to_end
from streams.database.tables import state_bodies
from streams.database.tables import states as state_heads
from streams.monitor.header import SEAL_BYTES
from streams.monitor.ragged import Ints
from streams.monitor.states import States
from streams.state.packing import ERASED, SIZE, Patches
from streams.state.store import Save, Store

_TAIL_BYTES = 512  # so a body is written about once in twenty weigh-ins


def _in_one_row(size: ColumnElement[int], value: ColumnElement[Any]) -> "Select[Any, Any]":
    """Every key with its size, and all the values end to end.

    It is one row because SQLite's driver waits its turn for the interpreter after each.
    """
    sizes = end_to_end(state_heads.c.key + " " + cast(size, String) + " ")
    return select(cast(sizes, String), end_to_end(value)).where(among(state_heads.c.key))


_key, _header, _tail, _ = state_heads.c
_body, _size = func.coalesce(state_bodies.c.body, b""), func.length
_WHOLE = _in_one_row(
    _size(_body) + _size(_tail) + _size(_header), _body.concat(_tail).concat(_header)
).outerjoin_from(state_heads, state_bodies, state_bodies.c.key == _key)
_HEADERS = _in_one_row(_size(_header), _header)
# The stored header has the seal that was read, or is too damaged to have one. The mark of an
# erasure has none either, but it replaces nothing.
_HAS_NOT_MOVED = f"""
    substr(states.header, length(states.header) - {SEAL_BYTES - 1}) = excluded.replaces
    OR length(states.header) < {SEAL_BYTES} AND length(states.replaces) > 0"""


class Embedded(Store):
    def __init__(self, db: Database) -> None:
        self._db = db

    def load(self, keys: Sequence[str], generation: int) -> tuple[list[bytes], int]:
        found = self._by_key(_WHOLE, keys)
        return [found.get(key, b"") for key in keys], 0  # it goes back in time with the database

    def saving(self, states: States, patches: Patches, generation: int) -> Save:
        keys, sizes = patches.keys, states.entries.sizes
        kept = patches.kept - states.headers["details_size"]
        staggers = np.array([int(key[:3], 16) for key in keys], np.int64)
        cuts = _cuts(sizes, staggers)
        has_new_body = ((kept < 0) | (cuts != _cuts(kept, staggers))).tolist()
        headers, seals = [ending[-SIZE:] for ending in patches.endings], patches.seals.tolist()
        heads, bodies = [], []
        for person, (entries, cut) in enumerate(zip(states.entries, cuts.tolist(), strict=True)):
            heads.append((keys[person], headers[person], entries[cut:], seals[person]))
            if has_new_body[person]:
                bodies.append((keys[person], states.details[person] + entries[:cut]))

        def save(commit: int) -> None:
            with self._db.writing():
                self._db.put(state_heads, heads, only_if=_HAS_NOT_MOVED)
                # A body goes in only under the header that it belongs to.
                stored = self._by_key(_HEADERS, [key for key, _ in bodies]) if bodies else {}
                ours = dict(zip(keys, headers, strict=True))
                fitting = [(key, body) for key, body in bodies if stored[key] == ours[key]]
                self._db.put(state_bodies, fitting)

        return save

    def erase(self, keys: Collection[str]) -> None:
        with self._db.writing():
            self._db.put(state_heads, [(key, ERASED, b"", b"") for key in keys])
            self._db.run(delete(state_bodies).where(among(state_bodies.c.key)), these=list(keys))

    def _by_key(self, query: "Select[Any, Any]", keys: Sequence[str]) -> dict[str, bytes]:
        ((listed, joined),) = self._db.routine(query, these=keys)
        words = (listed or "").split()
        places = pairwise(accumulate(map(int, words[1::2]), initial=0))
        return {key: joined[a:b] for key, (a, b) in zip(words[::2], places, strict=True)}


def _cuts(sizes: Ints, staggers: Ints) -> Ints:
    """Where each tail begins. People who started together do not all move theirs on one day."""
    return np.maximum(sizes - (sizes + staggers) % _TAIL_BYTES, 0)
