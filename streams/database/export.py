"""A whole database as a run of parts, which any database can take in as appends to its own."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import LargeBinary, Table, select, tuple_

from streams.database import erasure, installation, lists, log, relisting, schedule, tables
from streams.database.connection import Database
from streams.monitor.history.log import Mark, Row, events_in

_PAGE = 256
# Sign-ins, invitations and the cookies' key are left out: a copy must not let anyone in.
_COPIED = (
    *(tables.imports, tables.users, tables.tokens, tables.audit, tables.rejections),
    *(tables.set_aside, tables.told, tables.deliveries, tables.digests),
    *(tables.models, tables.settings, tables.calendars, tables.aliases, tables.outbox),
    *(tables.trained, tables.checks),
)


class Person(Struct, tag="participant"):
    id: str
    rows: list[Row]


class Record(Struct, tag="record"):
    """A row of any other table."""

    table: str
    values: dict[str, Any]


Part = Person | Record


def parts(db: Database) -> Iterator[Part]:
    """Others may go on writing: each alert in it has been sent, or is among its messages."""
    yield from _records(db, tables.erased)
    for page in log.pages_of_logs(db):
        yield from (Person(id, rows) for id, rows in log.read(db, page).items() if rows)
    for table in _COPIED:
        yield from _records(db, table)


def restore(db: Database, saved: Iterable[Part], name: str) -> Iterator[int]:
    """Adds what the database lacks, yielding how many people each step brought.

    What it has already, such as a changed password, stands. No alert is sent again, and unsent
    messages are queued only the first time that an export of this `name` is restored. It is safe
    to run again after an interruption.
    """
    is_new, gone = not lists.size(db), erasure.keys(db)
    again = db.value(select(tables.imports.c.id).where(tables.imports.c.id == name))
    unsent, barred = list[Record](), list[Person]()
    for table, run in groupby(saved, lambda part: isinstance(part, Record) and part.table):
        while page := list(islice(run, _PAGE)):
            barred += [part for part in page if isinstance(part, Person) and _is_of(part, gone)]
            page = [part for part in page if not _is_of(part, gone)]
            records = [part for part in page if isinstance(part, Record)]
            if not table:
                _append(db, [part for part in page if isinstance(part, Person)])
            elif table == "outbox":
                unsent += [] if again else records
            elif table == "settings":  # they would change the rules of people who are here already
                _put(db, [r for r in records if is_new and r.values["name"] != "kafka"])
            elif is_new or table not in ("trained", "checks"):  # and so would these
                _put(db, records)
            if table in ("users", "tokens"):  # a revocation stands, whichever side made it
                _put(db, [each for each in records if each.values["ended"]], ["ended"])
            yield len(page) - len(records)
        if table == "erased":
            erasure.repeat(db, gone := erasure.keys(db), 0)
    with db.writing():
        for person in barred:
            erasure.clear(db, person.id, person.rows)
        _put(db, unsent)
        db.put(tables.imports, [(name, 0, "restore", "[]")], replacing=())
        schedule.judge_again(db, leavers_too=False)
        installation.revise(db)


def _is_of(part: Part, erased: frozenset[str]) -> bool:
    id = part.id if isinstance(part, Person) else part.values.get("participant_id")
    return id is not None and erasure.key_of(id) in erased


def _append(db: Database, people: Sequence[Person]) -> None:
    with db.writing():
        db.keep_others_out()
        logs, rows = log.read(db, {each.id for each in people}), list[log.LogRow]()
        for person in people:
            own = logs[person.id]
            known = set(map(msgspec.json.encode, own))
            for row in person.rows:
                if msgspec.json.encode(row) not in known:
                    own.append(row)
                    rows.append(log.as_stored(person.id, len(own), row))
        db.append(tables.log, rows)
        # The engine completes these rows: it alone can work out a status.
        bare = [(id, None, False, True, "UTC", lists.UNASSIGNED, None, "", "") for id, *_ in rows]
        db.put(tables.participants, bare, replacing=("status",))
        relisting.remove(db, [id for id, own in logs.items() if _is_undone(own)])
        installation.change(db, unlisted=True)


def _is_undone(rows: Sequence[Row]) -> bool:
    undoes = any(isinstance(item, Mark) for row in rows for item in row.items)
    return undoes and not events_in(rows)


def _put(db: Database, records: Sequence[Record], replacing: Sequence[str] = ()) -> None:
    if records:
        table = tables.metadata.tables[records[0].table]
        binary = {column.name for column in table.columns if isinstance(column.type, LargeBinary)}
        rows = [
            [
                msgspec.convert(value, bytes) if name in binary and value is not None else value
                for name, value in ((c.name, each.values.get(c.name)) for c in table.columns)
            ]
            for each in records
        ]
        db.put(table, rows, replacing)


def _records(db: Database, table: Table) -> Iterator[Record]:
    name, key, columns = str(table.name), list(table.primary_key), [str(c.name) for c in table.c]
    query = select(table).order_by(*key).limit(1000)
    page = db.rows(query)
    while page:
        yield from (Record(name, dict(zip(columns, row, strict=True))) for row in page)
        page = db.rows(query.where(tuple_(*key) > tuple(page[-1][: len(key)])))
