"""The chores of any long-running process: gauges, a probe of the store, and snapshots."""

import logging
import math
import threading
from collections.abc import Callable, Mapping, Set
from typing import Self, get_args

import numpy as np
from prometheus_client import Gauge

from streams import failures, metrics, quarantine
from streams.archive import Archive
from streams.engine import Engine
from streams.errors import WeighpointError
from streams.health import Health
from streams.models.card import DROPOUT_MODELS
from streams.models.scorer import Models
from streams.monitor.activity import STATUSES
from streams.monitor.alerts.decide import KINDS
from streams.monitor.feeds import Scope, Stop
from streams.monitor.patterns import PATTERNS
from streams.quarantine import cause
from streams.store import lists, progress
from streams.store.contract import Receipt
from streams.watch import Survey

log = logging.getLogger(__name__)

_EVERY_SECONDS = 2.0
_LEASE_SECONDS = 10.0
_RETRY_SECONDS = 60.0
_DRIFT_PEOPLE = 100  # with fewer, chance alone looks like drift


class Upkeep:
    def __init__(
        self,
        engine: Engine,
        models: Models,
        archive: Archive,
        health: Health | None = None,
        kafka: Callable[[], object] | None = None,
    ) -> None:
        """`kafka` raises while the broker is away. A worker needs none: its loops would fail."""
        self.health = health or Health()
        self._engine, self._models, self._archive = engine, models, archive
        self._store, self._stopping = engine.store, threading.Event()
        self._snapshot_tried = -math.inf
        self._unsaved_since: float | None = None
        self._versions: Set[tuple[str, str, str]] = set()
        self._stopped: set[tuple[str, str]] = set()
        self._shown: Survey | None = None
        self._shown_cards = models.cards
        self._kafka = kafka
        # Reading everyone, or waiting for Kafka, must not hold up the probe of the store.
        self._threads = [
            threading.Thread(target=self._repeat, args=chores, name="upkeep", daemon=True)
            for chores in ((self.probe, self.measure), (self.survey, self.save), (self.reach,))
        ]

    def __enter__(self) -> Self:
        metrics.LAST_EVENT_AGE.set(math.nan)
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for thread in self._threads[:2]:  # those that use the store, which is closed next
            thread.join(5)

    def probe(self) -> None:
        """A write, since a store that is full still answers reads."""
        with self.health.needing("the store"):
            self._store.write([], Receipt({"probed": self._engine.clock()}))

    def reach(self) -> None:
        if self._kafka:
            with self.health.needing("the broker"):
                self._kafka()

    def measure(self) -> None:
        store, now, marks = self._store, self._engine.clock(), self._store.marks()
        metrics.LAST_EVENT_AGE.set(now - marks.get(progress.LAST_EVENT, math.nan))
        if (read_to := progress.watermark(marks)) is not None:
            metrics.WATERMARK_DELAY.set(max(now - read_to, 0) if read_to else math.inf)
        overdue = store.listed(lists.DUE, limit=1, up_to=now)
        metrics.DEADLINE_DELAY.set(now - overdue[0][1] if overdue else 0)
        events = sum(item.state is None for item in quarantine.everything(store))
        metrics.SET_ASIDE.set(events + store.count(lists.DAMAGED))
        _set(metrics.OPEN_ALERTS, {kind: store.count(lists.open_alerts(kind)) for kind in KINDS})

        # SQLite forgets a queue once it is empty, and its gauges must then fall to zero.
        known = [s.labels["queue"] for m in metrics.OUTBOX_DEPTH.collect() for s in m.samples]
        for queue in {*store.queues(), *known}:
            depth, oldest = store.backlog(queue)
            metrics.DELIVERY_FAILURES.labels(queue)  # starts at zero
            metrics.OUTBOX_DEPTH.labels(queue).set(depth)
            metrics.OUTBOX_AGE.labels(queue).set(0 if oldest is None else max(now - oldest, 0))

        versions = {(n, card.version, card.data.kind) for n, card in self._models.cards.items()}
        for labels in self._versions - versions:
            metrics.MODEL.remove(*labels)
        for labels in versions:
            metrics.MODEL.labels(*labels).set(1)
        self._versions = versions
        metrics.MODEL_PROBLEMS.set(len(self._models.problems))

    def survey(self) -> None:
        if self._engine.watermark()[1]:  # half of a catch-up would look like a stopped feed
            return
        survey, cards = self._engine.watch.survey(), self._models.cards
        if survey is self._shown and cards == self._shown_cards:
            return
        self._tell(survey.stops)
        scopes = [stop.scope for stop in survey.stops]
        _set(metrics.STOPPED_FEEDS, {scope: scopes.count(scope) for scope in get_args(Scope)})
        _set(metrics.PARTICIPANTS, {status: survey.statuses[status] for status in STATUSES})
        _set(metrics.PATTERNS, {name: survey.patterns[name] for name in (*PATTERNS, "unknown")})
        for model in DROPOUT_MODELS:
            if model not in cards:
                continue
            scores = np.array(survey.scores[model])
            for tenth, count in enumerate(np.histogram(scores, 10, (0, 1))[0]):
                metrics.SCORES.labels(model, f"{tenth / 10}-{(tenth + 1) / 10}").set(count)
            enough = len(scores) >= _DRIFT_PEOPLE
            metrics.DRIFT.labels(model).set(cards[model].drift(scores) if enough else math.nan)
        if survey.unreadable:
            failures.examine(self._engine, survey.unreadable)
            survey.unreadable = []
        self._shown, self._shown_cards = survey, cards

    def save(self) -> None:
        now, store = self._engine.clock(), self._store
        if not self._archive.is_due(store, now):
            self._unsaved_since = None
        elif self._unsaved_since is None:
            self._unsaved_since = now
        metrics.SNAPSHOT_DELAY.set(now - (self._unsaved_since or now))
        # The lease keeps processes that share the folder from all starting at once.
        if (
            self._unsaved_since
            and now > self._snapshot_tried + _RETRY_SECONDS
            and store.acquire("lease:snapshot", now, min(self._archive.every, _LEASE_SECONDS))
        ):
            self._snapshot_tried = now
            log.info("Snapshot saved in %s", self._archive.take(store, now))
            self._snapshot_tried, self._unsaved_since = -math.inf, None

    def _tell(self, stops: list[Stop]) -> None:
        for stop in stops:
            if stop[:2] not in self._stopped:
                log.warning("%s", stop.notice)
        if self._stopped and not stops:
            log.warning("Every feed is flowing again.")
        self._stopped = {stop[:2] for stop in stops}

    def _repeat(self, *chores: Callable[[], None]) -> None:
        complaints: dict[str, str] = {}
        while not self._stopping.is_set():
            for chore in chores:
                try:
                    chore()
                    complaints.pop(chore.__name__, None)
                except Exception as error:
                    plain = isinstance(error, WeighpointError | OSError)
                    complaint = str(error) if plain else cause(error)
                    if complaints.get(chore.__name__) != complaint and not self._stopping.is_set():
                        log.warning("Upkeep cannot %s: %s", chore.__name__, complaint)
                    complaints[chore.__name__] = complaint
            self._stopping.wait(_EVERY_SECONDS)


def _set(gauge: Gauge, values: Mapping[str, float]) -> None:
    for label, value in values.items():
        gauge.labels(label).set(value)
