"""Reads a store or a snapshot of format 1 as the parts of an export.

Each held packed states, records in named tables, messages in queues, and named numbers (marks).
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import msgspec
from sqlalchemy import text

from streams.database import installation, offsets, tables
from streams.database.connection import Database
from streams.database.export import Part, Person, Record
from streams.database.migrations.format_1_state import row_of
from streams.database.refusals import SetAside
from streams.events.messages import named_in

TABLES = ("participants", "bulks", "listings", "marks", "outbox", "records")  # in SQLite

_VERSION_BYTES = 8  # in Redis, they come before the rest of a state
_PLACE = re.compile(r"participant (.+) at \d{4}-.*")  # where an import put a refused event
_PAGE = 500


def from_sqlite(db: Database) -> Iterator[Part]:
    def every(query: str) -> Iterator[Any]:
        last = 0
        while page := db.rows(text(f"{query} t.rowid > {last} ORDER BY t.rowid LIMIT {_PAGE}")):
            yield from (row[1:] for row in page)
            last = page[-1][0]

    records = "SELECT rowid, name, key, value, at FROM old_records t WHERE"
    for record in every(f"{records} name = 'erased' AND"):
        yield from _record(*record)
    people = "SELECT t.rowid, id, bulk, rest FROM old_participants t LEFT JOIN old_bulks USING (id)"
    for id, bulk, rest in every(f"{people} WHERE"):
        yield _person(id, (bulk or b"") + rest)
    for record in every(f"{records} name != 'erased' AND"):
        yield from _record(*record)
    for message in every("SELECT rowid, queue, key, body, queued_at FROM old_outbox t WHERE"):
        yield _message(*message)


def marks_in_sqlite(db: Database) -> dict[str, float]:
    return dict(db.rows(text("SELECT name, value FROM old_marks")))


def from_snapshot(lines: Iterable[bytes]) -> Iterator[Part]:
    for line in map(msgspec.json.decode, lines):
        if "state" in line:
            yield _person(line["id"], msgspec.convert(line["state"], bytes))
        else:
            first, second, body, at = (line.get("record") or line["message"])[:4]
            fields = first, second, msgspec.convert(body, bytes), at
            yield from _record(*fields) if "record" in line else [_message(*fields)]


class OldRedis:
    def __init__(self, client: Any, namespace: str) -> None:
        self._client, self._prefix = client, f"{namespace}:"

    def is_there(self) -> bool:
        return bool(self._client.get(f"{self._prefix}format") == b"1")

    def parts(self) -> Iterator[Part]:
        client, prefix = self._client, self._prefix
        names = sorted(self._members("tables"), key=lambda name: name != "erased")
        for name in names[:1]:
            yield from self._records(name)
        ids = (id.decode() for id, _ in client.zscan_iter(f"{prefix}participants", count=_PAGE))
        while page := list(islice(ids, _PAGE)):
            rests = client.mget([f"{prefix}participant:{id}" for id in page])
            bulks = client.mget([f"{prefix}bulk:{id}" for id in page])
            for id, bulk, rest in zip(page, bulks, rests, strict=True):
                yield _person(id, (bulk or b"") + (rest or b"")[_VERSION_BYTES:])
        for name in names[1:]:
            yield from self._records(name)
        for queue in self._members("queues"):
            for found in self._scan(f"outbox:body:{queue}", f"outbox:queued:{queue}"):
                yield _message(queue, *found)

    def marks(self) -> dict[str, float]:
        marks = self._client.zrange(f"{self._prefix}marks", 0, -1, withscores=True)
        return {name.decode(): value for name, value in marks}

    def retire(self) -> None:
        """Deletes the old keys, and marks the namespace so that older versions refuse it."""
        kinds = "participant:*", "bulk:*", "list:*", "records:*", "outbox:*"
        # First the indexes: what an interruption leaves must not pass for a damaged store.
        indexes = ("participants", "tables", "queues", "lists", "marks")
        self._client.delete(*(self._prefix + name for name in indexes))
        for kind in kinds:
            keys = self._client.scan_iter(self._prefix + kind, count=1000)
            while page := list(islice(keys, _PAGE)):
                self._client.delete(*page)
        self._client.set(f"{self._prefix}format", tables.FORMAT)

    def _records(self, name: str) -> Iterator[Part]:
        for found in self._scan(f"records:value:{name}", f"records:at:{name}"):
            yield from _record(name, *found)

    def _members(self, key: str) -> list[str]:
        return sorted(name.decode() for name in self._client.smembers(self._prefix + key))

    def _scan(self, values: str, times: str) -> Iterator[tuple[str, bytes, float]]:
        items = self._client.hscan_iter(self._prefix + values, count=_PAGE)
        while page := dict(islice(items, _PAGE)):
            ranks = self._client.zmscore(self._prefix + times, list(page))
            for (key, value), at in zip(page.items(), ranks, strict=True):
                yield key.decode(), value.decode().encode("latin-1"), at or 0


def follow_offsets(db: Database, marks: Mapping[str, float]) -> None:
    """Workers go on from where they were. If the store has followed several topics, it is not
    known which was the last, so they read the topic again and find duplicates."""
    topics = {name[7:]: int(epoch) for name, epoch in marks.items() if name.startswith("joined:")}
    if len(topics) != 1 or installation.read(db).topic_id:
        return
    ((topic_id, epoch),) = topics.items()
    prefix = f"offset:{topic_id}:{epoch}:"
    read = {int(n.removeprefix(prefix)): int(v) for n, v in marks.items() if n.startswith(prefix)}
    with db.writing():
        offsets.start_again(db, topic_id, 0, 0)
        db.put(tables.offsets, [(*each, 0, 0) for each in read.items()])


def _person(id: str, state: bytes) -> Part:
    try:
        return Person(id, [row_of(id, state)])
    except Exception:  # damage can show as any error; its bytes are kept
        return _set_aside(SetAside(id, "its state of format 1 is damaged", None, state), 0)


def _set_aside(item: SetAside, at: float) -> Record:
    return Record("set_aside", {"key": item.key, "at": at, **item._asdict()})


def _record(table: str, key: str, value: bytes, at: float) -> Iterator[Part]:
    if table == "digests":
        yield Record(table, {"destination": key, "day": value.decode()})
        return
    found = msgspec.json.decode(value)
    if table == "set_aside":
        id, state, event = found["participant_id"], found.get("state"), found.get("event")
        if state:  # often a sound history, which a failing rule had displaced
            yield _person(id, msgspec.convert(state, bytes))
        elif event:
            yield _set_aside(
                SetAside(id or None, found["cause"], msgspec.convert(event, bytes)), at
            )
    elif table == "erased":
        yield Record(table, {"hash": key, "at": at})
    elif table == "secrets":
        yield Record(table, {"key": key, "value": found})
    elif table == "deliveries":
        yield Record(table, {"destination": key, **found})
    elif table == "told":
        destination, alert_id = key.split("\n")
        yield Record(table, {"destination": destination, "alert_id": alert_id, **found})
    elif table == "rejections":
        place = _PLACE.fullmatch(found["file"])
        yield Record(table, {"key": key, "at": at, "participant_id": place and place[1], **found})
    elif found is None:  # a user or a token that was ended
        blank = {"name": "", "role": "", "password_hash": "", "label": "", "created_at": 0}
        yield Record(table, {"key": key, "ended": True, **blank})
    elif table in ("users", "tokens", "invitations"):
        yield Record(table, {"key": key, "ended": False, **found["who"], **found})
    elif table in ("sessions", "audit"):
        yield Record(table, {"key": key, **found})


def _message(queue: str, key: str, body: bytes, queued_at: float) -> Record:
    found = msgspec.json.decode(body)
    named = (
        found.get("subject"),
        found.get("participant_id"),
        *named_in(found.get("text", "").encode()),
    )
    values = {"queue": queue, "key": key, "body": body, "queued_at": queued_at, "due": queued_at}
    about = next(filter(None, named), None)
    return Record("outbox", values | {"participant_id": about, "attempts": 0, "reached": ""})
