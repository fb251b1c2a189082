"""A cell counts when it changes.

A history is a set, so a cell that goes from 98 to 89 and back would find its 98 there already, and
void. An import therefore holds each row against the sheets before it. A value that comes back gets
an id of its own, and a changed cell retracts what was typed over it on the page.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from streams.events.identity import content_key, event_id
from streams.events.schema import Appointment, Enrolled, Event, Retracted, WeighIn
from streams.events.sheets import Slot, contradicts, slot, takes_back_the_weight, weight_slot

_TYPED = "coach-"  # begins the id of an event that was made on the page


class Change(NamedTuple):
    before: list[Event]
    after: Event
    goes_back: bool  # to a value that an earlier sheet had


class Restated(NamedTuple):
    events: list[Event]  # to be logged
    changes: list[Change]
    unchanged: list[Event]
    outdated: int  # rows that are left out, as both the log and a later file correct them


def restate(logged: Sequence[Event], news: Sequence[Event]) -> Restated:
    """Both are one person's, in the order in which they were stated."""
    if _all_agree([*logged, *news]):  # as they mostly do, which needs no ids
        known = {slot(row) for row in logged if row.sheet is not None}
        return Restated(list(news), [], [row for row in news if slot(row) in known], 0)
    sheets, alone = _Sheets(), _Sheets()
    for event in logged:
        sheets.take(event)
    on_their_own = [alone.take(alone.named(event))[0] for event in news]
    events, changes, unchanged, outdated = list[Event](), list[Change](), list[Event](), 0
    ids: dict[str, str] = {}
    retractions: dict[str, Event] = {}
    for event, own in zip(news, on_their_own, strict=True):
        if event.sheet is None:
            events.append(event)
            continue
        id = event_id(event)
        goes_back = not event.event_id and id in sheets.corrected
        row = sheets.named(event)
        if sheets.stands(row):
            unchanged.append(row)
        elif goes_back and event_id(own) in alone.corrected:
            outdated += 1
            continue
        ids[id] = event_id(row)
        if event.sheet:
            others = (ids.get(each, each) for each in event.sheet)
            row = replace(row, sheet=tuple(dict.fromkeys([*others, *sheets.ids_of(row)])))
        row, before = sheets.take(row)
        events.append(row)
        if before:
            changes.append(Change(before, row, goes_back))
        # Each import says it again, so that it holds when the first to say it is undone.
        for edit in sheets.overruled_by(row):
            target = event_id(edit)
            who = edit.participant_id
            retractions[target] = Retracted(participant_id=who, time=edit.time, target_id=target)
    return Restated([*events, *retractions.values()], changes, unchanged, outdated)


def _all_agree(events: Sequence[Event]) -> bool:
    rows: dict[Slot, Event] = {}
    coaches = {each.coach for each in events if isinstance(each, Enrolled)} - {None}
    return len(coaches) < 2 and all(
        each.sheet is None or rows.setdefault(slot(each), each) == each for each in events
    )


class _Sheets:
    """One person's cells as the latest sheets have them, and what was typed over them."""

    def __init__(self) -> None:
        self.corrected: set[str] = set()
        self._standing: defaultdict[Slot, dict[str, Event]] = defaultdict(dict)
        self._coach: Enrolled | None = None
        self._edits: defaultdict[Hashable, list[Event]] = defaultdict(list)
        self._overruled: defaultdict[Hashable, list[Event]] = defaultdict(list)

    def named(self, row: Event) -> Event:
        """With the id under which its value stands, or else one that was never corrected."""
        if row.sheet is None or row.event_id:
            return row
        own = content_key(row).hex()
        ids = (f"{own}-{n}" if n else own for n in count())
        standing = (id for id in self._standing[slot(row)] if id.startswith(own))
        id = next(standing, None) or next(id for id in ids if id not in self.corrected)
        return row if id == own else replace(row, event_id=id)

    def ids_of(self, row: Event) -> list[str]:
        """Under which the other rows of its table and slot stand."""
        others = tuple(row.sheet or ())
        return [id for id in self._standing[slot(row)] if id.startswith(others)]

    def stands(self, row: Event) -> bool:
        return event_id(row) in self._standing[slot(row)]

    def overruled_by(self, row: Event) -> list[Event]:
        emptied = [weight_slot(row)] if takes_back_the_weight(row) else []
        return [edit for cell in (_cell(row), *emptied) for edit in self._overruled.get(cell, ())]

    def take(self, row: Event) -> tuple[Event, list[Event]]:
        """The row, and what it replaces."""
        if row.sheet is None:
            if (row.event_id or "").startswith(_TYPED) and (cell := _cell(row)):
                self._edits[cell].append(row)
            return row, []
        id, standing = event_id(row), self._standing[slot(row)]
        if id in standing or id in self.corrected:
            return row, []
        spared = row.sheet
        stale = [
            old for key, old in standing.items() if key not in spared and contradicts(row, old)
        ]
        if stale and takes_back_the_weight(row):
            stale += self._standing[weight_slot(row)].values()
        for old in stale:
            self.corrected.add(event_id(old))
            del self._standing[slot(old)][event_id(old)]
        standing[id] = row

        changed: list[Event] = [old for old in stale if not isinstance(old, Enrolled)]
        if isinstance(row, Enrolled) and row.coach:
            if self._coach and self._coach.coach != row.coach:
                changed, stale = [self._coach], stale or [self._coach]
            self._coach = row
        edits = []
        for cell in map(_cell, changed):
            self._overruled[cell] += (typed := self._edits.pop(cell, []))
            edits += typed[-1:]
        return row, edits or stale


def _cell(event: Event) -> Hashable:
    """What a row and an edit on the page share when they are about the same thing."""
    if isinstance(event, WeighIn):
        return slot(event)
    if isinstance(event, Appointment):
        return event.time[:10]
    moves = isinstance(event, Enrolled) and (event.details_only or event.sheet is not None)
    return Enrolled if moves and getattr(event, "coach", None) else None
