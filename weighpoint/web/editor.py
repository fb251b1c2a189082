"""Makes and withdraws the events of one change to one person, and checks their days."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

import msgspec
from msgspec.structs import replace

from streams.errors import WeighpointError
from streams.events.identity import event_id
from streams.events.schema import Appointment, Attendance, Event, Retracted
from streams.events.times import in_words, to_date, to_day
from streams.monitor.history.episode import Episode
from streams.monitor.participant import Participant, cohort_of
from streams.monitor.programs import Programs
from streams.monitor.ragged import NEVER
from streams.monitor.rules import Rules
from weighpoint.web.slips import Doubt

SOURCE = "coach"
_LONG_AGO_DAYS = 180  # beyond this, a wrong year is likelier than a late entry


@dataclass
class Editor:
    participant: Participant
    programs: Programs
    now: float
    request_id: str
    _made: int = 0

    @property
    def rules(self) -> Rules:
        return self.programs.of(self.participant.program)

    @cached_property
    def episode(self) -> Episode:
        return cohort_of([self.participant], self.rules).episode(0)

    @cached_property
    def in_force(self) -> list[Event]:
        return self.participant.history.in_force()

    @property
    def today(self) -> date:
        return self._local.date()

    @property
    def _local(self) -> datetime:
        return datetime.fromtimestamp(self.now, ZoneInfo(self.participant.zone))

    def new(self, kind: type[Event], **fields: Any) -> Event:
        common = {"participant_id": self.participant.id, "source": SOURCE}
        time = self._local.isoformat(timespec="milliseconds")
        return self.anew(msgspec.convert(common | {"time": time} | fields, kind))

    def anew(self, event: Event, **fields: Any) -> Event:
        """With an id of its own: a derived one would stay void if it was ever retracted."""
        self._made += 1
        return replace(event, event_id=self.id_of(self._made), revision=0, sheet=None, **fields)

    def visit(self, day: date, status: Attendance, **fields: Any) -> Event:
        if status in ("attended", "missed"):
            self.check_day(day, doubting=False)
        return self.new(Appointment, time=str(day), status=status, **fields)

    def withdraw(self, wrong: list[Event]) -> list[Event]:
        """A retraction voids every event with its id, so the others get ids of their own."""
        kept = [self.anew(each) for each in self.namesakes(wrong) if each not in wrong]
        ids = sorted(set(map(event_id, wrong)))
        return [*kept, *(self.new(Retracted, target_id=id) for id in ids)]

    def namesakes(self, events: list[Event]) -> list[Event]:
        ids = set(map(event_id, events))
        return [each for each in self.in_force if event_id(each) in ids]

    def check_day(self, day: date, *, doubting: bool) -> None:
        """For something that has happened."""
        ago, episode, named = (self.today - day).days, self.episode, in_words(day)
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
            self.doubt_if_long_ago(day)

    def doubt_if_long_ago(self, day: date) -> None:
        if (ago := (self.today - day).days) > _LONG_AGO_DAYS:
            raise Doubt(f"{in_words(day)} is {ago:,} days ago. Is the date right?")

    def id_of(self, number: int) -> str:
        """Of the event that this change makes first, second and so on."""
        return f"{SOURCE}-{self.request_id}-{number}"
