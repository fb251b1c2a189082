"""Marks events as rows of a table, so that a later version of the table corrects them."""

from collections import defaultdict

import msgspec

from streams.events.identity import event_id
from streams.events.schema import Event
from streams.events.times import Stamp, stamp


def slot(event: Event) -> tuple[type, Stamp, str | None]:
    """What two rows of one participant share when one can correct the other."""
    return type(event), stamp(event.time), event.source


def as_sheet(events: list[Event]) -> list[Event]:
    """The same events, each naming the others in its slot: those are not its earlier values."""
    slots: defaultdict[object, list[Event]] = defaultdict(list)
    for event in events:
        slots[event.participant_id, slot(event)].append(event)
    ids = {key: sorted({*map(event_id, rows)}) for key, rows in slots.items() if len(rows) > 1}
    marked = []
    for event in events:
        others = ids.get((event.participant_id, slot(event)), [])
        own = event_id(event) if others else None
        marked.append(msgspec.structs.replace(event, sheet=tuple(i for i in others if i != own)))
    return marked
