"""A participant's log, and the state that follows from it."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from streams.events.identity import content_key, event_id
from streams.events.restating import replayed
from streams.events.schema import Appointment, BaseEvent, Enrolled, Event, Note
from streams.events.sheets import as_sheet, is_implied
from streams.events.times import stamp
from streams.monitor.actions import Action
from streams.monitor.alerts import Alert
from streams.monitor.attendance.status import Status
from streams.monitor.blobs import Blobs
from streams.monitor.history.add import Added, News, add
from streams.monitor.history.entries import NOTE, SHEET, joined, local_ms
from streams.monitor.history.verdicts import verdicts
from streams.monitor.holdout import Assigned, Newcomer
from streams.monitor.states import States


class Listed(Struct, frozen=True, tag_field="type", tag="listed"):
    """Their rows in the lists changed, as when a day passed. It is logged so that a state from
    before the change counts as stale."""

    status: Status


class Undone(Struct, frozen=True, tag_field="type", tag="undone"):
    """The events of this import no longer count."""

    import_id: str


class Reimplied(Struct, frozen=True, tag_field="type", tag="reimplied"):
    """What DPRP files implied for these cohorts no longer counts. The row has what holds now."""

    cohorts: list[str]


class MergedInto(Struct, frozen=True, tag_field="type", tag="merged_into"):
    """The events so far have gone to this other record."""

    participant_id: str


class Absorbed(Struct, frozen=True, tag_field="type", tag="absorbed"):
    """The rows just before came from this other record."""

    participant_id: str


# It begins its row, and changes what the rows before it mean.
Mark = Undone | Reimplied | MergedInto | Absorbed
Item = Event | Action | Alert | Assigned | Newcomer | Listed | Mark


class Row(Struct, omit_defaults=True):
    """All that one commit added to one participant's log."""

    recorded_at: float  # 0 where that is not known
    items: Sequence[Item]
    by: str | None = None
    import_id: str | None = None
    backdated: bool = False  # a feed sent events of earlier days, and more may follow


class Rebuilt(NamedTuple):
    states: States  # as yet without a digest
    news: News
    added: Added

    def histories(self) -> list["History"]:
        events: dict[str, list[Event]] = {id: [] for id in self.states.ids}
        for event in (*self.news.where(self.added.kept), *self.added.retractions):
            events[event.participant_id].append(event)
        amended = self.states.headers["amended"].tolist()
        return list(map(History, events.values(), self.states.entries, amended))


def events_in(log: Sequence[Row]) -> list[Event]:
    """All that was stated and still counts, in the order in which it was recorded."""
    return [item for row in counting(log) for item in row.items if isinstance(item, BaseEvent)]


def counting(log: Sequence[Row]) -> list[Row]:
    """The log without the events that its marks have voided."""
    rows = list(log)
    for end, row in enumerate(log):
        if not (row.items and isinstance(mark := row.items[0], Mark)):
            continue
        if isinstance(mark, Undone):
            rows = [_without(r) if r.import_id == mark.import_id else r for r in rows]
        elif isinstance(mark, Reimplied):
            rows[:end] = [_without(r, partial(_implied_for, mark.cohorts)) for r in rows[:end]]
        elif isinstance(mark, MergedInto):
            rows[:end] = map(_without, rows[:end])
        else:  # the latest sheet wins, whichever record had it
            rows[:end] = sorted(rows[:end], key=lambda each: each.recorded_at)
        if isinstance(mark, Undone | Absorbed):
            rows[:end] = _replayed(rows[:end])
    return rows


def _replayed(rows: list[Row]) -> list[Row]:
    events = replayed(
        [([e for e in row.items if isinstance(e, BaseEvent)], bool(row.import_id)) for row in rows]
    )
    return [
        replace(row, items=[next(events) if isinstance(e, BaseEvent) else e for e in row.items])
        for row in rows
    ]


def _without(row: Row, void: Callable[[Event], bool] = lambda _: True) -> Row:
    return replace(row, items=[e for e in row.items if not (isinstance(e, BaseEvent) and void(e))])


