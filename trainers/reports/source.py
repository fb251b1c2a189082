"""What a report is about: people with their histories, from files, an export or the store."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streams.events.schema import Event, Rejection
from streams.events.times import DAY_MS, MINUTE_MS, stamp
from streams.monitor.cohort import Cohort
from streams.monitor.entries import CANCELLED, ENTRY, SCHEDULED, VOID
from streams.monitor.history import History, Outcome
from streams.monitor.participant import Participant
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
        histories = [each.history for each in self.participants]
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
    table = np.frombuffer(history.entries, ENTRY)
    plan = (table["kind"] == SCHEDULED) | (table["kind"] == CANCELLED)
    table = table[~plan & (table["flags"] & VOID == 0)]
    days = (table["ms"] + table["offset"].astype(np.int64) * MINUTE_MS) // DAY_MS
    noted = [stamp(note.time).day(history.zone_for(note.timezone)) for note in history.notes]
    return max([int(days.max(initial=0)), *noted])
