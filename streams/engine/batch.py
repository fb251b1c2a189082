"""What the engine is asked to do, and what it answers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from msgspec import structs

from streams.database.offsets import Advance
from streams.database.outbox import Message
from streams.database.schedule import Midnight
from streams.events.schema import Event, Rejection
from streams.monitor.actions import Action
from streams.monitor.alerts import Transition
from streams.monitor.history.add import ERASED, OUTCOMES, Added, News, Outcome
from streams.monitor.participant import Participant
from streams.monitor.ragged import NONE, Ints
from streams.monitor.states import States
from streams.monitor.step import days_at


@dataclass(frozen=True)
class Batch:
    events: Sequence[Event] = ()
    ids: Sequence[str] = ()  # who else is judged
    by: str | None = None
    import_id: str | None = None
    # For all events or for each: it came from a feed, which may be partway through someone's past.
    fed: bool | Sequence[bool] = False
    arrived: float | None = None  # when the first event reached the broker
    # A coach's actions about each of `ids`, from their state as the commit will find it.
    answer: Callable[[Participant], Sequence[Action]] | None = None
    lists_only: bool = False  # no rule runs, and every alert stays as it is
    surveyed: bool = False  # stopped feeds are known, so no absence need wait for that

    # Written in the same commit.
    rejections: Sequence[Rejection] = ()
    messages: Sequence[Message] = ()
    advance: Advance | None = None
    walked: tuple[Midnight, Midnight] | None = None

    @property
    def everyone(self) -> list[str]:
        return list(dict.fromkeys([*[event.participant_id for event in self.events], *self.ids]))

    def under(self, aliases: Mapping[str, str]) -> "Batch":
        """What comes for a record that was merged goes to the one that was kept."""
        if not aliases or aliases.keys().isdisjoint(self.everyone):
            return self
        ids = (aliases.get(each.participant_id, each.participant_id) for each in self.events)
        pairs = zip(self.events, ids, strict=True)
        return replace(self, events=[structs.replace(e, participant_id=id) for e, id in pairs])

    def news_for(self, states: States, now: float) -> tuple[News, Ints]:
        """Its events, less those of the erased, who have no state; and their places in it."""
        owner = states.places_of([event.participant_id for event in self.events])
        places, events = np.flatnonzero(owner >= 0), self.events
        if len(places) < len(events):
            events = [events[i] for i in places.tolist()]
        fed = np.full(len(owner), self.fed, bool)[places]
        owner, size = owner[places], len(places)
        fed_on = np.where(fed, days_at(now, states)[owner], NONE) if fed.any() else NONE
        imported = np.full(size, bool(self.import_id))
        return News(events, owner, np.full(size, now), imported, fed_on), places

    def outcomes(self, places: Ints, added: Added) -> list[Outcome]:
        """One for each of its events, given what became of those at these places."""
        numbers = np.full(len(self.events), ERASED)
        numbers[places] = added.outcome
        outcomes: list[Outcome] = OUTCOMES[numbers].tolist()
        return outcomes


class Applied(NamedTuple):
    outcomes: list[Outcome]  # one for each event, in their order
    transitions: list[Transition]
    waiting: list[str]  # those with an alert that waits
