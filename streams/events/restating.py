"""A cell counts when it changes.

A history is a set, so a cell that goes from 98 to 89 and back would find its 98 there already, and
void. An import therefore holds each row against the sheets before it. A value that comes back gets
an id of its own, and a changed cell overrules what was typed over it on the page.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import count, takewhile
from typing import NamedTuple

from msgspec.structs import replace

from streams.events.details import Details, is_typed
from streams.events.identity import content_key, event_id
from streams.events.schema import Appointment, Confirmed, Enrolled, Event, Retracted, WeighIn
from streams.events.sheets import Slot, contradicts, slot, takes_back_the_weight, weight_slot

_REDATED = "redated-"  # begins the id of a retraction that moves a row to its plain date
_REFITTED = "refitted"  # in `sheet`: the ids after it hold only until the next undo
_MIDNIGHTS = ("T00:00:00Z", "T00:00:00+00:00")
_NUMBERED = re.compile(r"^([0-9a-f]{16})-\d+$")  # the id of a value that came back


class Change(NamedTuple):
    before: list[Event]
    after: Event
    goes_back: bool  # to a value that an earlier sheet had


class Restated(NamedTuple):
    events: list[Event]  # to be logged
    changes: list[Change]
    unchanged: list[Event]


def restate(logged: Sequence[Event], news: Sequence[Event]) -> Restated:
    """Both are one person's, in the order in which they were stated."""
    if _is_more_of_the_same(logged, news):
        return Restated(list(news), [], list(logged))
    news = _redated(logged, news)
    if _all_agree([*logged, *news]):  # as they mostly do, which needs no ids
        known = {slot(row) for row in logged if row.sheet is not None}
        return Restated(list(news), [], [row for row in news if slot(row) in known])
    sheets = _Sheets()
    for event in logged:
        sheets.take(event)
    events, changes, unchanged = list[Event](), list[Change](), list[Event]()
    ids: dict[str, str] = {}
    retractions: dict[str, Event] = {}
    for event, outdated in zip(news, sheets.outdated(news), strict=True):
        if event.sheet is None or outdated:
            events.append(event)
            continue
        id = event_id(event)
        goes_back = not event.event_id and id in sheets.corrected
        row = sheets.named(event)
        if sheets.stands(row):
            unchanged.append(row)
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
    events += [*retractions.values(), *sheets.details.overrides(news)]
    return Restated(events, changes, unchanged)


def replayed(commits: Sequence[tuple[Sequence[Event], bool]]) -> Iterator[Event]:
    """One person's events, after an undo or a merge has changed what came before each.

    They come by commit, with whether it was an import. An import named its rows after what stood
    then, so each is made to do what it would if it were imported now. A retraction or a
    confirmation follows a row that gets another id.
    """
    if _all_agree(logged := [event for events, _ in commits for event in events]):
        yield from logged
        return
    sheets, ids = _Sheets(), dict[str, str]()
    for events, imported in commits:
        for event, outdated in zip(events, sheets.outdated(events), strict=True):
            if isinstance(event, Retracted | Confirmed):
                event = replace(event, target_id=ids.get(event.target_id, event.target_id))
            elif imported and event.sheet is not None and not outdated:
                was, event = event_id(event), sheets.refitted(event)
                ids[was] = event_id(event)
            yield sheets.take(event)[0]


def _is_more_of_the_same(logged: Sequence[Event], news: Sequence[Event]) -> bool:
    """A table of weights again, perhaps with rows added. Large files mostly are."""
    times = {each.time for each in news if type(each) is WeighIn and each.sheet == ()}
    return len(times) == len(news) and logged == news[: len(logged)]


def _all_agree(events: Sequence[Event]) -> bool:
    rows: dict[Slot, Event] = {}
    enrolments = [each for each in events if isinstance(each, Enrolled)]
    return all(each == enrolments[0] for each in enrolments) and all(
        each.sheet is None or rows.setdefault(slot(each), each) == each for each in events
    )


