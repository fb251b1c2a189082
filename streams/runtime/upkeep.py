"""The chores of any long-running process: probes, gauges, the survey, models and backups."""

import logging
import math
import threading
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any, Self, get_args

from prometheus_client import Gauge

from streams import metrics
from streams.database import installation, lists, outbox, refusals, settings, surveys
from streams.database.backups import Backups
from streams.database.sqlite import Sqlite
from streams.engine import sweep
from streams.engine.engine import Engine
from streams.errors import WeighpointError, cause
from streams.models.card import DROPOUT_MODELS
from streams.models.folder import Folder
from streams.monitor.alerts import KINDS
from streams.monitor.attendance.status import STATUSES
from streams.monitor.feeds import Scope, Stop
from streams.monitor.weight.patterns import PATTERNS
from streams.runtime.health import Health
from streams.runtime.standings import standings

log = logging.getLogger(__name__)

_EVERY_SECONDS = 2.0
_LEASE_SECONDS = 600.0
_RETRY_SECONDS = _TIDY_SECONDS = 60.0


class Upkeep:
    def __init__(
        self,
        engine: Engine,
        backups: Backups,
        folder: Folder | None = None,
        health: Health | None = None,
        kafka: Callable[[], object] | None = None,
        chores: Sequence[Callable[[], None]] = (),
    ) -> None:
        """`kafka` raises while the broker is away. A worker needs none: its loops would fail."""
        self.health = health or Health()
        self._engine, self._backups, self._folder, self._kafka = engine, backups, folder, kafka
        self._people, self._db, self._stopping = engine.people, engine.db, threading.Event()
        self._backup_tried = self._tidied = -math.inf
        self._unsaved_since: float | None = None
        self._generation = 0
        self._series: dict[Gauge, Set[tuple[str, ...]]] = {}
        self._stopped: set[tuple[str, str]] = set()
        # Reading everyone, or waiting for Kafka, must not hold up the probe of the database.
        lanes = (
            (self.probe, self.measure, self.adopt, self.tidy),
            (self.survey, self.save, self.measure_models, *chores),
            (self.reach,),
        )
        self._threads = [
            threading.Thread(target=self._repeat, args=chores, name="upkeep", daemon=True)
            for chores in lanes
        ]

    def __enter__(self) -> Self:
        metrics.LAST_EVENT_AGE.set(math.nan)
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for thread in self._threads[:2]:  # those that use the database, which is closed next
            thread.join(5)

    def probe(self) -> None:
        """Checks each by writing to it: one that is full still answers reads."""
        with self.health.needing("the database"):
            installation.probe(self._db, self._engine.clock())
        with self.health.needing("the store"):
            self._people.store.probe()

    def reach(self) -> None:
        if self._kafka:
            with self.health.needing("the broker"):
                self._kafka()

    def measure(self) -> None:
        db, now, (seen, config, *_) = self._db, self._engine.clock(), self._people.situation()
        metrics.LAST_EVENT_AGE.set(now - (seen.last_event or math.nan))
        if seen.read_to is not None:
            metrics.WATERMARK_DELAY.set(max(now - seen.read_to, 0) if seen.read_to else math.inf)
        metrics.DEADLINE_DELAY.set(now - (sweep.due_since(self._engine, now) or now))
        metrics.SET_ASIDE.set(refusals.count_set_aside(db) + len(lists.failing(db)))
        standing = lists.open_by_kind(db)
        _set(metrics.OPEN_ALERTS, {kind: standing[kind] for kind in KINDS})
        metrics.set_all(metrics.PROGRAM_ALERTS, lists.open_by_program(db))

        # A queue that is empty has no rows, and its gauges must then fall to zero.
        backlogs = outbox.backlogs(db)
        known = [s.labels["queue"] for m in metrics.OUTBOX_DEPTH.collect() for s in m.samples]
        for queue in {*backlogs, *known, *[outbox.ALERTS_QUEUE] * config.kafka}:
            depth, oldest = backlogs.get(queue, (0, now))
            metrics.DELIVERY_FAILURES.labels(queue)  # starts at zero
            metrics.OUTBOX_DEPTH.labels(queue).set(depth)
            metrics.OUTBOX_AGE.labels(queue).set(max(now - oldest, 0))

        versions = [(n, card.version, card.data.kind) for n, card in config.models.cards.items()]
        self._only(metrics.MODEL, dict.fromkeys(versions, 1))

    def measure_models(self) -> None:
        self._people.situation()
        in_use = {
            (str(each.card.name), each.program): each
            for each in standings(self._people)
            if each.role == "adopted"
        }
        self._only(metrics.MODEL_ALERTS, {key: each.alerts for key, each in in_use.items()})
        self._only(metrics.MODEL_STOPPED, {key: each.stopped for key, each in in_use.items()})
        figures = {
            (*key, name): value
            for key, each in in_use.items()
            for name, value in each.found.figures().items()
        }
        self._only(metrics.MODEL_CHECK, figures)
        times = [each.checked.at for each in in_use.values() if each.checked]
        metrics.CHECK_AGE.set(self._engine.clock() - min(times, default=math.nan))

    def adopt(self) -> None:
        """Stores the models that have changed in this process's folder, for every process."""
        if folder := self._folder:
            folder.look()
            metrics.MODEL_PROBLEMS.set(len(folder.problems))
            if folder.models is not (stated := self._people.stated).models:
                settings.store(
                    self._db, settings.Stated(origins=stated.origins, models=folder.models)
                )
                self._people.stated = replace(stated, models=folder.models)

    def tidy(self) -> None:
        generation = self._people.last_situation.installation.generation  # another after a restore
        due = abs(self._engine.clock() - self._tidied) >= _TIDY_SECONDS
        if due or generation != self._generation:
            refusals.trim(self._db)
            self._people.purge()
            self._tidied, self._generation = self._engine.clock(), generation

    def survey(self) -> None:
        sweep.keep_survey(self._engine)
        found = surveys.stored(installation.read(self._db))
        self._tell(found.overdue)
        scopes = [stop.scope for stop in found.overdue]
        _set(metrics.STOPPED_FEEDS, {scope: scopes.count(scope) for scope in get_args(Scope)})
        _set(metrics.PARTICIPANTS, {status: found.statuses.get(status, 0) for status in STATUSES})
        each = {(p, status): n for p, own in found.programs.items() for status, n in own.items()}
        metrics.set_all(metrics.PROGRAM_PARTICIPANTS, each)
        metrics.UNKNOWN_PROGRAM.set(sum(found.unknown_programs.values()))
        _set(metrics.PATTERNS, {n: found.patterns.get(n, 0) for n in (*PATTERNS, "unknown")})
        for model in DROPOUT_MODELS:
            for tenth, count in enumerate(found.tenths.get(model, ())):
                metrics.SCORES.labels(model, f"{tenth / 10}-{(tenth + 1) / 10}").set(count)
            metrics.DRIFT.labels(model).set(found.drift.get(model, math.nan))

    def save(self) -> None:
        now, db = self._engine.clock(), self._db
        self._unsaved_since = (
            (self._unsaved_since or now) if self._backups.is_due(db, now) else None
        )
        metrics.SNAPSHOT_DELAY.set(now - (self._unsaved_since or now))
        if (
            self._unsaved_since
            and now > self._backup_tried + _RETRY_SECONDS
            and isinstance(db, Sqlite)
        ):
            with installation.lease(db, "backup", now, _LEASE_SECONDS) as ours:
                if ours:
                    self._backup_tried = now
                    log.info("Snapshot saved in %s", self._backups.take(db, now))
                    self._backup_tried, self._unsaved_since = -math.inf, None

    def _only(self, gauge: Gauge, values: Mapping[Any, float]) -> None:
        """Sets these series, and removes those that it had set before."""
        for labels in self._series.get(gauge, set()) - values.keys():
            gauge.remove(*labels)
        for labels, value in values.items():
            gauge.labels(*labels).set(value)
        self._series[gauge] = set(values)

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
