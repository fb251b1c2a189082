"""Turns a coach's change into the ordinary events that make it."""

from dataclasses import dataclass
from datetime import date, datetime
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
    Attendance,
    Confirmed,
    Enrolled,
    Event,
    Exited,
    Medication,
    Paused,
    Profile,
    Resumed,
    Retracted,
    WeighIn,
)
from streams.events.times import Clock, Stamp, in_words, stamp, to_date, to_day
from streams.monitor.history.episode import NAME_FIELDS, Episode
from streams.monitor.participant import Participant, cohort_of
from streams.monitor.programs import Programs
from streams.monitor.ragged import NEVER
from streams.monitor.rules import Rules
from weighpoint.web import commands, profile
from weighpoint.web.sheet import Cells, cells_of
from weighpoint.web.slips import Doubt

SOURCE = "coach"
_WEEK_MINUTES = 7 * 24 * 60
_LONG_AGO_DAYS = 180  # beyond this, a wrong year is likelier than a late entry


@dataclass
class Changes:
    participant: Participant
    programs: Programs
    now: float
    request_id: str
    _made: int = 0

    def events(self, change: commands.Change | commands.Mark) -> list[Event]:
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
                kinds = WeighIn, Appointment, Medication, Exited
                return self._reject(self._target(change.target, *kinds))
            case commands.Attend():
                return self._attend(change)
            case commands.Medicate():
                return self._medicate(change)
            case commands.Pause():
                self._check_in_program()
                return [self._new(Paused, until=change.until)]
            case commands.Resume():
                return [self._new(Resumed)]
            case commands.Exit():
                return [self._new(Exited, reason=change.reason)]
            case commands.Reassign():
                return self._details(coach=change.coach)
            case commands.Move():
                return self._move(change)
            case commands.Edit():
                return self._edit(change)
            case commands.Mark():
                return self._mark(change)
            case _:
                assert_never(change)

    def _weigh(self, change: commands.Weigh) -> list[Event]:
        day = change.on or self._local.date()
        self._check_day(day, doubting=not change.anyway)
        cells = cells_of(self.participant, day, self.rules)
        if cells.by_staff and not (change.staff_measured or change.anyway):
            raise Doubt(
                f"Staff measured {cells.weight(change.unit):g} {change.unit} that day. "
                "That weight stays, and this one would be kept beside it."
            )
        # Typing a day's weight again means the first was wrong; left alone, the lower would win.
        wrong: list[Event] = [
            each
            for each in self._in_force
            if isinstance(each, WeighIn) and (each.time, each.source) == (str(day), SOURCE)
        ]
        if change.staff_measured:
            wrong += cells.weights
        source = CLINIC if change.staff_measured else SOURCE
        reading = self._new(
            WeighIn, time=str(day), source=source, weight=change.weight, unit=change.unit
        )
        return [reading, *self._withdraw(wrong)]

    def _mark(self, row: commands.Mark) -> list[Event]:
        """Only a cell that differs from what the sheet showed is changed."""
        cells, status = cells_of(self.participant, row.on, self.rules), row.status
        saved, weighed = cells.weight(row.unit), row.weight != row.was_weight
        timed = row.minutes != row.was_minutes
        make_up = row.make_up if row.make_up != row.was_make_up else bool(cells.make_ups)
        new_minutes = timed and row.minutes is not None
        if (new_minutes or (weighed and row.weight is not None)) and not make_up:
            status = status or "attended"
        marked = status != row.was_status
        status = status if marked else cells.status
        keeps_weight = row.weight is not None if weighed else cells.by_staff
        if (keeps_weight or new_minutes) and status in ("missed", "cancelled") and not make_up:
            has = "a weight" if keeps_weight else "minutes"
            raise WeighpointError(f"Marked as absent, but has {has}. Clear one or the other.")
        if new_minutes and not 0 <= (row.minutes or 0) <= _WEEK_MINUTES:
            raise WeighpointError(f"A week's minutes are from 0 to {_WEEK_MINUTES:,}.")
        if not row.anyway:
            if marked and cells.status not in (row.was_status, status):
                raise Doubt(f"Someone has since changed this to {cells.status or 'unmarked'}.")
            if weighed and saved not in (row.was_weight, row.weight):
                now = f"changed it to {saved:g} {row.unit}" if saved else "cleared it"
                raise Doubt(f"Someone has since {now}.")
            if timed and cells.minutes not in (row.was_minutes, row.minutes):
                raise Doubt("Someone has since changed the minutes.")
            if make_up and not cells.make_ups and self._made_up_in_the_week_of(row.on):
                raise Doubt("They have another make-up that week, and the CDC counts only one.")

        minutes = row.minutes if timed else cells.minutes
        events, wrong = self._visits(row.on, cells, status, make_up, minutes)
        if weighed and row.weight != saved:
            wrong += cells.weights
            if row.weight is not None:
                self._check_day(row.on, doubting=not row.anyway)
                amount = {"weight": row.weight, "unit": row.unit}
                events.append(self._new(WeighIn, time=str(row.on), source=CLINIC, **amount))
        return [*events, *self._withdraw(wrong)]

    def _visits(
        self,
        day: date,
        cells: Cells,
        status: Attendance | None,
        make_up: bool,
        minutes: float | None,
    ) -> tuple[list[Event], list[Event]]:
        """The events that make a day's visits so, and those that are then wrong."""
        events, wrong, came = list[Event](), list[Event](), status == "attended"
        if status != cells.status:
            wrong += cells.visits
            if status:
                events.append(self._visit(day, status, activity_minutes=minutes if came else None))
        if not make_up:
            wrong += cells.make_ups
        elif not cells.make_ups:
            own = None if came else minutes
            events.append(self._visit(day, "attended", make_up=True, activity_minutes=own))
        kept = [each for each in (cells.visits if came else cells.make_ups) if each not in wrong]
        if (old := cells.session if cells.session in kept else next(iter(kept), None)) and (
            old.activity_minutes != minutes
        ):
            events.append(self._anew(old, activity_minutes=minutes))
            wrong.append(old)
        return events, wrong

    def _made_up_in_the_week_of(self, day: date) -> bool:
        made_up = (e for e in self._in_force if isinstance(e, Appointment) and e.make_up)
        weeks = (to_date(self._day_of(each)).isocalendar()[:2] for each in made_up)
        return day.isocalendar()[:2] in weeks

    def _visit(self, day: date, status: Attendance, **fields: Any) -> Event:
        if status in ("attended", "missed"):
            self._check_day(day, doubting=False)
        return self._new(Appointment, time=str(day), status=status, **fields)

    def _reject(self, entry: Event) -> list[Event]:
        if not isinstance(entry, Exited):
            return self._withdraw([entry])
        # An exit that was recorded twice is one exit.
        exits = [each for each in self._in_force if isinstance(each, Exited)]
        this_episode = [each for each in exits if self._day_of(each) >= self._episode.exited_on]
        return self._withdraw([entry, *(this_episode if entry in this_episode else ())])

    def _accept(self, reading: Event) -> list[Event]:
        if len(self._namesakes([reading])) == 1:
            return [self._new(Confirmed, target_id=event_id(reading))]
        own = self._anew(reading)
        return [own, self._new(Confirmed, target_id=own.event_id), *self._withdraw([reading])]

    def _attend(self, change: commands.Attend) -> list[Event]:
        # Among one day's events attended wins, so a correction has to retract the others.
        day = change.on or self._local.date()
        visits = cells_of(self.participant, day, self.rules).visits
        others: list[Event] = [each for each in visits if each.status != change.status]
        return [self._visit(day, change.status), *self._withdraw(others)]

    def _medicate(self, change: commands.Medicate) -> list[Event]:
        day = change.on or self._local.date()
        self._check_day(day, doubting=False)
        if not change.anyway:
            self._doubt_if_long_ago(day)
        told = {"status", "drug"} | (
            {"dose_mg", "days_supply"} if change.status == "dispensed" else set()
        )
        entry = self._new(Medication, time=str(day), **change.model_dump(include=told))
        # Typing a day's entry again corrects it. Two supplies would add up, and hide a late refill.
        wrong: list[Event] = [
            each
            for each in self._in_force
            if isinstance(each, Medication)
            and (each.time, each.source, each.status) == (str(day), SOURCE, change.status)
            and (each.drug or "").casefold() == (change.drug or "").casefold()
        ]
        return [entry, *self._withdraw(wrong)]

    def _move(self, change: commands.Move) -> list[Event]:
        new, person = self.programs.of(change.program), self.participant
        if new is self.rules and not person.unknown_program:
            return []
        end, ends_on = self._episode.end(self.rules), None
        if not person.in_program:  # or a longer program would bring back someone who has finished
            ends_on = to_date(end) if end < to_day(self._local.date()) else None
        elif change.keep_dates:
            pass
        elif new.length_days:
            ends_on = to_date(
                max(to_day(self._local.date()), self._episode.start) + new.length_days
            )
        elif self._episode.ends_on is not None:
            ends_on = date.max  # an end can be replaced, but not unsaid
        return self._details(program=new.name, ends_on=ends_on)

    def _edit(self, change: commands.Edit) -> list[Event]:
        episode = self._episode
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
        events = [self._new(Enrolled, **details)]
        # An enrolment dated 23:59 or tomorrow would otherwise undo this when it comes.
        enrolments = [
            stamp(note.time).local_ms(person.zone_for(note.timezone))
            for note in self._in_force
            if isinstance(note, Enrolled)
        ]
        if (last := max(enrolments, default=0)) >= stamp(events[0].time).local_ms(person.zone):
            events.append(self._new(Enrolled, time=Stamp(last + 1, Clock.WALL).text(), **details))
        return events

    def _check_day(self, day: date, *, doubting: bool) -> None:
        """For something that has happened."""
        ago, episode, named = (self._local.date() - day).days, self._episode, in_words(day)
        if ago < 0:
            raise WeighpointError(f"{named} has not come yet.")
        if to_day(day) < episode.first_day:
            again = in_words(to_date(episode.first_day))
            raise WeighpointError(f"{named} is before they started again on {again}.")
        if doubting and ago and to_day(day) < episode.start < NEVER:
            raise Doubt(
                f"{named} is before their start on {in_words(to_date(episode.start))}, "
                "so this may become the weight that their progress is measured from."
            )
        if doubting:
            self._doubt_if_long_ago(day)

    def _doubt_if_long_ago(self, day: date) -> None:
        if (ago := (self._local.date() - day).days) > _LONG_AGO_DAYS:
            raise Doubt(f"{in_words(day)} is {ago:,} days ago. Is the date right?")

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

    def _day_of(self, event: Event) -> int:
        return stamp(event.time).day(self.participant.zone_for(event.timezone))

    @property
    def rules(self) -> Rules:
        return self.programs.of(self.participant.program)

    @cached_property
    def _episode(self) -> Episode:
        return cohort_of([self.participant], self.rules).episode(0)

    @cached_property
    def _in_force(self) -> list[Event]:
        return self.participant.history.in_force()

    @property
    def _local(self) -> datetime:
        return datetime.fromtimestamp(self.now, ZoneInfo(self.participant.zone))
