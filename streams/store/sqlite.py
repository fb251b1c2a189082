"""The embedded store: one file, no set-up."""

import json
import math
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from streams.errors import Rewound, Unavailable, WeighpointError
from streams.format import FORMAT, check_format
from streams.store.contract import NO_RECEIPT, Message, Receipt, Record, Store, Stored, Write

Row = tuple[object, ...]
_APPLICATION_ID = 0x57475054
_ROWS_AT_ONCE = 2000  # SQLite takes 32,766 parameters
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS participants (id TEXT PRIMARY KEY, version INTEGER, rest BLOB);
CREATE TABLE IF NOT EXISTS bulks (id TEXT PRIMARY KEY, bulk BLOB);
CREATE TABLE IF NOT EXISTS listings (
    name TEXT, id TEXT, rank REAL, PRIMARY KEY (name, id)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS listings_by_rank ON listings (name, rank, id);
CREATE TABLE IF NOT EXISTS marks (name TEXT PRIMARY KEY, value REAL);
CREATE TABLE IF NOT EXISTS outbox (
    queue TEXT, key TEXT, body BLOB, queued_at REAL, attempts INTEGER, due REAL,
    PRIMARY KEY (queue, key));
CREATE INDEX IF NOT EXISTS outbox_by_due ON outbox (queue, due, key);
CREATE TABLE IF NOT EXISTS records (
    name TEXT, key TEXT, value BLOB, at REAL, PRIMARY KEY (name, key));
CREATE INDEX IF NOT EXISTS records_by_time ON records (name, at, key);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class SqliteStore(Store):
    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.RLock()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)  # health data; SQLite gives its side files the same mode
            self._db = sqlite3.connect(
                path, 30, isolation_level=None, check_same_thread=False, cached_statements=32
            )
            self._set_up()
        except (OSError, sqlite3.DatabaseError) as error:
            raise WeighpointError(f"The store {path} cannot be opened: {error}") from None

    def _set_up(self) -> None:
        ((owner, tables),) = self._query(
            "SELECT application_id, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id"
        )
        if tables and owner != _APPLICATION_ID:
            raise WeighpointError(f"{self._path} is another program's database.")
        self.check_format()
        self._query("PRAGMA journal_mode = WAL")
        self._query("PRAGMA synchronous = FULL")
        self._query("PRAGMA cache_size = -32768")  # in KiB: a batch's pages must not spill
        self._query("PRAGMA wal_autocheckpoint = 16384")  # pages; every commit is still synced
        self._query("PRAGMA temp_store = MEMORY")  # each many-row statement keeps a journal
        if not tables:
            self._db.executescript(_SCHEMA)

    def check_format(self) -> None:
        check_format(self._query("PRAGMA user_version")[0][0])

    def is_intact(self) -> bool:
        return self._query("PRAGMA quick_check(1)") == [("ok",)]

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                yield self._db
            except sqlite3.OperationalError as error:
                raise Unavailable(f"The store {self._path} is unavailable: {error}") from error
            except sqlite3.DatabaseError as error:
                if type(error) is not sqlite3.DatabaseError:  # a mistake in the call, not the file
                    raise
                raise WeighpointError(f"The store {self._path} is damaged: {error}") from None

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._connection() as db, db:
            db.execute("BEGIN IMMEDIATE")
            yield db

    def _query(self, sql: str, *parameters: object) -> list[Any]:
        with self._connection() as db:
            return db.execute(sql, parameters).fetchall()

    def load(self, participant_ids: Sequence[str]) -> list[Stored | None]:
        rows = self._query(
            "SELECT wanted.key, version, ifnull(bulk, x''), rest FROM json_each(?) wanted "
            "CROSS JOIN participants ON participants.id = wanted.value "
            "LEFT JOIN bulks ON bulks.id = wanted.value",
            json.dumps(list(participant_ids)),
        )
        found = {place: Stored(version, bulk, rest) for place, version, bulk, rest in rows}
        return list(map(found.get, range(len(participant_ids))))

    def write(self, writes: Sequence[Write], receipt: Receipt = NO_RECEIPT) -> list[str]:
        with self._transaction() as db:
            if receipt.expects:
                marks = self.marks()
                if any(marks.get(name, -math.inf) < at for name, at in receipt.expects.items()):
                    raise Rewound
            if conflicts := _conflicts(db, writes):
                lost, receipt = set(conflicts), NO_RECEIPT
                writes = [write for write in writes if write.participant_id not in lost]
            _write_participants(db, writes)
            messages = [*(m for write in writes for m in write.messages), *receipt.messages]
            # A replaced message keeps its lease, so that it cannot overtake the one in flight.
            _execute(
                db,
                "INSERT INTO outbox VALUES {} ON CONFLICT DO UPDATE SET body = excluded.body",
                [(*message[:4], 0, message.queued_at) for message in messages],
            )
            _execute(db, "REPLACE INTO records VALUES {}", receipt.records)
            _execute(
                db,
                "INSERT INTO marks VALUES {} "
                "ON CONFLICT DO UPDATE SET value = max(value, excluded.value)",
                list(receipt.marks.items()),
            )
        return conflicts

    def remove(self, participant_id: str, tombstone: Record) -> bool:
        with self._transaction() as db:
            db.execute("REPLACE INTO records VALUES (?, ?, ?, ?)", tombstone)
            db.execute("DELETE FROM listings WHERE id = ?", [participant_id])
            db.execute("DELETE FROM bulks WHERE id = ?", [participant_id])
            return (
                db.execute("DELETE FROM participants WHERE id = ?", [participant_id]).rowcount > 0
            )

    def participant_ids(self) -> Iterator[str]:
        last = ""
        while page := self._query(
            "SELECT id FROM participants WHERE id > ? ORDER BY id LIMIT 1000", last
        ):
            yield from (row[0] for row in page)
            last = page[-1][0]

    def listed(
        self, name: str, *, limit: int, offset: int = 0, up_to: float = math.inf
    ) -> list[tuple[str, float]]:
        return self._query(
            "SELECT id, rank FROM listings WHERE name = ? AND rank <= ? "
            "ORDER BY rank, id LIMIT ? OFFSET ?",
            *(name, up_to, limit, offset),
        )

    def count(self, name: str, up_to: float = math.inf) -> int:
        sql = "SELECT count(*) FROM listings WHERE name = ? AND rank <= ?"
        return int(self._query(sql, name, up_to)[0][0])

    def list_names(self, prefix: str = "") -> list[str]:
        return self._names("listings", "name", prefix)

    def acquire(self, mark: str, now: float, seconds: float) -> bool:
        sql = (
            "INSERT INTO marks VALUES (?, ?) "
            "ON CONFLICT DO UPDATE SET value = excluded.value WHERE value <= ?"
        )
        with self._transaction() as db:
            return db.execute(sql, (mark, now + seconds, now)).rowcount == 1

    def marks(self) -> dict[str, float]:
        return dict(self._query("SELECT name, value FROM marks"))

    def claim(self, queue: str, now: float, lease: float, limit: int) -> list[Message]:
        with self._transaction() as db:
            rows = db.execute(
                "SELECT queue, key, body, queued_at, attempts + 1 FROM outbox "
                "WHERE queue = ? AND due <= ? ORDER BY due, key LIMIT ?",
                (queue, now, limit),
            ).fetchall()
            db.executemany(
                "UPDATE outbox SET due = ?, attempts = attempts + 1 WHERE queue = ? AND key = ?",
                [(now + lease, *row[:2]) for row in rows],
            )
        return [Message(*row) for row in rows]

    def sent(self, messages: Sequence[Message]) -> None:
        with self._transaction() as db:
            db.executemany(
                "DELETE FROM outbox WHERE queue = ? AND key = ? AND body = ?",
                [message[:3] for message in messages],
            )
            db.executemany(
                "UPDATE outbox SET due = queued_at, attempts = 0 WHERE queue = ? AND key = ?",
                [message[:2] for message in messages],
            )

    def postpone(self, messages: Sequence[Message], until: float) -> None:
        with self._transaction() as db:
            db.executemany(
                "UPDATE outbox SET due = ? WHERE queue = ? AND key = ?",
                [(until, *message[:2]) for message in messages],
            )

    def backlog(self, queue: str) -> tuple[int, float | None]:
        sql = "SELECT count(*), min(queued_at) FROM outbox WHERE queue = ?"
        ((depth, oldest),) = self._query(sql, queue)
        return depth, oldest

    def queues(self) -> list[str]:
        return self._names("outbox", "queue")

    def waiting(self, queue: str) -> Iterator[Message]:
        sql = "SELECT queue, key, body, queued_at FROM outbox WHERE queue = ?"
        return (Message(*row) for row in self._by_key(sql, queue))

    def get_many(self, table: str, keys: Sequence[str]) -> list[bytes | None]:
        rows = self._query(
            "SELECT records.value FROM json_each(?) wanted LEFT JOIN records "
            "ON records.name = ? AND records.key = wanted.value ORDER BY wanted.key",
            *(json.dumps(list(keys)), table),
        )
        return [row[0] for row in rows]

    def tables(self) -> list[str]:
        return self._names("records", "name")

    def scan(self, table: str) -> Iterator[Record]:
        return (Record(*row) for row in self._by_key("SELECT * FROM records WHERE name = ?", table))

    def records(self, table: str, *, limit: int, offset: int = 0) -> list[Record]:
        sql = "SELECT * FROM records WHERE name = ? ORDER BY at DESC, key DESC LIMIT ? OFFSET ?"
        return [Record(*row) for row in self._query(sql, table, limit, offset)]

    def delete(self, table: str, key: str) -> bool:
        sql = "DELETE FROM records WHERE name = ? AND key = ? RETURNING key"
        return bool(self._query(sql, table, key))

    def trim(self, table: str, keep: int) -> None:
        self._query(
            "DELETE FROM records WHERE rowid IN (SELECT rowid FROM records WHERE name = ? "
            "ORDER BY at DESC, key DESC LIMIT -1 OFFSET ?)",
            *(table, keep),
        )

    def compact(self) -> bool:
        with self._lock:
            self._query("PRAGMA temp_store = FILE")  # or the whole copy would be made in memory
            try:
                self._query("VACUUM")
            finally:
                self._query("PRAGMA temp_store = MEMORY")
        ((busy, _, _),) = self._query("PRAGMA wal_checkpoint(TRUNCATE)")
        return not busy

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def _names(self, table: str, column: str, prefix: str = "") -> list[str]:
        """Skips through the index from name to name, where DISTINCT would read every row."""
        rows = self._query(
            f"WITH RECURSIVE names(found) AS (SELECT min({column}) FROM {table} "
            f"WHERE {column} >= ?1 UNION ALL SELECT (SELECT min({column}) FROM {table} "
            f"WHERE {column} > found) FROM names WHERE substr(found, 1, length(?1)) = ?1) "
            "SELECT found FROM names WHERE substr(found, 1, length(?1)) = ?1",
            prefix,
        )
        return [row[0] for row in rows]

    def _by_key(self, select: str, name: str) -> Iterator[Any]:
        page = self._query(f"{select} ORDER BY key LIMIT 1000", name)
        while page:
            yield from page
            page = self._query(f"{select} AND key > ? ORDER BY key LIMIT 1000", name, page[-1][1])


