"""One batch: load, apply, refit, score, decide, write. Every change to the store comes this way."""

import random
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import TypeVar

import numpy as np

from streams import failures, metrics
from streams.delivery.messages import Route
from streams.errors import Unavailable, WeighpointError
from streams.events.schema import Event
from streams.events.times import day_at, midnight, stamp
from streams.jobs import Applied, Batch, Draft, Job, Loaded, Updated, unchanged
from streams.monitor.alerts.decide import Change, Hold
from streams.monitor.alerts.risk import Risk
from streams.monitor.assess import Scorer, assess
from streams.monitor.cohort import Cohort
from streams.monitor.history import History, Outcome
from streams.monitor.participant import Participant
from streams.monitor.ragged import NEVER, Bools
from streams.monitor.rules import Rules
from streams.quarantine import Quarantine, SetAside, cause
from streams.store import erasure, lists, progress
from streams.store.contract import NO_RECEIPT, NOBODY, Message, Receipt, Store, Stored, Write
from streams.store.lists import DAMAGED
from streams.watch import Watch

BATCH = 1024
# A watermark older than this means that the workers are behind, and alerts wait.
BEHIND_SECONDS = 60.0
_ATTEMPTS = 30
_ENTRY_BYTES_AT_ONCE = 6_000_000

T = TypeVar("T")


