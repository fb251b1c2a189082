"""Marks events as rows of a table, so that a later version of the table corrects them."""

from collections import defaultdict

from msgspec.structs import replace

from streams.events.identity import event_id
from streams.events.schema import CLINIC, Appointment, Enrolled, Event, WeighIn
from streams.events.times import Stamp, stamp

_CROWD = 50


def slot(event: Event) -> tuple[type, Stamp, str | None]:
    """What two rows of one participant share when one can correct the other."""
    return type(event), stamp(event.time), event.source


def as_sheet(events: list[Event]) -> list[Event]:
    """The same events, each naming the others in its slot: those are not its earlier values."""
    marked = [event if event.sheet == () else replace(event, sheet=()) for event in events]
    slots: defaultdict[object, list[int]] = defaultdict(list)
    for index, event in enumerate(events):
        slots[event.participant_id, slot(event)].append(index)
    for indices in slots.values():
        if len(indices) > 1:
            own = {index: event_id(events[index]) for index in indices}
            ids = sorted({*own.values()})
            for index in indices:
                # Naming each other is quadratic, so a crowded slot is not open to correction.
                others = tuple(i for i in ids if i != own[index]) if len(ids) <= _CROWD else None
                marked[index] = replace(events[index], sheet=others)
    return marked


def superseded(row: Event, earlier: list[Event]) -> list[Event]:
    """Which of a participant's events in force this row corrects."""
    kept = {*(row.sheet or ()), row.event_id}
    rows = [old for old in earlier if old.sheet is not None and old.event_id not in kept]
    stale = [old for old in rows if slot(old) == slot(row) and _contradicts(row, old)]
    # A weight in the wrong person's row of a register: blanking it takes back visit and weight.
    if isinstance(row, Appointment) and row.status == "missed" and row.source == CLINIC and stale:
        stale += [old for old in rows if slot(old) == (WeighIn, stamp(row.time), CLINIC)]
    return stale


def details(event: Enrolled) -> dict[str, object]:
    named = ("starts_on", "ends_on", "coach", "group", "timezone")
    given = {**event.profile, **{name: getattr(event, name) for name in named}}
    return {name: value for name, value in given.items() if value is not None}


def _contradicts(row: Event, old: Event) -> bool:
    """A roster and a table of lab results both enrol a person, and neither corrects the other."""
    if isinstance(row, Enrolled) and isinstance(old, Enrolled):
        new = details(row)
        return any(new.get(name, value) != value for name, value in details(old).items())
    return True
