"""Moves the stored watermark: a partition is read to a time once its end at that time is stored."""

from typing import NamedTuple

from kafka import KafkaAdminClient

from streams import metrics
from streams.database import offsets, settings
from streams.database.offsets import LastRead
from streams.engine.engine import Engine
from streams.errors import Unavailable
from streams.kafka.cluster import Cluster
from streams.kafka.reader import Reader
from streams.kafka.topic import Progress, StartOver


class _End(NamedTuple):
    time: float
    offset: int


class Watermark:
    def __init__(
        self,
        engine: Engine,
        progress: Progress,
        cluster: Cluster,
        admin: KafkaAdminClient,
        reader: Reader,
    ) -> None:
        self._engine, self._progress = engine, progress
        self._cluster, self._admin, self._reader = cluster, admin, reader
        self._goals: dict[int, _End] = {}
        self._met: dict[int, _End] = {}

    def advance(self) -> dict[int, range]:
        """Returns the unread offsets of each partition that has any.

        Any worker may do this for every partition, since the offsets are in the database.
        """
        now, topics = self._engine.clock(), self._cluster.describe(self._admin)
        if len(topics) < len(self._cluster.topics):
            raise StartOver("A topic was deleted.")
        events = topics[self._cluster.events]
        if events.id != self._progress.topic_id:
            raise StartOver("The events topic was deleted and created again.")
        led = [each for each in events.partitions if each not in events.leaderless]

        # The database first: it can then be past an end only if the broker has lost messages.
        stored, ends = self._progress.read(), self._reader.end_offsets(led) if led else {}
        if any(stored.get(partition, 0) > end for partition, end in ends.items()):
            raise self._progress.lose_tail()
        for read in sorted(r for r in self._progress.in_doubt.copy() if r.partition in ends):
            if self._is_replaced(read):
                raise self._progress.lose_tail()
            self._progress.in_doubt.remove(read)
        if events.leaderless:  # only now, or the other partitions' doubts would pile up
            raise Unavailable(f"Partitions {events.leaderless} of the events topic have no leader.")

        read_to, unread = [], {}
        for partition, end in ends.items():
            offset, latest = stored.get(partition, 0), _End(now, end)
            metrics.LAG.labels(partition).set(end - offset)
            # Under steady load the end keeps moving, so an earlier end is the goal until it is met.
            goal = latest if offset == end else self._goals.setdefault(partition, latest)
            if offset >= goal.offset:
                self._met[partition], self._goals[partition] = goal, latest
            met = self._met.get(partition)
            read_to.append(met.time if met and offset >= met.offset else 0.0)
            if offset < end:
                unread[partition] = range(offset, end)
        if not settings.read(self._engine.db).get("kafka"):  # a `serve` was started without it
            settings.store(self._engine.db, settings.Stated({"kafka": True}))
        offsets.move_watermark(self._engine.db, self._progress.epoch, min(read_to), now)
        return unread

    def _is_replaced(self, read: LastRead) -> bool:
        there = self._reader.read({read.partition: read.next - 1}, {read.partition: read.next})
        return any(fetch.last != read for fetch in there)
