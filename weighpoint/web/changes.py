"""Turns a coach's change into the ordinary events that make it."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, assert_never
from zoneinfo import ZoneInfo

import msgspec
from msgspec.structs import replace

from streams.errors import WeighpointError
from streams.events.identity import content_key, event_id
from streams.events.schema import (
    CLINIC,
    Appointment,
    Confirmed,
    Enrolled,
    Event,
    Exited,
    Paused,
    Resumed,
    Retracted,
    WeighIn,
)
from streams.events.times import Clock, Stamp, stamp, to_day
from streams.monitor.participant import Participant
from weighpoint.web import commands

SOURCE = "coach"


@dataclass
class Changes:
    participant: Participant
    now: float
    request_id: str
    _made: int = 0

    def events(self, change: commands.Change) -> list[Event]:
        history = self.participant.history
        if any(each.event_id == self._id(1) for each in history.entries):
            return []
        match change:
            case commands.Weigh():
                return self._weigh(change)
            case commands.Correct():
                old = self._target(change.target, WeighIn)
                right = self._anew(old, weight=change.weight, unit=change.unit)
                return [right, *self._withdraw([old])]
            case commands.Accept():
                return self._accept(self._target(change.target, WeighIn))
            case commands.Reject():
                return self._withdraw([self._target(change.target, WeighIn, Appointment, Exited)])
            case commands.Attend():
                return self._attend(change)
            case commands.Pause():
                self._check_in_program()
                return [self._new(Paused, until=change.until)]
            case commands.Resume():
                return [self._new(Resumed)]
            case commands.Exit():
                return [self._new(Exited, reason=change.reason)]
            case commands.Reassign():
                return self._reassign(change.coach)
            case _:
                assert_never(change)

    def _weigh(self, change: commands.Weigh) -> list[Event]:
        # Typing a day's weight again means the first was wrong; left alone, the lower would win.
        day = str(change.on or self._local.date())
        typed_before: list[Event] = [
            each
            for each in self._in_force
            if isinstance(each, WeighIn)
            and each.time == day
            and event_id(each).startswith(f"{SOURCE}-")
        ]
        source = CLINIC if change.staff_measured else SOURCE
        reading = self._new(
            WeighIn, time=day, source=source, weight=change.weight, unit=change.unit
        )
        return [reading, *self._withdraw(typed_before)]

    def _accept(self, reading: Event) -> list[Event]:
        if len(self._namesakes([reading])) == 1:
            return [self._new(Confirmed, target_id=event_id(reading))]
        own = self._anew(reading)
        return [own, self._new(Confirmed, target_id=own.event_id), *self._withdraw([reading])]

    def _attend(self, change: commands.Attend) -> list[Event]:
        # Among one day's events attended wins, so a correction has to retract the others.
        person, day = self.participant, change.on or self._local.date()
        marked: list[Event] = [
            each
            for each in self._in_force
            if isinstance(each, Appointment)
            and each.status not in (change.status, "scheduled")
            and stamp(each.time).day(person.zone_for(each.timezone)) == to_day(day)
        ]
        return [
            self._new(Appointment, time=str(day), status=change.status),
            *self._withdraw(marked),
        ]

    def _reassign(self, coach: str) -> list[Event]:
        person, details = self.participant, {"coach": coach, "details_only": True}
        events = [self._new(Enrolled, **details)]
        # An enrolment stamped 23:59 or tomorrow would otherwise hand them back when it comes.
        enrolments = [
            stamp(note.time).local_ms(person.zone_for(note.timezone))
            for note in self._in_force
            if isinstance(note, Enrolled) and note.coach
        ]
        if (last := max(enrolments, default=0)) >= stamp(events[0].time).local_ms(person.zone):
            events.append(self._new(Enrolled, time=Stamp(last + 1, Clock.WALL).text(), **details))
        return events

    def _check_in_program(self) -> None:
        if not self.participant.in_program:
            raise WeighpointError("They have left the program. A manager can enrol them again.")

    def _withdraw(self, wrong: list[Event]) -> list[Event]:
        """A retraction voids every event with its id, so the others get ids of their own."""
        kept = [self._anew(each) for each in self._namesakes(wrong) if each not in wrong]
        ids = sorted(set(map(event_id, wrong)))
        return [*kept, *(self._new(Retracted, target_id=id) for id in ids)]

    def _namesakes(self, events: list[Event]) -> list[Event]:
        ids = set(map(event_id, events))
        return [each for each in self._in_force if event_id(each) in ids]

    def _target(self, name: str, *kinds: type[Event]) -> Event:
        for each in self._in_force:
            if isinstance(each, kinds) and name in (content_key(each).hex(), each.event_id):
                return each
        raise WeighpointError("That entry is no longer there. Someone may have changed it.")

    def _new(self, kind: type[Event], **fields: Any) -> Event:
        common = {"participant_id": self.participant.id, "source": SOURCE}
        time = self._local.isoformat(timespec="milliseconds")
        return self._anew(msgspec.convert(common | {"time": time} | fields, kind))

    def _anew(self, event: Event, **fields: Any) -> Event:
        """With an id of its own: a derived one would stay void if it was ever retracted."""
        self._made += 1
        return replace(event, event_id=self._id(self._made), revision=0, sheet=None, **fields)

    def _id(self, number: int) -> str:
        return f"{SOURCE}-{self.request_id}-{number}"

    @cached_property
    def _in_force(self) -> list[Event]:
        return self.participant.history.in_force()

    @property
    def _local(self) -> datetime:
        return datetime.fromtimestamp(self.now, ZoneInfo(self.participant.zone))
