"""Produces events to the events topic."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from streams.events.schema import Event
from streams.kafka.cluster import Cluster
from streams.kafka.reader import WHOLE

_MESSAGE_BYTES = 500_000  # half of Kafka's default limit


class EventProducer:
    def __init__(self, cluster: Cluster) -> None:
        cluster.create_topics()
        self._cluster, self._producer = cluster, cluster.producer()

    def send(self, events: Iterable[Event], *, whole: bool = False) -> None:
        """Returns once the broker has them all. `whole` says that no more of their past follows."""
        messages = list(messages_for(events))
        pieces, topic = Counter(key for key, _ in messages), self._cluster.events
        with self._cluster.reachable():
            receipts = [
                self._producer.send(
                    topic, value, key, [WHOLE] if whole and pieces[key] == 1 else []
                )
                for key, value in messages
            ]
            for receipt in receipts:
                receipt.get()

    def close(self) -> None:
        self._producer.close()


def messages_for(events: Iterable[Event]) -> Iterator[tuple[bytes, bytes]]:
    """Keys and values. Each person's events go together, under their id."""
    own: defaultdict[str, list[bytes]] = defaultdict(list)
    for event in events:
        own[event.participant_id].append(msgspec.json.encode(event))
    return ((id.encode(), message) for id, lines in own.items() for message in _packed(lines))


def _packed(lines: list[bytes]) -> Iterator[bytes]:
    begin = size = 0
    for end, line in enumerate(lines):
        if size and size + len(line) > _MESSAGE_BYTES:
            yield b"\n".join(lines[begin:end])
            begin, size = end, 0
        size += len(line) + 1
    yield b"\n".join(lines[begin:])
