"""Rebuilds a lost store from the latest snapshot and the topics, and pages nobody again."""

import logging
import uuid
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from streams import snapshot
from streams.archive import Archive
from streams.delivery.messages import AlertEvent
from streams.engine import BATCH, Engine
from streams.errors import Unavailable, Unreadable
from streams.kafka.cluster import Cluster
from streams.kafka.ingest import Ingest
from streams.kafka.reader import Reader
from streams.monitor.participant import Alert
from streams.store import progress
from streams.store.contract import Receipt

log = logging.getLogger(__name__)

_LEASE, _LEASE_SECONDS = "lease:rebuild", 10.0


class Recovery:
    def __init__(
        self, engine: Engine, cluster: Cluster, archive: Archive, pulse: Callable[[], None]
    ) -> None:
        self._engine, self._cluster, self._archive, self._pulse = engine, cluster, archive, pulse

    def join(self, topic_id: str) -> None:
        """Makes the store follow this topic. For a new installation that is one write."""
        engine, store = self._engine, self._engine.store
        store.write([], Receipt(progress.read_to_marks({})))  # no alerts until it is caught up
        alerts, saved = announced(self._cluster), self._latest(topic_id)
        if not alerts and not saved:
            store.write([], Receipt(progress.Log(topic_id).joined))
            return
        if not store.acquire(_LEASE, engine.clock(), _LEASE_SECONDS):
            raise Unavailable("Another worker is rebuilding the store.")
        # If the store is lost again meanwhile, this mark goes with it.
        attempt = {f"rebuild:{uuid.uuid4().hex}": 1.0}
        store.write([], Receipt(attempt | progress.read_to_marks({})))

        def pulse() -> None:
            store.write([], Receipt({_LEASE: engine.clock() + _LEASE_SECONDS}, expects=attempt))
            self._pulse()

        on = progress.Log(topic_id)
        if saved:
            log.warning("Restoring the snapshot in %s", saved.parent)
            on = progress.followed(snapshot.header(saved).marks, topic_id) or on
            resolved = {a.id for own in alerts.values() for a in own if a.resolved_on}
            for _ in snapshot.restore(engine, saved, outdated=resolved):
                pulse()
        else:
            log.warning("No snapshot follows this topic. Reading all that Kafka holds.")
        with closing(Reader(self._cluster, self._cluster.events)) as reader:
            ingest = Ingest(engine, reader, self._cluster.events, 0, pulse)
            ingest.catch_up(reader.end_offsets(), _Joining(*on), on.offsets(store.marks()))
        ids = list(alerts)
        for begin in range(0, len(ids), BATCH):
            recall(engine, ids[begin : begin + BATCH], alerts)
            pulse()
        store.write([], Receipt(on.joined, expects=attempt))
        log.info("The store is rebuilt.")

    def _latest(self, topic_id: str) -> Path | None:
        """Only a snapshot of this very topic is surely of this installation."""
        for path, header in self._archive.snapshots():
            if progress.followed(header.marks, topic_id):
                try:
                    snapshot.check(path)
                except Unreadable as error:
                    log.error("%s Looking for an earlier one.", error)
                else:
                    return path
        return None


class _Joining(progress.Log):
    """The log while the store is being rebuilt, and so cannot be expected to have joined it."""

    @property
    def joined(self) -> dict[str, float]:
        return {}


def announced(cluster: Cluster) -> dict[str, list[Alert]]:
    """Each participant's alerts as the alerts topic last told them."""
    latest: defaultdict[str, dict[str, Alert]] = defaultdict(dict)
    with closing(Reader(cluster, cluster.alerts)) as reader:
        for message in reader.everything():
            with suppress(msgspec.DecodeError, UnicodeError):
                a = msgspec.json.decode(message.value or b"", type=AlertEvent).data
                if a.resolved_on or a.alert_id not in latest[a.participant_id]:
                    alert = Alert(a.alert_id, a.kind, a.onset, a.opened_on, a.reason, a.resolved_on)
                    latest[a.participant_id][a.alert_id] = alert
    return {id: list(own.values()) for id, own in latest.items()}


def recall(engine: Engine, ids: Collection[str], alerts: Mapping[str, list[Alert]]) -> None:
    """An alert without its history would be resolved at once, so it needs a stored participant."""
    known = [id for id, stored in zip(ids, engine.store.load(list(ids)), strict=True) if stored]
    engine.update(known, lambda each: snapshot.adopt_alerts(each, alerts.get(each.id, ())))
