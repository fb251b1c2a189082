"""Makes one record of two that are the same person's."""

from collections.abc import Sequence

from msgspec.structs import replace

from streams.database import aliases, erasure, log
from streams.engine.batch import Batch
from streams.engine.engine import Engine
from streams.engine.undo import amend
from streams.errors import WeighpointError
from streams.events.identity import event_id
from streams.events.schema import BaseEvent, Confirmed, Event, Retracted
from streams.monitor.actions import Action
from streams.monitor.history.log import Absorbed, Item, MergedInto, Row, counting, events_in


def merge(engine: Engine, other: str, kept: str, by: str) -> None:
    """The record `kept` gains the events and contacts of `other`, and all that comes under its id.

    Each row keeps its import, which can therefore still be undone.
    """
    db, now = engine.db, engine.clock()
    if other == kept:
        raise WeighpointError("Choose two different records.")
    with db.writing():
        db.keep_others_out()
        logs = log.read(db, [other, kept])
        for id, rows in logs.items():
            if not events_in(rows):
                raise WeighpointError(f"There is no participant {id}.")
        moved = [*_moved(logs[other], kept), Row(now, [Absorbed(other)], by)]
        amend(engine, {other: [Row(now, [MergedInto(kept)], by)], kept: moved})
        aliases.add(db, {other: kept})
    engine.apply(Batch(ids=[kept], by=by))
    engine.people.store.erase([erasure.key_of(other)])


def _moved(rows: Sequence[Row], to: str) -> list[Row]:
    """The derived id of a note depends on whose it is, so whatever names one has to follow."""
    ids: dict[str, str] = {}

    def move(event: Event) -> Event:
        sheet = event.sheet and tuple(ids.get(each, each) for each in event.sheet)
        moved = replace(event, participant_id=to, sheet=sheet)
        if isinstance(moved, Retracted | Confirmed):
            moved = replace(moved, target_id=ids.get(moved.target_id, moved.target_id))
        ids[event_id(event)] = event_id(moved)
        return moved

    for event in events_in(rows):  # a retraction may have come before its target
        move(event)
    copies = []
    for row in counting(rows):
        items: list[Item] = [move(each) for each in row.items if isinstance(each, BaseEvent)]
        if items := items + [each for each in row.items if isinstance(each, Action)]:
            copies.append(replace(row, items=items, backdated=False))
    return copies
