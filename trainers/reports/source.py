"""What a report is about: people with their histories, from files, an export or the store."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from streams.events.schema import Enrolled, Event, Note, Rejection, Retracted
from streams.events.times import stamp, to_date
from streams.monitor.cohort import Cohort
from streams.monitor.entries import CANCELLED, SCHEDULED, VOID
from streams.monitor.history import History, Outcome
from streams.monitor.participant import Participant
from streams.monitor.records import Records
from streams.monitor.rules import Rules
from streams.snapshot import portable_events


@dataclass(frozen=True)
class Source:
    participants: Sequence[Participant]
    rules: Rules
    lived: bool = False  # their alerts really opened, and coaches could log contacts
    rejections: Sequence[Rejection] = ()

    @cached_property
    def simulated(self) -> bool:
        return any(each.history.simulated for each in self.participants)

    @cached_property
    def last_day(self) -> int:
        """Of the data. By today's date, everyone in an old history would have dropped out."""
        return max((_last_day(each.history) for each in self.participants), default=0)

    @cached_property
    def cohort(self) -> Cohort:
        """Each person's latest stay, as the monitor sees it at the end of the data."""
        histories = [_with_details(each.history, self.last_day) for each in self.participants]
        return Cohort(histories, np.full(len(histories), self.last_day), self.rules, day_over=True)

    def events(self) -> list[Event]:
        return [event for each in self.participants for event in portable_events(each)]


def gather(
    events: Iterable[Event], rules: Rules
) -> tuple[list[Participant], list[tuple[Event, Outcome]]]:
    """The people, and the events that conflicted or did not fit."""
    people, troubled = dict[str, Participant](), list[tuple[Event, Outcome]]()
    for event in events:
        if (id := event.participant_id) not in people:
            people[id] = Participant(History(id, rules.timezone))
        if (outcome := people[id].history.add(event)) in (Outcome.CONFLICT, Outcome.OVERFLOW):
            troubled.append((event, outcome))
    for each in people.values():
        each.history.follow_zone(rules.timezone)
    return [people[id] for id in sorted(people)], troubled


def _last_day(history: History) -> int:
    records = Records([history])
    table = records.table
    plan = (table["kind"] == SCHEDULED) | (table["kind"] == CANCELLED)
    days = records.day[~plan & (table["flags"] & VOID == 0)]
    # These two are dated when they were read or typed, which may be years after the rest.
    news = [n for n in history.notes if not (_is_details(n) or isinstance(n, Retracted))]
    return max([int(days.max(initial=0)), *(_day(note, history) for note in news)])


def _with_details(history: History, last_day: int) -> History:
    """An age or a coach that was read after the data ends still describes them."""

    def in_time(note: Note) -> Note:
        late = history.entries and _is_details(note) and _day(note, history) > last_day
        return replace(note, time=to_date(last_day).isoformat()) if late else note

    described = replace(history)
    described.notes = list(map(in_time, history.notes))
    return described


def _is_details(note: Note) -> bool:
    return isinstance(note, Enrolled) and note.details_only


def _day(note: Note, history: History) -> int:
    return stamp(note.time).day(history.zone_for(note.timezone))
