"""Reads participants' logs. `commit` is what appends to them."""

from collections.abc import Collection, Iterator, Mapping

import msgspec
from sqlalchemy import Integer, cast, func, select

from streams.database.connection import Database, as_json
from streams.database.many import among, pairs
from streams.database.tables import imports, log, participants
from streams.monitor.history.log import Item, Row

# A row of the table: participant, sequence number, when, by whom, import, backdated, and items.
LogRow = tuple[str, int, float, str | None, str | None, bool, str]

_decode = msgspec.json.Decoder(list[Item]).decode
_PAGE = 256
_ROWS = select(log).where(among(log.c.participant_id)).order_by(*log.primary_key)
_id, _seq = pairs().c
_last = select(func.max(log.c.seq)).where(log.c.participant_id == _id).scalar_subquery()
_DIFFERING = select(_id).where(func.coalesce(_last, 0) != cast(_seq, Integer))


def read(db: Database, ids: Collection[str]) -> dict[str, list[Row]]:
    """Each one's rows in order. A row's sequence number is its place, counted from 1."""
    logs: dict[str, list[Row]] = {id: [] for id in ids}
    for id, _, at, by, import_id, backdated, items in db.rows(_ROWS, these=list(ids)):
        logs[id].append(Row(at, _decode(items), by, import_id, backdated))
    return logs


def as_stored(participant_id: str, seq: int, row: Row) -> LogRow:
    how = row.by, row.import_id, row.backdated
    return participant_id, seq, row.recorded_at, *how, as_json(row.items)


def differing(db: Database, seqs: Mapping[str, int]) -> list[str]:
    """Those whose log does not end at this sequence number."""
    return [id for (id,) in db.routine(_DIFFERING, these=seqs)] if seqs else []


def pages_of_ids(db: Database, size: int = _PAGE, *, ongoing: bool = False) -> Iterator[list[str]]:
    """Everyone in order, or only those who are still judged every day."""
    query, last = select(participants.c.id).order_by(participants.c.id).limit(size), ""
    if ongoing:
        query = query.where(participants.c.ongoing)
    while page := db.column(query.where(participants.c.id > last)):
        yield page
        last = page[-1]


def pages_of_logs(db: Database) -> Iterator[list[str]]:
    """Everyone who has a log. After an undo or a merge, some of them are in no list."""
    id, last = log.c.participant_id, ""
    firsts = select(id).where(log.c.seq == 1).order_by(id).limit(_PAGE)
    while page := db.column(firsts.where(id > last)):
        yield page
        last = page[-1]


def import_times(db: Database) -> list[float]:
    return db.column(select(imports.c.at).where(imports.c.files != "[]"))