def _redated(logged: Sequence[Event], news: Sequence[Event]) -> Sequence[Event]:
    """A row that was once read as midnight in UTC, and is now a plain date, is still one row.

    It moves to that date. One that someone has since corrected or accepted stays where it is.
    """
    midnights = defaultdict(list)
    for old in logged:
        if old.sheet is not None and old.time.endswith(_MIDNIGHTS):
            midnights[slot(replace(old, time=old.time[:10]))].append(old)
    if not midnights:
        return news
    verdicts = (each for each in logged if isinstance(each, Retracted | Confirmed))
    judged = {each.target_id for each in verdicts if not event_id(each).startswith(_REDATED)}
    stated, events = set(map(slot, news)), list[Event]()
    for row in news:
        olds = midnights.get(slot(row), []) if row.sheet is not None else []
        ids = [event_id(old) for old in olds if slot(old) not in stated]
        if ids and (row.event_id or not judged.isdisjoint(ids)):
            events.append(replace(row, time=olds[0].time))
            continue
        events.append(row)
        for id in dict.fromkeys(ids):
            who, name = row.participant_id, _REDATED + id[:100]
            events.append(Retracted(participant_id=who, time=row.time, event_id=name, target_id=id))
    return events


class _Sheets:
    """One person's cells as the latest sheets have them, and what was typed over them."""

    def __init__(self) -> None:
        self.corrected: set[str] = set()
        self._standing: defaultdict[Slot, dict[str, Event]] = defaultdict(dict)
        self.details = Details()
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

    def outdated(self, news: Sequence[Event]) -> list[bool]:
        """The rows that stay void, as when a folder of versions is imported again.

        They were corrected before, and a later file of their own import corrects them too.
        """
        if not self.corrected:
            return [False] * len(news)
        alone = _Sheets()
        ids = [event_id(alone.take(alone.named(row))[0]) for row in news]

        def leaves_the_same(row: Event) -> bool:
            before, after = (
                {*map(content_key, each._standing[slot(row)].values())} for each in (self, alone)
            )
            return len(before) <= 1 or before <= after or isinstance(row, Enrolled)

        return [
            id in alone.corrected
            and not row.event_id
            and event_id(row) in self.corrected
            and leaves_the_same(row)
            for id, row in zip(ids, news, strict=True)
        ]

    def refitted(self, row: Event) -> Event:
        """A row that `named` saw among other sheets. It keeps its id if that can still stand."""
        own, id = content_key(row).hex(), event_id(row)
        if not id.startswith(own):  # the table gave it
            return row
        row = replace(row, sheet=(given := tuple(takewhile(_REFITTED.__ne__, row.sheet or ()))))
        if id in self.corrected:
            row = self.named(replace(row, event_id=None))
        standing = self._standing[slot(row)]
        if any(each.startswith(own) for each in standing):  # a repeat corrects no other value
            spared = [each for each in standing if not each.startswith(own)]
        else:
            spared = self.ids_of(row)
        return replace(row, sheet=(*given, _REFITTED, *spared)) if spared else row

    def ids_of(self, row: Event) -> list[str]:
        """Under which the other rows of its table and slot stand."""
        others = tuple(_NUMBERED.sub(r"\1", each) for each in row.sheet or ())
        return [id for id in self._standing[slot(row)] if id.startswith(others)]

    def stands(self, row: Event) -> bool:
        return event_id(row) in self._standing[slot(row)]

    def overruled_by(self, row: Event) -> list[Event]:
        emptied = [weight_slot(row)] if takes_back_the_weight(row) else []
        return [edit for cell in (_cell(row), *emptied) for edit in self._overruled.get(cell, ())]

    def take(self, row: Event) -> tuple[Event, list[Event]]:
        """The row, and what it replaces."""
        if row.sheet is None:
            if isinstance(row, Enrolled):
                self.details.take(row)
            elif is_typed(row) and (cell := _cell(row)):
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

        if isinstance(row, Enrolled):
            return row, self.details.take(row) or stale
        edits = []
        for cell in map(_cell, stale):
            self._overruled[cell] += (typed := self._edits.pop(cell, []))
            edits += typed[-1:]
        return row, edits or stale


def _cell(event: Event) -> Hashable:
    """What a row and an edit on the page share when they are about the same thing."""
    if isinstance(event, WeighIn):
        return slot(event)
    return event.time[:10] if isinstance(event, Appointment) else None
