"""One batch: load, apply, refit, score, decide, write. Every change to the store comes this way."""

import math
import random
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import pairwise
from typing import Generic, NamedTuple, TypeVar

import msgspec
import numpy as np

from streams import metrics
from streams.delivery.messages import Route
from streams.errors import Unavailable, WeighpointError
from streams.events.schema import Event
from streams.events.times import day_at, midnight, stamp, to_day
from streams.monitor.alerts.decide import Change, Hold
from streams.monitor.alerts.risk import Risk
from streams.monitor.assess import Scorer, assess
from streams.monitor.cohort import Cohort
from streams.monitor.feeds import holding
from streams.monitor.history import History, Outcome
from streams.monitor.participant import AlertKind, Participant
from streams.monitor.ragged import NEVER, Bools
from streams.monitor.rules import Rules
from streams.quarantine import DAMAGED, Quarantine, SetAside, cause
from streams.store import erasure, lists, progress
from streams.store.contract import NO_RECEIPT, Message, Receipt, Store, Stored, Write
from streams.watch import Watch

BATCH = 1024
# A watermark older than this means that the workers are behind, and alerts wait.
BEHIND_SECONDS = 60.0
_ATTEMPTS = 30
_ENTRY_BYTES_AT_ONCE = 6_000_000
_NOBODY = Stored(0, b"")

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
    failure_limit: int = 20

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
        *,
        settle: float = 0,
        arrived: float | None = None,
    ) -> Applied:
        """Adds events to their histories. Durable once it returns.

        An event from an earlier day may be the start of a backfill, and half a history looks
        like an absence. Such a participant's alerts wait until `settle` seconds bring no more.
        """
        began = self.clock()
        if events:
            receipt = receipt._replace(marks={**receipt.marks, progress.LAST_EVENT: began})
        with metrics.BATCH_SECONDS.time():
            try:
                applied = self._apply(events, receipt, settle)
            except WeighpointError:
                raise
            except Exception:
                applied = self._apply_around_failures(events, receipt, settle)
        self.watch.batches += 1
        waited = max(self.clock() - (arrived or began), 0)
        for _ in applied.changes:
            metrics.ALERT_SECONDS.observe(waited)
        return applied

    def sweep(self, limit: int = BATCH) -> Updated[None]:
        """Looks again at those whose deadline the watermark has passed: silence is an event."""
        watermark, behind = self.watermark()
        due = [] if behind else self.store.listed(lists.DUE, limit=limit, up_to=watermark)
        if not (ids := [id for id, _ in due]):
            return Updated({}, [])
        try:
            return self.update(ids, _unchanged, sweeping=True)
        except WeighpointError:
            raise
        except Exception:
            self.examine(ids)
            return self.update(ids, _unchanged, sweeping=True)

    def watermark(self) -> tuple[float, bool]:
        """The time up to which absence may be judged, and whether it is too far behind."""
        now, marks = self.clock(), self.store.marks()
        if (read_to := progress.watermark(marks)) is None:
            return now, False
        backfilling = now < marks.get(progress.BACKFILLING_UNTIL, 0)
        return min(read_to, now), backfilling or read_to < now - BEHIND_SECONDS

    def update(
        self,
        ids: Collection[str],
        change: Callable[[Participant], T],
        receipt: Receipt = NO_RECEIPT,
        *,
        waiting: Collection[str] = (),
        settle: float = 0,
        sweeping: bool = False,
        unsound: Mapping[str, Exception] = {},
        repaired: bool = False,
    ) -> Updated[T]:
        """Runs `change` on each participant, afresh for any whom someone else changed first.

        The erased are left out. The `unsound` are set aside first, and the `repaired` let back.
        """
        updated: Updated[T] = Updated({}, [])
        pending = list(ids)
        for attempt in range(_ATTEMPTS):
            # Read before the participants, so that they hold at least what it vouches for.
            watermark, behind = self.watermark()
            now = self.clock()
            participants, loaded = self._load(pending, unsound)
            for participant in participants:
                updated.results[participant.id] = change(participant)
                participant.history.follow_zone(self.rules.timezone)

            damaged = set() if repaired else {p.id for p in participants if DAMAGED in p.listings}
            paused = damaged.union(waiting)
            ready = np.array([not behind and p.id not in paused for p in participants], bool)
            hold, deferred = self._hold(len(participants), sweeping)
            changes, deadlines = self._assess(
                participants, now if behind else watermark, ready, hold
            )
            for i in np.flatnonzero(~ready).tolist():
                deadlines[i] = None if participants[i].id in damaged else now + settle
            for i, participant in enumerate(participants if deferred else ()):
                if participant.id in deferred:
                    deadlines[i] = watermark

            messages = self._messages(changes, now)
            writes = [
                _write(each, stored, deadline, messages.get(each.id, []), each.id in damaged)
                for each, stored, deadline in zip(participants, loaded, deadlines, strict=True)
            ]
            pending = self.store.write(writes, receipt)
            lost = set(pending)
            updated.changes.extend(each for each in changes if each.participant.id not in lost)
            if not pending:
                metrics.count_alerts(updated.changes)
                return updated
            for id in pending:
                del updated.results[id]
            time.sleep(random.random() * 0.002 * attempt)  # lets two writers fall out of step
        raise Unavailable("Other writers keep changing the same participants.")

    def examine(self, ids: Sequence[str]) -> None:
        """Sets aside any of these whose stored state cannot be read or assessed."""

        def rehearse(some: Sequence[str]) -> None:
            found = [Participant.unpack(each.state) for each in self.store.load(some) if each]
            for participant in found:
                participant.history.events()
            self._assess(found, self.clock(), np.ones(len(found), bool), None)

        self.store.check_format()
        if unsound := dict(self.quarantine.search(ids, rehearse)):
            # If an empty state fails as well, the fault is not theirs, and this raises.
            self.update(unsound, _unchanged, unsound=unsound)

    def _apply(self, events: Sequence[Event], receipt: Receipt, settle: float) -> Applied:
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
        theirs = {id: iter(results.get(id, ())) for id in own}
        outcomes = [next(theirs[event.participant_id], Outcome.ERASED) for event in events]
        metrics.count_events(events, outcomes)
        return Applied(outcomes, changes)

    def _apply_around_failures(
        self, events: Sequence[Event], receipt: Receipt, settle: float
    ) -> Applied:
        self.examine(list({event.participant_id for event in events}))
        applied = Applied([Outcome.FAILED] * len(events), [])

        def attempt(places: Sequence[int]) -> None:
            some = [events[place] for place in places]
            outcomes, changes = self._apply(some, Receipt(expects=receipt.expects), settle)
            applied.changes.extend(changes)
            for place, outcome in zip(places, outcomes, strict=True):
                applied.outcomes[place] = outcome

        failed = [
            SetAside(events[i].participant_id, cause(error), event=msgspec.json.encode(events[i]))
            for i, error in self.quarantine.search(range(len(events)), attempt)
        ]
        if failed:
            self.quarantine.keep(failed)
            metrics.FAILED.inc(len(failed))
        self.store.write([], receipt)
        return applied

    def _load(
        self, ids: list[str], unsound: Mapping[str, Exception]
    ) -> tuple[list[Participant], list[Stored]]:
        found = self.store.load(ids)
        new = [id for id, stored in zip(ids, found, strict=True) if stored is None]
        erased = erasure.erased(self.store, new) if new else set()
        participants, loaded, broken = list[Participant](), [], {}
        for id, stored in zip(ids, found, strict=True):
            if id in erased:
                continue
            participant = None
            if stored:
                try:
                    if id in unsound:
                        raise unsound[id]
                    participant = Participant.unpack(stored.state)
                except Exception as error:
                    broken[len(participants)] = SetAside(id, cause(error), state=stored.state)
                    stored = Stored(stored.version, b"")
            participants.append(participant or Participant(History(id, self.rules.timezone)))
            loaded.append(stored or _NOBODY)
        if broken:
            self.store.check_format()  # what a newer version wrote is not damage
            self.quarantine.keep(list(broken.values()))
            # Nobody knows which lists they were in, so they are taken out of every one.
            anywhere = dict.fromkeys([*self.store.list_names(), DAMAGED], math.nan)
            for i in broken:
                participants[i].listings = anywhere.copy()
        return participants, loaded

    def _hold(self, size: int, sweeping: bool) -> tuple[Hold, set[str]]:
        """Which absence alerts wait, and who it left to the next sweep. Asked as one would open."""
        deferred: set[str] = set()
        crowd = cache(lambda: self.store.count(lists.DUE) + size >= self.rules.feed_people)
        stops = cache(lambda: holding(self.watch.survey().stops))

        def hold(participant: Participant, kind: AlertKind, onset: int) -> bool:
            if not crowd():
                return False
            # Whether old data shows one absence or a stopped feed is known once all of it is in.
            if not sweeping and participant.summary and onset < to_day(participant.summary.as_of):
                deferred.add(participant.id)
                return True
            return stops()(participant, kind, onset)

        return hold, deferred

    def _assess(
        self, participants: list[Participant], moment: float, ready: Bools, hold: Hold | None
    ) -> tuple[list[Change], list[float | None]]:
        zones = [participant.history.zone for participant in participants]
        day_in = {zone: day_at(moment, zone) for zone in set(zones)}
        today = np.array([day_in[zone] for zone in zones])
        score, changes, next_days = _timed(self.score), list[Change](), list[int]()
        for part in _parts(participants):
            assessed = assess(
                participants[part], today[part], self.rules, score, ready=ready[part], hold=hold
            )
            changes += assessed.changes
            next_days += assessed.next_day.tolist()
        return changes, [
            None if day == NEVER else midnight(day, zone)
            for day, zone in zip(next_days, zones, strict=True)
        ]

    def _messages(self, changes: list[Change], now: float) -> dict[str, list[Message]]:
        messages: defaultdict[str, list[Message]] = defaultdict(list)
        for change in changes:
            for route in self.routes:
                messages[change.participant.id] += route(change, now)
        return messages


def _unchanged(participant: Participant) -> None:
    pass


def _parts(participants: list[Participant]) -> list[slice]:
    """Long histories are assessed a few at a time, which bounds memory and stays in the cache."""
    sizes = np.cumsum([len(each.history.entries) for each in participants])
    cuts = np.flatnonzero(np.diff(sizes // _ENTRY_BYTES_AT_ONCE)) + 1
    return [slice(*ends) for ends in pairwise([0, *cuts, len(sizes)])] if participants else []


def _timed(score: Scorer) -> Scorer:
    def timed(cohort: Cohort) -> Sequence[Risk]:
        with metrics.MODEL_SECONDS.time():
            return score(cohort)

    return timed


def _write(
    participant: Participant,
    stored: Stored,
    deadline: float | None,
    messages: list[Message],
    damaged: bool,
) -> Write:
    before, after = participant.listings, lists.listings(participant, deadline)
    if damaged:
        after[DAMAGED] = 0.0
    participant.listings = after
    listed = {name: rank for name, rank in after.items() if before.get(name) != rank}
    unlisted = [name for name in before if name not in after]
    version, state = stored
    return Write(participant.id, version, participant.pack(), listed, unlisted, messages, state)
