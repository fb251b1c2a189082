"""Reads a topic directly, outside any consumer group."""

import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from kafka import TopicPartition

from streams.errors import Unavailable
from streams.kafka.cluster import Cluster

_PATIENCE_SECONDS = 30


class Raw(NamedTuple):
    partition: int
    offset: int
    value: bytes | None


class Reader:
    def __init__(self, cluster: Cluster, topic: str) -> None:
        self._cluster, self._topic, self._consumer = cluster, topic, cluster.consumer()

    def end_offsets(self) -> dict[int, int]:
        with self._cluster.reachable():
            partitions = self._consumer.partitions_for_topic(self._topic) or ()
            ends = self._consumer.end_offsets([TopicPartition(self._topic, p) for p in partitions])
        return {place.partition: offset for place, offset in ends.items()}

    def read(
        self, starts: Mapping[int, int], ends: Mapping[int, int] | None = None
    ) -> Iterator[list[Raw]]:
        """Batches from `starts` up to `ends`, or without end. It skips what retention removed."""
        places = [TopicPartition(self._topic, partition) for partition in starts]
        with self._cluster.reachable():
            self._consumer.assign(places)
            for place, first in self._consumer.beginning_offsets(places).items():
                self._consumer.seek(place, max(first, starts[place.partition]))
            heard = time.monotonic()
            while ends is None or any(
                self._consumer.position(p) < ends[p.partition] for p in places
            ):
                if polled := self._consumer.poll(timeout_ms=500):
                    yield [
                        Raw(record.partition, record.offset, record.value)
                        for records in polled.values()
                        for record in records
                        if ends is None or record.offset < ends[record.partition]
                    ]
                    heard = time.monotonic()
                elif ends is not None and time.monotonic() - heard > _PATIENCE_SECONDS:
                    raise Unavailable(f"Kafka at {self._cluster.servers} stopped answering.")

    def close(self) -> None:
        self._consumer.close()
