"""What a report is about: people with their histories, from files, an export or the store."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from dataclasses import replace as with_fields
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from streams.errors import WeighpointError
from streams.events.schema import Enrolled, Event, Rejection
from streams.events.times import to_date
from streams.monitor.cohort import Cohort
from streams.monitor.history import entries, log
from streams.monitor.history.add import CONFLICT, OUTCOMES, OVERFLOW, Outcome
from streams.monitor.history.entries import CANCELLED, NOTE, RETRACTION, SCHEDULED
from streams.monitor.history.log import History
from streams.monitor.participant import Participant, participants
from streams.monitor.programs import Programs
from streams.monitor.ragged import Ints
from streams.monitor.rules import Rules
from streams.monitor.states import States


@dataclass(frozen=True)
class Source:
    participants: Sequence[Participant]  # in order of id, each with their history
    rules: Rules  # of their program; the default's where they are in several
    programs: Programs
    lived: bool = False  # their alerts really opened, and coaches could log contacts
    rejections: Sequence[Rejection] = ()
    today: int | None = None  # the day to judge them on, if not the last of the data

    @cached_property
    def simulated(self) -> bool:
        return any(each.simulated for each in self.participants)

    @cached_property
    def last_day(self) -> int:
        """Of the data. By today's date, everyone in an old history would have dropped out."""
        return self.today or max((_last_day(each.history) for each in self.participants), default=0)

    @cached_property
    def cohort(self) -> Cohort:
        """Each person's latest episode, as the monitor sees it at the end of the data."""
        return Cohort(self._states, np.full(len(self._states), self.last_day), self.rules)

    @cached_property
    def parts(self) -> list["Source"]:
        """One for each program that has anyone, with its own rules."""
        if not self.participants:
            return [self]
        everyone, today = self.participants, self.last_day
        split = self.programs.split(self._states, np.full(len(self._states), today))
        if [rules for rules, _ in split] == [self.rules]:
            return [self]
        return [
            with_fields(self, participants=[everyone[i] for i in who], rules=rules, today=today)
            for rules, who in sorted(split, key=lambda each: each[0].name)
        ]

    def only(self, program: str | None) -> "Source":
        """That program's people, or without a name everyone."""
        if program is None:
            return self.parts[0] if len(self.parts) == 1 else self
        for part in self.parts if self.programs.knows(program) else ():
            if part.rules.name == self.programs.of(program).name:
                return part
        names = ", ".join(part.rules.name for part in self.parts)
        raise WeighpointError(f"Nobody is in a program named {program}. There are: {names}.")

    @cached_property
    def _states(self) -> States:
        events = (
            e for each in self.participants for e in _with_details(each.history, self.last_day)
        )
        return log.gather(events, self.rules.timezone).states

    def events(self) -> list[Event]:
        return [event for each in self.participants for event in each.history.portable()]


def gather(
    events: Iterable[Event], rules: Rules
) -> tuple[list[Participant], list[tuple[Event, Outcome]]]:
    """The people, and the events that conflicted or did not fit."""
    gathered = log.gather(events, rules.timezone)
    outcome = gathered.added.outcome
    troubled = (outcome == CONFLICT) | (outcome == OVERFLOW)
    listed = zip(gathered.news.where(troubled), OUTCOMES[outcome[troubled]], strict=True)
    return participants(gathered.states, gathered.histories()), list(listed)


def _last_day(history: History) -> int:
    # Bookings lie ahead. Details and retractions are dated when they were read or typed, which
    # may be years after the rest.
    news = ~history.void & ~np.isin(history.table["kind"], (SCHEDULED, CANCELLED, RETRACTION))
    news[_details(history)] = False
    return int(days_of(history)[news].max(initial=0))


def _with_details(history: History, last_day: int) -> list[Event]:
    """An age or a coach that was read after the data ends still describes them."""
    events, days = history.stated.copy(), days_of(history)
    if (history.table["kind"] < NOTE).any():
        for at in _details(history):
            if days[at] > last_day:
                events[at] = replace(history.entries[at], time=to_date(last_day).isoformat())
    # The retractions that sheets imply are among them, so no row may correct another again.
    return [event if event.sheet is None else replace(event, sheet=None) for event in events]


def _details(history: History) -> list[int]:
    notes = np.flatnonzero(history.table["kind"] == NOTE).tolist()
    return [at for at in notes if isinstance(e := history.stated[at], Enrolled) and e.details_only]


def days_of(history: History) -> Ints:
    return entries.days_of(history.table)
