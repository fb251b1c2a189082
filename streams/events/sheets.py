"""Marks events as rows of a table, so that a later version of the table corrects them."""

from collections import defaultdict

from msgspec.structs import replace

from streams.events.identity import event_id
from streams.events.schema import Enrolled, Event, WeighIn
from streams.events.times import Stamp, stamp

_CROWD = 50
NOT_WEIGHED = "not-weighed"  # in `sheet`: the visit's row has an empty cell for the weight


def slot(event: Event) -> tuple[type, Stamp, str | None]:
    """What two rows of one participant share when one can correct the other."""
    return type(event), stamp(event.time), event.source


def as_sheet(events: list[Event]) -> list[Event]:
    """The same events, each naming the others in its slot: those are not its earlier values."""
    marked = [event if event.sheet is not None else replace(event, sheet=()) for event in events]
    slots: defaultdict[object, list[int]] = defaultdict(list)
    for index, event in enumerate(events):
        slots[event.participant_id, slot(event)].append(index)
    for indices in slots.values():
        for index in indices:
            row = marked[index]
            if row.sheet and (row.participant_id, _weight_slot(row)) in slots:
                marked[index] = replace(row, sheet=())  # the weight has a row of its own
        if len(indices) > 1:
            own = {index: event_id(events[index]) for index in indices}
            ids = sorted({*own.values()})
            for index in indices:
                # Naming each other is quadratic, so a crowded slot is not open to correction.
                others = (*(marked[index].sheet or ()), *(i for i in ids if i != own[index]))
                marked[index] = replace(events[index], sheet=others if len(ids) <= _CROWD else None)
    return marked


def details(event: Enrolled) -> dict[str, object]:
    named = ("starts_on", "ends_on", "coach", "group", "timezone")
    given = {**event.profile, **{name: getattr(event, name) for name in named}}
    return {name: value for name, value in given.items() if value is not None}


def _weight_slot(visit: Event) -> tuple[type, Stamp, str | None]:
    return WeighIn, stamp(visit.time), visit.source
