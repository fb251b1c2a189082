"""A participant's log as one story: alerts, what coaches did, and changes to the record."""

from collections.abc import Iterator, Sequence
from datetime import date
from functools import cached_property
from itertools import compress
from typing import NamedTuple

from streams.delivery.wording import KINDS
from streams.events.identity import event_id, event_key, id_key
from streams.events.schema import (
    KG_PER,
    Appointment,
    BaseEvent,
    Confirmed,
    Enrolled,
    Event,
    Exited,
    Medication,
    Paused,
    Resumed,
    Retracted,
    Unit,
    WeighIn,
)
from streams.events.times import day_at, in_words, stamp, to_date
from streams.monitor.actions import Action
from streams.monitor.alerts import Alert
from streams.monitor.history.log import Absorbed, Row, Undone
from streams.monitor.participant import Participant
from streams.monitor.rules import reason
from weighpoint.web import words
from weighpoint.web.editor import SOURCE
from weighpoint.web.record import day_of

_CORRECTED = "A reading behind this was later corrected."


class Moment(NamedTuple):
    on: date
    kind: str
    title: str
    text: str = ""
    by: str | None = None
    contact: Action | None = None  # one that can still be edited
    remark: str = ""


def timeline(
    person: Participant, log: Sequence[Row], ends_on: date | None, unit: Unit
) -> list[Moment]:
    """Newest first. Within a day, the order is that in which things were recorded."""
    story = _Story(person, log, ends_on, unit)
    moments = [moment for row in log for moment in story.tell(row)]
    return sorted(moments, key=lambda moment: moment.on)[::-1]


