"""What the engine is asked to do, and what passes between its steps."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Generic, NamedTuple, TypeVar

from streams.events.schema import Event
from streams.monitor.alerts.decide import Change
from streams.monitor.history import Outcome
from streams.monitor.participant import Participant
from streams.store.contract import NO_RECEIPT, Receipt, Stored, Write

T = TypeVar("T")


class Applied(NamedTuple):
    outcomes: list[Outcome]  # one for each event, in their order
    changes: list[Change]


class Updated(NamedTuple, Generic[T]):
    results: dict[str, T]
    changes: list[Change]


class Batch(NamedTuple):
    """The arguments of `Engine.apply`."""

    events: Sequence[Event]
    receipt: Receipt = NO_RECEIPT
    settle: float = 0
    arrived: float | None = None

    def applied(self, done: Updated[list[Outcome]]) -> Applied:
        theirs = {id: iter(outcomes) for id, outcomes in done.results.items()}
        erased = repeat(Outcome.ERASED)
        return Applied(
            [next(theirs.get(e.participant_id, erased)) for e in self.events], done.changes
        )


class Loaded(NamedTuple):
    at: float
    marks: dict[str, float]
    states: dict[str, Stored]  # the erased are left out


class Draft(NamedTuple, Generic[T]):
    """What the store is about to be given."""

    results: dict[str, T]
    changes: list[Change]
    writes: list[Write]


@dataclass
class Job(Generic[T]):
    """A change to make to each of some participants."""

    pending: list[str]
    change: Callable[[Participant], T]
    receipt: Receipt = NO_RECEIPT
    waiting: Collection[str] = ()  # their alerts wait for `settle` seconds
    settle: float = 0
    sweeping: bool = False
    unsound: Mapping[str, Exception] = field(default_factory=dict)  # they are set aside first
    repaired: bool = False  # those who were set aside are let back
    done: Updated[T] = field(default_factory=lambda: Updated({}, []))
    attempts: int = 0

    @property
    def is_done(self) -> bool:
        return self.attempts > 0 and not self.pending  # a job for nobody still has its receipt

    def accept(self, draft: Draft[T], conflicts: list[str]) -> None:
        """Keeps what was written. Those whom someone else changed first are still pending."""
        self.pending, self.attempts, lost = conflicts, self.attempts + 1, set(conflicts)
        self.done.results.update(draft.results)
        for id in lost:
            del self.done.results[id]
        self.done.changes.extend(each for each in draft.changes if each.participant.id not in lost)


def unchanged(participant: Participant) -> None:
    """The change for a job that only looks at people again."""
