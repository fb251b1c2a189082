"""Reads a topic directly, outside any consumer group."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple
from zlib import crc32

from kafka import TopicPartition

from streams.database.offsets import CHECKSUMS, LastRead
from streams.errors import Unavailable
from streams.kafka.cluster import Cluster

_PATIENCE_SECONDS = 10
_AT_ONCE = 4096


# On a message that holds all of someone's events that its sender has, so that none need wait.
WHOLE = ("weighpoint-whole", b"")


class Fetch(NamedTuple):
    """Some messages of one partition, in order, as columns."""

    partition: int
    offsets: list[int]
    values: list[bytes]
    whole: list[bool]
    times: list[int]  # when the broker took each, in milliseconds

    @property
    def last(self) -> LastRead:
        checksum = crc32(self.values[-1]) % CHECKSUMS or 1
        return LastRead(self.partition, self.offsets[-1] + 1, checksum)

    def cut(self, part: slice) -> "Fetch":
        columns = self.offsets[part], self.values[part], self.whole[part], self.times[part]
        return Fetch(self.partition, *columns)


def fetch_of(partition: int, records: Sequence[Any]) -> Fetch:
    """From the records of either client."""
    return Fetch(
        partition,
        [record.offset for record in records],
        [record.value or b"" for record in records],
        [WHOLE in record.headers for record in records],
        [record.timestamp for record in records],
    )


class Reader:
    def __init__(self, cluster: Cluster, topic: str) -> None:
        self._cluster, self._topic, self._consumer = cluster, topic, cluster.consumer()

    def first_offsets(self, partitions: Iterable[int]) -> dict[int, int]:
        return self._offsets(self._consumer.beginning_offsets, partitions)

    def end_offsets(self, partitions: Iterable[int] | None = None) -> dict[int, int]:
        if partitions is None:
            with self._cluster.reachable():
                partitions = self._consumer.partitions_for_topic(self._topic) or ()
        return self._offsets(self._consumer.end_offsets, partitions)

    def read(
        self, starts: Mapping[int, int], ends: Mapping[int, int] | None = None
    ) -> Iterator[Fetch]:
        """From `starts` up to `ends`, or without end. It skips what retention removed."""
        firsts = self.first_offsets(starts)
        consumer, places = self._consumer, [TopicPartition(self._topic, p) for p in starts]
        most = min(sum(ends[p] - starts[p] for p in starts), _AT_ONCE) if ends else _AT_ONCE
        with self._cluster.reachable():
            consumer.assign(places)
            consumer.resume(*places)
            for place in places:
                consumer.seek(place, max(firsts[place.partition], starts[place.partition]))
            heard = time.monotonic()
            while True:
                if ends is not None:
                    done = [p for p in places if self._position(p) >= ends[p.partition]]
                    if len(done) == len(places):
                        return
                    consumer.pause(*done)
                if polled := consumer.poll(timeout_ms=100, max_records=most):
                    for place, records in polled.items():
                        end = math.inf if ends is None else ends[place.partition]
                        if wanted := [record for record in records if record.offset < end]:
                            yield fetch_of(place.partition, wanted)
                    heard = time.monotonic()
                elif ends is not None and time.monotonic() - heard > _PATIENCE_SECONDS:
                    raise self._silent()

    def everything(self) -> Iterator[bytes]:
        """All that the topic holds now."""
        ends = self.end_offsets()
        for fetch in self.read(dict.fromkeys(ends, 0), ends):
            yield from fetch.values

    def close(self) -> None:
        self._consumer.close()

    def _offsets(self, ask: Callable[..., Any], partitions: Iterable[int]) -> dict[int, int]:
        places = [TopicPartition(self._topic, partition) for partition in partitions]
        try:
            with self._cluster.reachable():
                found = ask(places, timeout_ms=_PATIENCE_SECONDS * 1000)
        except KeyError:
            # The client's word for a partition that it has not heard of, or that has no leader.
            # A new client reads the cluster's layout afresh.
            stale, self._consumer = self._consumer, self._cluster.consumer()
            stale.close()
            raise Unavailable(f"A partition of {self._topic} is new, or has no leader.") from None
        if len(found) < len(places):
            raise self._silent()
        return {place.partition: offset for place, offset in found.items()}

    def _position(self, place: TopicPartition) -> int:
        position: int | None = self._consumer.position(place, timeout_ms=_PATIENCE_SECONDS * 1000)
        if position is None:
            raise self._silent()
        return position

    def _silent(self) -> Unavailable:
        return Unavailable(f"Kafka at {self._cluster.servers} stopped answering.")
