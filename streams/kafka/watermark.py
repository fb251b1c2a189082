"""Moves the stored watermark: a partition is read to a time once its end at that time is stored."""

from collections.abc import Callable

from streams import metrics
from streams.kafka.cluster import Cluster
from streams.kafka.reader import Reader
from streams.store import progress
from streams.store.contract import Receipt, Store


class Watermark:
    def __init__(self, store: Store, cluster: Cluster, clock: Callable[[], float]) -> None:
        self._store, self._clock = store, clock
        self._reader = Reader(cluster, cluster.events)
        self._goals: dict[int, tuple[float, int]] = {}

    def advance(self, *, hold: bool = False) -> dict[int, int]:
        """Returns the stored offset of each partition that has unread messages.

        Any worker may do this for every partition, since the offsets are in the store.
        """
        now = self._clock()
        ends, marks = self._reader.end_offsets(), self._store.marks()
        read_to, unread = {}, {}
        for partition, end in ends.items():
            stored = progress.stored_offset(marks, partition)
            metrics.LAG.labels(partition).set(max(end - stored, 0))
            # Under steady load the end keeps moving, so an earlier end is the goal until it is met.
            since, goal = (now, end) if stored >= end else self._goals.get(partition, (now, end))
            read_to[partition] = since if stored >= goal and not hold else 0.0
            self._goals[partition] = (now, end) if stored >= goal else (since, goal)
            if stored < end:
                unread[partition] = stored
        self._store.write([], Receipt(progress.read_to_marks(read_to)))
        metrics.WATERMARK.set(progress.watermark(self._store.marks()) or 0)
        return unread

    def close(self) -> None:
        self._reader.close()