@dataclass
class Engine:
    store: Store
    rules: Rules
    score: Scorer
    routes: Sequence[Route] = field(default_factory=list)
    clock: Callable[[], float] = time.time
    failure_limit: int = 20
    state_bytes: float = field(default=0, init=False)  # the mean of those last loaded

    @cached_property
    def watch(self) -> Watch:
        return Watch(self.store, lambda: self.rules, lambda: self.watermark()[0] or self.clock())

    @property
    def quarantine(self) -> Quarantine:
        return Quarantine(self.store, self.failure_limit, self.clock())

    def apply(
        self,
        events: Sequence[Event],
        receipt: Receipt = NO_RECEIPT,
        settle: float = 0,
        arrived: float | None = None,
    ) -> Applied:
        """Adds events to their histories. Durable once it returns.

        An event from an earlier day may be the start of a backfill, and half a history looks
        like an absence. Such a participant's alerts wait until `settle` seconds bring no more.
        """
        batch, began = Batch(events, receipt, settle, arrived), self.clock()
        return self.finish(batch, self.job_for(batch), began)

    def sweep(self, limit: int = BATCH) -> Updated[None]:
        """Looks again at those whose deadline the watermark has passed: silence is an event."""
        watermark, behind = self.watermark()
        due = [] if behind else self.store.listed(lists.DUE, limit=limit, up_to=watermark)
        if not (ids := [id for id, _ in due]):
            return Updated({}, [])
        try:
            return self.run(Job(ids, unchanged, sweeping=True))
        except WeighpointError:
            raise
        except Exception:
            failures.examine(self, ids)
            return self.run(Job(ids, unchanged, sweeping=True))

    def update(self, ids: Collection[str], change: Callable[[Participant], T]) -> Updated[T]:
        return self.run(Job(list(ids), change))

    def watermark(self) -> tuple[float, bool]:
        """The time up to which absence may be judged, and whether it is too far behind."""
        return _watermark(self.clock(), self.store.marks())

    # The steps of the above, which `overlap` and `failures` take in an order of their own.

    def job_for(self, batch: Batch) -> Job[list[Outcome]]:
        events, receipt, settle, _ = batch
        now, zone = self.clock(), self.rules.timezone
        if events:
            receipt = receipt._replace(marks={**receipt.marks, progress.LAST_EVENT: now})
        own: defaultdict[str, list[Event]] = defaultdict(list)
        for event in events:
            own[event.participant_id].append(event)
        backfilled = set()
        if settle:
            today = day_at(now, zone)
            backfilled = {e.participant_id for e in events if stamp(e.time).day(zone) < today}

        def add(participant: Participant) -> list[Outcome]:
            history, outcomes = participant.history, []
            for event in own[history.participant_id]:
                outcomes.append(history.add(event))
            return outcomes

        return Job(list(own), add, receipt, backfilled, settle)

    def finish(self, batch: Batch, job: Job[list[Outcome]], began: float) -> Applied:
        """Runs what is left of the batch's job."""
        try:
            applied = batch.applied(self.run(job))
        except WeighpointError:
            raise
        except Exception:
            applied = failures.apply_around(self, batch)
        self.watch.batches += 1
        metrics.count_events(batch.events, applied.outcomes)
        metrics.time_batch(began, batch.arrived or began, self.clock(), len(applied.changes))
        return applied

    def run(self, job: Job[T]) -> Updated[T]:
        """Loads, drafts and writes; and again for any whom someone else changed first."""
        while not job.is_done:
            if job.attempts == _ATTEMPTS:
                raise Unavailable("Other writers keep changing the same participants.")
            if job.attempts > 1:
                time.sleep(random.random() * 0.002 * job.attempts)  # to fall out of step
            draft = self.draft(job, self.load(job.pending))
            job.accept(draft, self.store.write(draft.writes, job.receipt))
        metrics.count_alerts(job.done.changes)
        return job.done

    def load(self, ids: list[str]) -> Loaded:
        # Read before the participants, so that they hold at least what the watermark vouches for.
        now, marks = self.clock(), self.store.marks()
        states = {id: each or NOBODY for id, each in zip(ids, self.store.load(ids), strict=True)}
        if new := [id for id, stored in states.items() if stored is NOBODY]:
            for id in erasure.erased(self.store, new):
                del states[id]
        if states:
            self.state_bytes = sum([len(each.bulk) for each in states.values()]) / len(states)
        return Loaded(now, marks, states)

    def draft(self, job: Job[T], loaded: Loaded) -> Draft[T]:
        watermark, behind = _watermark(loaded.at, loaded.marks)
        states, now = loaded.states, self.clock()
        ids, (participants, results) = list(states), self._change(job, states)
        damaged = set() if job.repaired else {p.id for p in participants if DAMAGED in p.listings}
        paused = damaged.union(job.waiting)
        ready = np.array([not behind and id not in paused for id in ids], bool)
        hold, deferred = self.watch.hold(len(ids), job.sweeping)
        changes, deadlines = self.assess(participants, now if behind else watermark, ready, hold)
        for i in np.flatnonzero(~ready).tolist():
            deadlines[i] = None if ids[i] in damaged else now + job.settle

        messages, writes = self._messages(changes, now), []
        for id, participant, deadline in zip(ids, participants, deadlines, strict=True):
            moves = lists.relist(
                participant, watermark if id in deferred else deadline, id in damaged
            )
            stored, bulk, rest = states[id], participant.history.bulk, participant.rest()
            kept, state = (len(bulk), rest) if bulk == stored.bulk else (0, bulk + rest)
            writes.append(Write(id, stored.version, state, *moves, messages.get(id, ()), kept))
        return Draft(results, changes, writes)

    def assess(
        self, participants: list[Participant], moment: float, ready: Bools, hold: Hold | None
    ) -> tuple[list[Change], list[float | None]]:
        """The alerts that opened or resolved, and each person's next deadline."""
        zones = [participant.history.zone for participant in participants]
        day_in = {zone: day_at(moment, zone) for zone in set(zones)}
        today = np.array([day_in[zone] for zone in zones])
        changes, next_days = list[Change](), list[int]()
        for part in _parts(participants):
            assessed = assess(
                participants[part],
                today[part],
                self.rules,
                self._score,
                ready=ready[part],
                hold=hold,
            )
            changes += assessed.changes
            next_days += assessed.next_day.tolist()
        return changes, [
            None if day == NEVER else midnight(day, zone)
            for day, zone in zip(next_days, zones, strict=True)
        ]

    def _change(
        self, job: Job[T], states: dict[str, Stored]
    ) -> tuple[list[Participant], dict[str, T]]:
        """Each is changed as soon as they are unpacked, while their bytes are in the cache."""
        participants, results, broken, zone = [], {}, [], self.rules.timezone
        for id, stored in states.items():
            try:
                if id in job.unsound:
                    raise job.unsound[id]
                known = stored is not NOBODY and Participant.from_parts(stored.bulk, stored.rest)
            except Exception as error:
                broken.append(SetAside(id, cause(error), state=stored.state))
                known, states[id] = failures.stand_in(self, id), Stored(stored.version, b"", b"")
            participants.append(participant := known or Participant(History(id, zone)))
            results[id] = job.change(participant)
            participant.history.follow_zone(zone)
        if broken:
            self.quarantine.keep(broken)
        return participants, results

    def _score(self, cohort: Cohort) -> Sequence[Risk]:
        with metrics.MODEL_SECONDS.time():
            return self.score(cohort)

    def _messages(self, changes: list[Change], now: float) -> dict[str, list[Message]]:
        messages: defaultdict[str, list[Message]] = defaultdict(list)
        for change in changes:
            for route in self.routes:
                messages[change.participant.id] += route(change, now)
        return messages


def _watermark(now: float, marks: progress.Marks) -> tuple[float, bool]:
    if (read_to := progress.watermark(marks)) is None:
        return now, False
    backfilling = now < marks.get(progress.BACKFILLING_UNTIL, 0)
    return min(read_to, now), backfilling or read_to < now - BEHIND_SECONDS


def _parts(participants: list[Participant]) -> list[slice]:
    """Long histories are assessed a few at a time, which bounds memory and stays in the cache."""
    sizes = np.cumsum([each.history.size for each in participants])
    cuts = np.flatnonzero(np.diff(sizes // _ENTRY_BYTES_AT_ONCE)) + 1
    return [slice(*ends) for ends in pairwise([0, *cuts, len(sizes)])] if participants else []
