"""Reads a topic directly, outside any consumer group."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from kafka import TopicPartition

from streams.errors import Unavailable
from streams.kafka.cluster import Cluster

_PATIENCE_SECONDS = 10


class Raw(NamedTuple):
    partition: int
    offset: int
    value: bytes | None
    time: float  # when the broker took it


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
    ) -> Iterator[list[Raw]]:
        """Batches from `starts` up to `ends`, or without end. It skips what retention removed."""
        consumer, places = self._consumer, [TopicPartition(self._topic, p) for p in starts]
        firsts = self.first_offsets(starts)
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
                if polled := consumer.poll(timeout_ms=100, max_records=4096):
                    yield [
                        Raw(record.partition, record.offset, record.value, record.timestamp / 1000)
                        for records in polled.values()
                        for record in records
                        if ends is None or record.offset < ends[record.partition]
                    ]
                    heard = time.monotonic()
                elif ends is not None and time.monotonic() - heard > _PATIENCE_SECONDS:
                    raise self._silent()

    def everything(self) -> Iterator[Raw]:
        """All that the topic holds now."""
        ends = self.end_offsets()
        for messages in self.read(dict.fromkeys(ends, 0), ends):
            yield from messages

    def close(self) -> None:
        self._consumer.close()

    def _offsets(self, ask: Callable[..., Any], partitions: Iterable[int]) -> dict[int, int]:
        places = [TopicPartition(self._topic, partition) for partition in partitions]
        with self._cluster.reachable():
            found = ask(places, timeout_ms=_PATIENCE_SECONDS * 1000)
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