class _Story:
    """Reads the log from its start, remembering what later rows refer to."""

    def __init__(
        self, person: Participant, log: Sequence[Row], ends_on: date | None, unit: Unit
    ) -> None:
        self._undone = {i.import_id for row in log for i in row.items if isinstance(i, Undone)}
        self._person, self._ends_on, self._unit = person, ends_on, unit
        self._standing = {action.replaces or action.id: action for action in person.actions}
        self._events: dict[bytes, Event] = {}
        self._weights: dict[object, WeighIn] = {}  # the latest from each source for each time
        self._contacts: dict[str, Action] = {}
        self._told: set[str] = set()  # alerts' openings and imports, by id
        self._coach: str | None = None
        self._program: str | None = None
        self._group: str | None = None
        self._has_left = False

    @cached_property
    def _in_force(self) -> set[bytes]:
        history = self._person.history
        return set(map(event_key, compress(history.entries, ~history.void)))

    def tell(self, row: Row) -> Iterator[Moment]:
        events: list[Event] = [each for each in row.items if isinstance(each, BaseEvent)]
        # Rows from an older format do not say when they were recorded.
        on = to_date(day_at(row.recorded_at, self._person.zone)) if row.recorded_at else None
        if on and events and row.import_id and row.import_id not in self._told:
            self._told.add(row.import_id)
            count = f"{len(events):,} {'entry' if len(events) == 1 else 'entries'}"
            yield Moment(on, "record", "Imported", count, row.by)
        if row.import_id in self._undone:
            events = []
        # A coach's correction is a new entry and the retraction of the old one, in one row.
        retracted = (self._target(each) for each in events if isinstance(each, Retracted))
        gone = [each for each in retracted if each]
        for event in events:
            known = self._events.get(key := event_key(event))
            if known is None or known.revision < event.revision:
                yield from self._event(event, known, gone, on or self._day(event), row.by)
                self._events[key] = event
        for event in gone:
            yield from self._removed(event, on or self._day(event), row.by)
        for item in row.items:
            if isinstance(item, Action):
                yield self._action(item, on or item.on, row.by)
            elif isinstance(item, Absorbed) and on:
                yield Moment(
                    on, "record", "Merged", f"With the record {item.participant_id}", row.by
                )
            elif isinstance(item, Undone) and on:
                yield Moment(on, "record", "Import undone", "", row.by)
            elif isinstance(item, Alert) and not item.withheld:
                yield from self._alert(item, any(isinstance(each, Paused) for each in events))

    def _event(
        self, event: Event, revised: Event | None, gone: list[Event], on: date, by: str | None
    ) -> Iterator[Moment]:
        """Takes out of `gone` whatever this event replaces."""
        if isinstance(event, WeighIn | Appointment):
            noun = "Weight" if isinstance(event, WeighIn) else "Attendance"
            old = revised or self._replaced(event, gone)
            if old and self._entry(old) != self._entry(event):
                text = f"{in_words(self._day(event))}: {self._entry(old)} to {self._entry(event)}"
                yield Moment(on, "record", f"{noun} corrected", text, by)
            elif not old and (event.event_id or "").startswith(f"{SOURCE}-"):
                yield Moment(on, "record", f"{noun} entered", self._dated(event), by)
            return
        day = self._day(event)
        match event:
            case Confirmed() if target := self._target(event):
                yield Moment(on, "record", "Held weight accepted", self._dated(target), by)
            case Paused():
                until = f" until {in_words(event.until)}" if event.until else ""
                yield Moment(day, "record", f"Paused{until}", "", by)
            case Resumed():
                yield Moment(day, "record", "Resumed", "", by)
            case Exited():
                self._has_left = True
                yield Moment(day, "record", "Left the program", event.reason or "", by)
            case Medication():
                yield Moment(day, "record", f"Medication {event.status}", words.dose(event), by)
            case Enrolled():
                yield from self._enrolled(event, by)

    def _enrolled(self, event: Enrolled, by: str | None) -> Iterator[Moment]:
        day, before, self._coach = self._day(event), self._coach, event.coach or self._coach
        was_in, self._program = self._program, event.program or self._program
        met_in, self._group = self._group, event.group_after(self._group)
        earlier = [each for each in self._events.values() if isinstance(each, Enrolled)]
        begins = self._has_left or event.source == SOURCE or all(e.details_only for e in earlier)
        if begins and not event.details_only:
            self._has_left = False
            title = f"Enrolled in {event.program}" if event.program else "Enrolled"
            yield Moment(day, "record", title, f"With {self._coach}" * bool(self._coach), by)
            return
        for old, new in ((was_in, self._program), (met_in, self._group), (before, self._coach)):
            if old and not new:
                yield Moment(day, "record", f"Taken out of {old}", "", by)
            elif old != new:
                yield Moment(day, "record", f"Moved to {new}", f"From {old}" * bool(old), by)
        if event.source == SOURCE and event.profile and event_id(event).endswith("-1"):
            names = dict.fromkeys(map(words.detail_name, event.profile))
            yield Moment(day, "record", "Details changed", words.label(", ".join(names)), by)

    def _replaced(self, event: WeighIn | Appointment, gone: list[Event]) -> Event | None:
        alike = (e for e in gone if type(e) is type(event) and self._day(e) == self._day(event))
        old = next(alike, None)
        if old:
            gone.remove(old)
        if isinstance(event, WeighIn):
            # A later table corrects an earlier one's cell without any retraction in the log.
            slot = stamp(event.time), event.source
            earlier, self._weights[slot] = self._weights.get(slot), event
            if event.sheet is not None and earlier and event_key(earlier) not in self._in_force:
                return old or earlier
        return old

    def _removed(self, event: Event, on: date, by: str | None) -> Iterator[Moment]:
        if isinstance(event, WeighIn | Appointment):
            noun = "Weight" if isinstance(event, WeighIn) else "Attendance"
            yield Moment(on, "record", f"{noun} removed", self._dated(event), by)
        elif isinstance(event, Exited) and self._has_left:
            self._has_left = False
            yield Moment(on, "record", "Exit undone", "", by)
        elif isinstance(event, Paused):
            yield Moment(on, "record", "Pause undone", "", by)
        elif isinstance(event, Medication):
            text = f"{in_words(self._day(event))}: {event.status} {words.dose(event)}"
            yield Moment(on, "record", "Medication entry removed", text, by)

    def _action(self, action: Action, on: date, by: str | None) -> Moment:
        if action.replaces and (old := self._contacts.get(action.replaces)):
            self._contacts[action.replaces] = action
            title = "Contact withdrawn" if action.kind == "withdraw" else "Contact edited"
            return Moment(on, "record", title, f"It said: {_contact(old)}. {old.note}", by)
        if action.kind == "contact":
            self._contacts[action.id] = action
            if now := self._standing.get(action.id):
                return Moment(action.on, "contact", _contact(now), now.note, action.by, now)
            return Moment(action.on, "withdrawn", _contact(action), "", action.by)
        alerts = [each for each in self._person.alerts if each.id in action.alert_ids]
        about = ", ".join(KINDS[alert.kind].lower() for alert in alerts)
        until = f" until {in_words(action.until)}" if action.until else ""
        title = f"{words.ACTIONS[action.kind]}{until}: {about}"
        return Moment(action.on, action.kind, title, action.note, action.by)

    def _alert(self, alert: Alert, with_pause: bool) -> Iterator[Moment]:
        label = KINDS[alert.kind]
        if alert.id not in self._told:
            self._told.add(alert.id)
            said = reason(alert.kind, alert.facts, self._unit)
            remark = _CORRECTED * self._person.rested_on_corrected(alert)
            yield Moment(alert.opened_on, "opened", label, said, remark=remark)
        if not (on := alert.resolved_on):
            return
        if self._has_left:
            yield Moment(on, "ended", f"{label} ended with their exit")
        elif with_pause:
            yield Moment(on, "ended", f"{label} ended with the pause")
        elif self._ends_on and on > self._ends_on:
            yield Moment(on, "ended", f"{label} ended with the program")
        else:
            yield Moment(on, "resolved", f"{label} resolved")

    def _target(self, event: Retracted | Confirmed) -> Event | None:
        return self._events.get(id_key(event.target_id))

    def _entry(self, event: Event) -> str:
        if isinstance(event, WeighIn):
            return f"{event.kg / KG_PER[self._unit]:.1f} {self._unit}"
        return words.visit(event) if isinstance(event, Appointment) else ""

    def _dated(self, event: Event) -> str:
        return f"{in_words(self._day(event))}: {self._entry(event)}"

    def _day(self, event: Event) -> date:
        return to_date(day_of(self._person, event))


def _contact(action: Action) -> str:
    if not (action.method and action.outcome):
        return words.ACTIONS["contact"]
    return f"{words.METHODS[action.method]}: {words.OUTCOMES[action.outcome].lower()}"
