"""Where there is no Redis, states lie in the database."""

from collections.abc import Collection, Sequence

from msgspec.structs import astuple
from sqlalchemy import ColumnElement, LargeBinary, delete, func, select

from streams.database.connection import Database
from streams.database.tables import state_bodies, states
from streams.monitor.header import STAMP_BYTES
from streams.state.packing import ERASED, Write
from streams.state.store import Store

_TAIL_BYTES = 512  # so a body is written about once in twelve weigh-ins


class Embedded(Store):
    def __init__(self, db: Database) -> None:
        self._db = db

    def load(self, keys: Sequence[str], generation: int) -> tuple[list[bytes], int]:
        parts = select(states.c.key, states.c.header, state_bodies.c.body, states.c.tail)
        query = parts.outerjoin(state_bodies, state_bodies.c.key == states.c.key)
        found = {
            key: b"".join((body or b"", tail, header))
            for key, header, body, tail in self._db.rows(query.where(self._among(keys)))
        }
        return [found.get(key, b"") for key in keys], 0  # it goes back in time with the database

    def save(self, writes: Sequence[Write], generation: int, commit: int) -> None:
        stamp = func.substr(states.c.header, -STAMP_BYTES, type_=LargeBinary)
        query = select(states.c.key, stamp).where(self._among([each.key for each in writes]))
        with self._db.writing():
            stamps, heads, bodies = dict(self._db.rows(query)), [], []
            for key, expected, header, details, entries, kept in map(astuple, writes):
                if stamps.get(key, b"") == expected:
                    cut = _cut(key, len(entries))
                    heads.append((key, header, entries[cut:]))
                    if kept < 0 or cut != _cut(key, kept):
                        bodies.append((key, details + entries[:cut]))
            self._db.put(states, heads)
            self._db.put(state_bodies, bodies)

    def erase(self, keys: Collection[str]) -> None:
        with self._db.writing():
            self._db.put(states, [(key, ERASED, b"") for key in keys])
            self._db.run(delete(state_bodies).where(self._db.among(state_bodies.c.key, keys)))

    def _among(self, keys: Collection[str]) -> ColumnElement[bool]:
        return self._db.among(states.c.key, keys)


def _cut(key: str, size: int) -> int:
    """Where the tail begins. People who started together do not all move theirs on one day."""
    return max(size - (size + int(key[:3], 16)) % _TAIL_BYTES, 0)
