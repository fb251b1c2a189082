"""Turns a coach's change into the ordinary events that make it."""

from datetime import date
from typing import Any, assert_never

from streams.errors import WeighpointError
from streams.events.identity import content_key, event_id
from streams.events.schema import (
    CLINIC,
    Appointment,
    Confirmed,
    Enrolled,
    Event,
    Exited,
    Medication,
    Paused,
    Profile,
    Resumed,
    WeighIn,
)
from streams.events.times import Clock, Stamp, stamp, to_date, to_day
from streams.monitor.history.episode import NAME_FIELDS
from weighpoint.web import commands, marks, profile
from weighpoint.web.editor import SOURCE, Editor
from weighpoint.web.record import day_of
from weighpoint.web.sheet import cells_of
from weighpoint.web.slips import Doubt


class Changes(Editor):
    def events(self, change: commands.Change | commands.Mark) -> list[Event]:
        history = self.participant.history
        if any(each.event_id == self.id_of(1) for each in history.entries):
            return []
        match change:
            case commands.Weigh():
                return self._weigh(change)
            case commands.Correct():
                old = self._target(change.target, WeighIn)
                right = self.anew(old, weight=change.weight, unit=change.unit)
                return [right, *self.withdraw([old])]
            case commands.Accept():
                return self._accept(self._target(change.target, WeighIn))
            case commands.Reject():
                kinds = WeighIn, Appointment, Medication, Exited
                return self._reject(self._target(change.target, *kinds))
            case commands.Attend():
                return self._attend(change)
            case commands.Medicate():
                return self._medicate(change)
            case commands.Pause():
                self._check_in_program()
                return [self.new(Paused, until=change.until)]
            case commands.Resume():
                return [self.new(Resumed)]
            case commands.Exit():
                return [self.new(Exited, reason=change.reason)]
            case commands.Reassign():
                return self._details(coach=change.coach)
            case commands.Move():
                return self._move(change)
            case commands.Edit():
                return self._edit(change)
            case commands.Mark():
                return marks.events_for(self, change)
            case _:
                assert_never(change)

    def _weigh(self, change: commands.Weigh) -> list[Event]:
        day = change.on or self.today
        self.check_day(day, doubting=not change.anyway)
        cells = cells_of(self.participant, day, self.rules)
        if cells.by_staff and not (change.staff_measured or change.anyway):
            raise Doubt(
                f"Staff measured {cells.weight(change.unit):g} {change.unit} that day. "
                "That weight stays, and this one would be kept beside it."
            )
        # Typing a day's weight again means the first was wrong; left alone, the lower would win.
        wrong: list[Event] = [
            each
            for each in self.in_force
            if isinstance(each, WeighIn) and (each.time, each.source) == (str(day), SOURCE)
        ]
        if change.staff_measured:
            wrong += cells.weights
        source = CLINIC if change.staff_measured else SOURCE
        reading = self.new(
            WeighIn, time=str(day), source=source, weight=change.weight, unit=change.unit
        )
        return [reading, *self.withdraw(wrong)]

    def _reject(self, entry: Event) -> list[Event]:
        if not isinstance(entry, Exited):
            return self.withdraw([entry])
        # An exit that was recorded twice is one exit.
        exits = [each for each in self.in_force if isinstance(each, Exited)]
        this_episode = [
            each for each in exits if day_of(self.participant, each) >= self.episode.exited_on
        ]
        return self.withdraw([entry, *(this_episode if entry in this_episode else ())])

    def _accept(self, reading: Event) -> list[Event]:
        if len(self.namesakes([reading])) == 1:
            return [self.new(Confirmed, target_id=event_id(reading))]
        own = self.anew(reading)
        return [own, self.new(Confirmed, target_id=own.event_id), *self.withdraw([reading])]

    def _attend(self, change: commands.Attend) -> list[Event]:
        # Among one day's events attended wins, so a correction has to retract the others.
        day = change.on or self.today
        visits = cells_of(self.participant, day, self.rules).visits
        others: list[Event] = [each for each in visits if each.status != change.status]
        return [self.visit(day, change.status), *self.withdraw(others)]

    def _medicate(self, change: commands.Medicate) -> list[Event]:
        day = change.on or self.today
        self.check_day(day, doubting=False)
        if not change.anyway:
            self.doubt_if_long_ago(day)
        told = {"status", "drug"} | (
            {"dose_mg", "days_supply"} if change.status == "dispensed" else set()
        )
        entry = self.new(Medication, time=str(day), **change.model_dump(include=told))
        # Typing a day's entry again corrects it. Two supplies would add up, and hide a late refill.
        wrong: list[Event] = [
            each
            for each in self.in_force
            if isinstance(each, Medication)
            and (each.time, each.source, each.status) == (str(day), SOURCE, change.status)
            and (each.drug or "").casefold() == (change.drug or "").casefold()
        ]
        return [entry, *self.withdraw(wrong)]

    def _move(self, change: commands.Move) -> list[Event]:
        new, person = self.programs.of(change.program), self.participant
        if new is self.rules and not person.unknown_program:
            return []
        end, ends_on = self.episode.end(self.rules), None
        if not person.in_program:  # or a longer program would bring back someone who has finished
            ends_on = to_date(end) if end < to_day(self.today) else None
        elif change.keep_dates:
            pass
        elif new.length_days:
            ends_on = to_date(max(to_day(self.today), self.episode.start) + new.length_days)
        elif self.episode.ends_on is not None:
            ends_on = date.max  # an end can be replaced, but not unsaid
        return self._details(program=new.name, ends_on=ends_on)

    def _edit(self, change: commands.Edit) -> list[Event]:
        episode = self.episode
        given = change.model_dump(exclude={"action", "request_id", "group"}, exclude_none=True)
        known = episode.profile | {
            "name": episode.name,
            "height_cm": profile.height_cm(episode.profile),
        }
        new: Profile = {n: v or None for n, v in given.items() if (v or None) != known.get(n)}
        # An import may have given these under other names, which would still be read.
        for name, spellings in (
            ("name", NAME_FIELDS),
            ("height_cm", profile.heights(episode.profile)),
        ):
            if name in new:
                new = {each: None for each in spellings if each in episode.profile} | new
        if change.group not in (None, episode.group or ""):
            return self._details(
                profile=new, group=change.group or None, leaves_group=not change.group
            )
        return self._details(profile=new) if new else []

    def _details(self, **details: Any) -> list[Event]:
        person, details = self.participant, details | {"details_only": True}
        events = [self.new(Enrolled, **details)]
        # An enrolment dated 23:59 or tomorrow would otherwise undo this when it comes.
        enrolments = [
            stamp(note.time).local_ms(person.zone_for(note.timezone))
            for note in self.in_force
            if isinstance(note, Enrolled)
        ]
        if (last := max(enrolments, default=0)) >= stamp(events[0].time).local_ms(person.zone):
            events.append(self.new(Enrolled, time=Stamp(last + 1, Clock.WALL).text(), **details))
        return events

    def _check_in_program(self) -> None:
        if not self.participant.in_program:
            raise WeighpointError("They have left the program. A manager can enrol them again.")

    def _target(self, name: str, *kinds: type[Event]) -> Event:
        for each in self.in_force:
            if isinstance(each, kinds) and name in (content_key(each).hex(), each.event_id):
                return each
        raise WeighpointError("That entry is no longer there. Someone may have changed it.")
