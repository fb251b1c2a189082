"""Marks events as rows of a table, so that a later version of the table corrects them."""

from collections import defaultdict

from msgspec.structs import replace

from streams.events.identity import event_id
from streams.events.schema import CLINIC, Appointment, Enrolled, Event, Retracted, WeighIn
from streams.events.times import Stamp, stamp

_CROWD = 50
_LOCAL = len("2026-01-05T08:30:00")
_CONTACTS = ("name", "first_name", "last_name", "phone", "email")
NOT_WEIGHED = "not-weighed"  # in `sheet`: the visit's row has an empty cell for the weight
IMPLIED = "implied"  # in `sheet`: no row says so, but it follows from a DPRP file
Slot = tuple[type, Stamp, str | None, str | None]


def slot(event: Event) -> Slot:
    """What two rows of one participant share when one can correct the other."""
    return type(event), stamp(event.time), event.source, getattr(event, "kind", None)


def as_sheet(events: list[Event]) -> list[Event]:
    """The same events, each naming the others in its slot: those are not its earlier values."""
    # Only a time with an offset can be spelled in two ways.
    times = {stamp(e.time) if len(e.time) > _LOCAL else e.time for e in events if e.sheet == ()}
    if len(times) == len(events):
        return events  # each has a time to itself, as in most tables of weights
    marked = [event if event.sheet is not None else replace(event, sheet=()) for event in events]
    slots: defaultdict[object, list[int]] = defaultdict(list)
    for index, event in enumerate(events):
        if isinstance(event, Retracted):
            marked[index] = event  # it stands for no cell
        else:
            slots[event.participant_id, slot(event)].append(index)
    for indices in slots.values():
        for index in indices:
            row = marked[index]
            if row.sheet and (row.participant_id, weight_slot(row)) in slots:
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
    named = ("starts_on", "ends_on", "coach", "group", "program", "timezone")
    given = {**event.profile, **{name: getattr(event, name) for name in named}}
    return {name: value for name, value in given.items() if value is not None}


def is_implied(event: Event) -> bool:
    """A DPRP file lists only the sessions that were attended."""
    if isinstance(event, Appointment):
        return bool(event.cohort) and event.sheet is not None and event.status != "attended"
    return IMPLIED in (event.sheet or ())


def weight_slot(visit: Event) -> Slot:
    return WeighIn, stamp(visit.time), visit.source, None


def takes_back_the_weight(row: Event) -> bool:
    """A weight was typed in the wrong person's row, and that person is now marked absent."""
    if not isinstance(row, Appointment) or row.status not in ("missed", "cancelled"):
        return False
    return NOT_WEIGHED in (row.sheet or ()) or (row.status == "missed" and row.source == CLINIC)


def contradicts(row: Event, old: Event | None) -> bool:
    """A roster and a table of lab results both enrol a person, and neither corrects the other."""
    if isinstance(row, Enrolled) and isinstance(old, Enrolled):
        new = details(row)
        if (new, row.details_only) == (details(old), old.details_only):
            return True  # a value came back under a new id, and what lay between was undone
        if row.details_only != old.details_only:  # a nickname beside a weight voids no enrolment
            new = {name: value for name, value in new.items() if name not in _CONTACTS}
        return any(new.get(name, value) != value for name, value in details(old).items())
    return type(row) is type(old)
