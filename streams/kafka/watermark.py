"""Moves the stored watermark: a partition is read to a time once its end at that time is stored."""

from collections.abc import Callable
from typing import NamedTuple

from kafka import KafkaAdminClient

from streams import metrics
from streams.kafka.cluster import Cluster
from streams.kafka.ledger import Ledger, StartOver
from streams.kafka.reader import Reader
from streams.store import progress
from streams.store.contract import Receipt, Store


class _End(NamedTuple):
    time: float
    offset: int


class Watermark:
    def __init__(
        self,
        store: Store,
        ledger: Ledger,
        cluster: Cluster,
        admin: KafkaAdminClient,
        reader: Reader,
        clock: Callable[[], float],
    ) -> None:
        self._store, self._ledger, self._clock = store, ledger, clock
        self._cluster, self._admin, self._reader = cluster, admin, reader
        self._goals: dict[int, _End] = {}
        self._met: dict[int, _End] = {}

    def advance(self) -> dict[int, range]:
        """Returns the unread offsets of each partition that has any.

        Any worker may do this for every partition, since the offsets are in the store.
        """
        now, topics = self._clock(), self._cluster.describe(self._admin)
        if len(topics) < len(self._cluster.topics):
            raise StartOver("A topic was deleted.")
        if topics[self._cluster.events].id != self._ledger.topic_id:
            raise StartOver("The events topic was deleted and created again.")
        # The store first: it can then be past an end only if the broker has lost messages.
        log, stored, marks = self._ledger.read()
        ends = self._reader.end_offsets(topics[self._cluster.events].partitions)
        if any(stored.get(partition, 0) > end for partition, end in ends.items()):
            self._store.write([], Receipt(log._replace(epoch=log.epoch + 1).joined))
            raise StartOver("The broker has lost messages that were read already.")

        read_to, unread = {}, {}
        for partition, end in ends.items():
            offset, latest = stored.get(partition, 0), _End(now, end)
            metrics.LAG.labels(partition).set(end - offset)
            # Under steady load the end keeps moving, so an earlier end is the goal until it is met.
            goal = latest if offset == end else self._goals.setdefault(partition, latest)
            if offset >= goal.offset:
                self._met[partition], self._goals[partition] = goal, latest
            met = self._met.get(partition)
            read_to[partition] = met.time if met and offset >= met.offset else 0.0
            if offset < end:
                unread[partition] = range(offset, end)
        if now >= marks.get(progress.BACKFILLING_UNTIL, 0):
            expects = log.joined | log.marks(stored)
            self._store.write([], Receipt(progress.read_to_marks(read_to), expects=expects))
        return unread
