"""One batch: load, apply, refit, score, decide, write. Every change to the store comes this way."""

import random
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from streams.delivery.messages import Route
from streams.errors import Unavailable
from streams.events.schema import Event
from streams.events.times import day_at, midnight, stamp
from streams.monitor.alerts.decide import Change
from streams.monitor.assess import Scorer, assess
from streams.monitor.history import History, Outcome
from streams.monitor.participant import Participant
from streams.monitor.ragged import NEVER
from streams.monitor.rules import Rules
from streams.store import lists, progress
from streams.store.contract import NO_RECEIPT, Message, Receipt, Store, Write

BATCH = 1024
# A watermark older than this means that the workers are behind, and alerts wait.
BEHIND_SECONDS = 60.0
_ATTEMPTS = 30

T = TypeVar("T")


class Updated(NamedTuple, Generic[T]):
    results: dict[str, T]
    changes: list[Change]


class Applied(NamedTuple):
    outcomes: list[Outcome]  # one for each event, in their order
    changes: list[Change]


@dataclass
class Engine:
    store: Store
    rules: Rules
    score: Scorer
    routes: Sequence[Route] = field(default_factory=list)
    clock: Callable[[], float] = time.time

    def apply(
        self, events: Sequence[Event], receipt: Receipt = NO_RECEIPT, *, settle: float = 0
    ) -> Applied:
        """Adds events to their histories. Durable once it returns.

        An event from an earlier day may be the start of a backfill, and half a history looks
        like an absence. Such a participant's alerts wait until `settle` seconds bring no more.
        """
        own: defaultdict[str, list[Event]] = defaultdict(list)
        for event in events:
            own[event.participant_id].append(event)
        backfilled = set()
        if settle:
            today = day_at(self.clock(), self.rules.timezone)
            zone = self.rules.timezone
            backfilled = {e.participant_id for e in events if stamp(e.time).day(zone) < today}

        def add(participant: Participant) -> list[Outcome]:
            return [participant.history.add(event) for event in own[participant.id]]

        results, changes = self.update(own, add, receipt, waiting=backfilled, settle=settle)
        outcomes = {id: iter(each) for id, each in results.items()}
        return Applied([next(outcomes[event.participant_id]) for event in events], changes)

    def sweep(self, limit: int = BATCH) -> Updated[None]:
        """Looks again at those whose deadline the watermark has passed: silence is an event."""
        watermark, behind = self.watermark()
        due = [] if behind else self.store.listed(lists.DUE, limit=limit, up_to=watermark)
        return self.update([id for id, _ in due], lambda _: None) if due else Updated({}, [])

    def watermark(self) -> tuple[float, bool]:
        """The time up to which absence may be judged, and whether it is too far behind."""
        now = self.clock()
        read_to = progress.watermark(self.store.marks())
        return (
            (now, False) if read_to is None else (min(read_to, now), read_to < now - BEHIND_SECONDS)
        )

    def update(
        self,
        ids: Collection[str],
        change: Callable[[Participant], T],
        receipt: Receipt = NO_RECEIPT,
        *,
        waiting: Collection[str] = (),
        settle: float = 0,
    ) -> Updated[T]:
        """Runs `change` on each participant, afresh for any whom someone else changed first."""
        updated: Updated[T] = Updated({}, [])
        pending = list(ids)
        for attempt in range(_ATTEMPTS):
            # Read before the participants, so that they hold at least what it vouches for.
            watermark, behind = self.watermark()
            now = self.clock()
            participants, versions = self._load(pending)
            for participant in participants:
                updated.results[participant.id] = change(participant)
                participant.history.follow_zone(self.rules.timezone)

            ready = np.array([not behind and id not in waiting for id in pending], bool)
            changes, deadlines = self._assess(participants, now if behind else watermark, ready)
            for i in np.flatnonzero(~ready):
                deadlines[i] = now + settle

            messages = self._messages(changes, now)
            writes = [
                _write(participant, version, deadline, messages.get(participant.id, []))
                for participant, version, deadline in zip(
                    participants, versions, deadlines, strict=True
                )
            ]
            pending = self.store.write(writes, receipt)
            lost = set(pending)
            updated.changes.extend(each for each in changes if each.participant.id not in lost)
            if not pending:
                return updated
            time.sleep(random.random() * 0.002 * attempt)  # lets two writers fall out of step
        raise Unavailable("Other writers keep changing the same participants.")

    def _load(self, ids: list[str]) -> tuple[list[Participant], list[int]]:
        found = self.store.load(ids)
        participants = [
            Participant.unpack(stored.state)
            if stored
            else Participant(History(id, self.rules.timezone))
            for id, stored in zip(ids, found, strict=True)
        ]
        return participants, [stored.version if stored else 0 for stored in found]

    def _assess(
        self, participants: list[Participant], moment: float, ready: np.ndarray
    ) -> tuple[list[Change], list[float | None]]:
        if not participants:
            return [], []
        zones = [participant.history.zone for participant in participants]
        day_in = {zone: day_at(moment, zone) for zone in set(zones)}
        today = np.array([day_in[zone] for zone in zones])
        _, changes, next_day = assess(participants, today, self.rules, self.score, ready=ready)
        return changes, [
            None if day == NEVER else midnight(day, zone)
            for day, zone in zip(next_day.tolist(), zones, strict=True)
        ]

    def _messages(self, changes: list[Change], now: float) -> dict[str, list[Message]]:
        messages: defaultdict[str, list[Message]] = defaultdict(list)
        for change in changes:
            for route in self.routes:
                messages[change.participant.id] += route(change, now)
        return messages


def _write(
    participant: Participant, version: int, deadline: float | None, messages: list[Message]
) -> Write:
    before, after = participant.listings, lists.listings(participant, deadline)
    participant.listings = after
    listed = {name: rank for name, rank in after.items() if before.get(name) != rank}
    unlisted = [name for name in before if name not in after]
    return Write(participant.id, version, participant.pack(), listed, unlisted, messages)