def _implied_for(cohorts: list[str], event: Event) -> bool:
    if isinstance(event, Appointment):
        return is_implied(event) and event.cohort in cohorts
    return isinstance(event, Enrolled) and is_implied(event) and event.group in cohorts


def rebuild(logs: Mapping[str, Sequence[Row]], zone: str) -> Rebuilt:
    """Past alerts are read from the log, and are never decided again."""
    states, events, rows = States.blank(list(logs), zone), list[Event](), []
    for person, log in enumerate(logs.values()):
        others = list[Alert | Action | Assigned | Newcomer]()
        for row in counting(log):
            before = len(events)
            for item in row.items:
                if isinstance(item, BaseEvent):
                    events.append(item)
                elif not isinstance(item, Listed | Mark):
                    others.append(item)
            rows.append((len(events) - before, person, row.recorded_at, bool(row.import_id)))
            if row.backdated:
                states.headers["backdated_at"][person] = row.recorded_at
        if others:
            states.record(person, others)
    count, *columns = np.array(rows, float).reshape(-1, 4).T
    owner, at, imported = (each.repeat(count.astype(np.int64)) for each in columns)
    news = News(events, owner.astype(np.int64), at, imported > 0)
    return Rebuilt(states, news, add(states, news, zone, limited=False))


def gather(events: Iterable[Event], zone: str) -> Rebuilt:
    """The states of the people in some files, in order of id."""
    listed = list(events)
    states = States.blank(sorted({event.participant_id for event in listed}), zone)
    owner = states.places_of(event.participant_id for event in listed)
    news = News(listed, owner, np.zeros(len(owner)), np.ones(len(owner), bool))
    return Rebuilt(states, news, add(states, news, zone))


class History:
    """One participant's events themselves, for a page or an export."""

    def __init__(self, events: list[Event], entries: bytes, amended: bool) -> None:
        self.stated, (self.table, bounds) = events, joined(Blobs.of([entries]))
        self.void, retracted, _ = verdicts(self.table, bounds, np.array([amended]))
        self.retracted_keys = set(self.table["key"][retracted].view("V8").tolist())

    @cached_property
    def entries(self) -> list[Event]:
        """The event behind each entry, with its id, and its time spelled in one way."""
        return [
            replace(
                event,
                event_id=event.event_id or key.to_bytes(8, "little").hex(),
                time=stamp(event.time).text(offset if kind < NOTE else 0),
                sheet=() if flags & SHEET else None,
            )
            for event, (key, kind, offset, flags) in zip(
                self.stated, self.table[["key", "kind", "offset", "flags"]].tolist(), strict=True
            )
        ]

    def events(self) -> list[Event]:
        """Every event, void ones too, in one order however they came."""
        return self._sorted(np.ones(len(self.table), bool))

    def in_force(self) -> list[Event]:
        """Those that are neither retracted nor replaced."""
        return self._sorted(~self.void)

    @property
    def notes(self) -> list[Note]:
        return [each for each in self.in_force() if isinstance(each, Note)]

    def portable(self) -> list[Event]:
        """Their events, such that loading them in any order corrects nothing further."""
        events = self.events()
        rows = iter(as_sheet([event for event in events if event.sheet is not None]))
        return [event if event.sheet is None else next(rows) for event in events]

    def conflicts(self) -> list[str]:
        """Ids that stand for more than one event at the same revision."""
        seen = Counter((event_id(event), event.revision) for event in self.entries)
        return sorted({name for (name, _), count in seen.items() if count > 1})

    def _sorted(self, which: np.ndarray) -> list[Event]:
        local = local_ms(self.table).tolist()
        events = self.entries

        def order(at: int) -> tuple[int, str | None, int, bytes]:
            return local[at], events[at].event_id, events[at].revision, content_key(events[at])

        return [events[at] for at in sorted(np.flatnonzero(which).tolist(), key=order)]
