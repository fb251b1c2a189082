"""The database in one file, with no set-up."""

import sqlite3
import threading
from itertools import chain
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Table, create_engine, text
from sqlalchemy.pool import QueuePool

from streams.database.connection import ENGINE_OPTIONS, Database, Rows, driver_of
from streams.errors import Collision, Unavailable, WeighpointError

APPLICATION_ID = 0x57475054
_OLDEST = (3, 37)  # before it, `group_concat` ends at a zero byte, so no state could be read
_ROWS_AT_ONCE = 256  # the rows left over need a new statement, which doubles their cost
_PRAGMAS = """
PRAGMA synchronous = FULL;
PRAGMA cache_size = -32768;  -- in KiB: a batch's pages must not spill
PRAGMA wal_autocheckpoint = 16384;  -- pages; every commit is still synced
PRAGMA temp_store = MEMORY;  -- each many-row statement keeps a journal
"""


class Sqlite(Database):
    _driver_error, _begin = sqlite3.Error, "BEGIN IMMEDIATE"

    def __init__(self, path: Path) -> None:
        if sqlite3.sqlite_version_info < _OLDEST:
            raise WeighpointError(
                f"A store in a file needs SQLite {_OLDEST[0]}.{_OLDEST[1]} or later, and this "
                f"Python has {sqlite3.sqlite_version}. Use a newer Python, or PostgreSQL."
            )
        super().__init__()
        self.path = path
        self._one_writer = threading.RLock()  # or SQLite would have threads sleep and try again
        try:
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch(mode=0o600)  # health data; SQLite gives its side files the same mode
            self._connect().close()
        except (OSError, sqlite3.DatabaseError) as error:
            raise WeighpointError(f"The store {path} cannot be opened: {error}") from None
        self.engine = create_engine(
            "sqlite://", creator=self._connect, poolclass=QueuePool, **ENGINE_OPTIONS
        )

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path, timeout=30, check_same_thread=False, cached_statements=64
        )
        connection.executescript(_PRAGMAS)
        return connection

    def pragma(self, what: str) -> Any:
        with self.connection() as connection:
            result = connection.execute(text(f"PRAGMA {what}"))
            return result.scalar() if result.returns_rows else None

    def append(self, table: Table, rows: Rows) -> None:
        with self.connection() as connection:
            _insert(connection, table, rows, "")

    def keep_others_out(self) -> None:
        """Every transaction does."""

    def compact(self) -> bool:
        with self._one_writer, self.connection() as connection:
            # The search's index only marks what is deleted, so it still holds parts of names.
            connection.exec_driver_sql("INSERT INTO trigrams (trigrams) VALUES ('rebuild')")
            connection.exec_driver_sql("PRAGMA temp_store = FILE")  # or it is all copied in memory
            try:
                connection.exec_driver_sql("VACUUM")
            finally:
                connection.exec_driver_sql("PRAGMA temp_store = MEMORY")
        return not self.pragma("wal_checkpoint(TRUNCATE)")

    def _put(self, connection: Connection, table: Table, columns: Rows, ending: str) -> None:
        _insert(connection, table, list(zip(*columns, strict=True)), ending)

    def _translate(self, error: Any) -> Exception | None:
        if isinstance(error, sqlite3.OperationalError):
            return Unavailable(f"The store {self.path} is unavailable: {error}")
        if getattr(error, "sqlite_errorname", "") == "SQLITE_CONSTRAINT_PRIMARYKEY":
            return Collision()
        if type(error) is sqlite3.DatabaseError:
            return WeighpointError(f"The store {self.path} is damaged: {error}")
        return None


def _insert(connection: Connection, table: Table, rows: Rows, ending: str) -> None:
    """Many rows a statement: `executemany` would wait for the interpreter after each of them."""
    places = f"({','.join('?' * len(table.columns))})"
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        some = rows[first : first + _ROWS_AT_ONCE]
        statement = f'INSERT INTO "{table.name}" VALUES {",".join([places] * len(some))} {ending}'
        driver_of(connection).execute(statement, tuple(chain.from_iterable(some)))