def _conflicts(db: sqlite3.Connection, writes: Sequence[Write]) -> list[str]:
    ((found,),) = db.execute(
        "SELECT json_group_array(wanted.key) FROM json_each(?) wanted LEFT JOIN participants "
        "ON participants.id = wanted.key WHERE ifnull(version, 0) != wanted.value",
        [json.dumps({write.participant_id: write.version for write in writes})],
    )
    return list(json.loads(found))


def _write_participants(db: sqlite3.Connection, writes: Sequence[Write]) -> None:
    rests, bulks, unlisted, listed = (list[Row]() for _ in range(4))
    for write in writes:
        id, (bulk, rest) = write.participant_id, write.parts()
        rests.append((id, write.version + 1, rest))
        if not write.kept:
            bulks.append((id, bulk))
        for name in write.unlisted:
            unlisted.append((name, id))
        for name, rank in write.listed.items():
            listed.append((name, id, rank))
    _execute(
        db,
        "INSERT INTO participants VALUES {} "
        "ON CONFLICT DO UPDATE SET version = excluded.version, rest = excluded.rest",
        rests,
    )
    _execute(
        db, "INSERT INTO bulks VALUES {} ON CONFLICT DO UPDATE SET bulk = excluded.bulk", bulks
    )
    _execute(db, "DELETE FROM listings WHERE (name, id) IN (SELECT * FROM (VALUES {}))", unlisted)
    _execute(db, "REPLACE INTO listings VALUES {}", listed)


def _execute(db: sqlite3.Connection, sql: str, rows: Sequence[Row]) -> None:
    """Many rows a statement: `executemany` would wait for the interpreter after each of them."""
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        some = rows[first : first + _ROWS_AT_ONCE]
        values = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
        db.execute(sql.format(values), list(chain.from_iterable(some)))
