"""The look for a lost tail: it is quick, and nothing but a loss sets it off."""

import time
from contextlib import closing

import pytest
from kafka import TopicPartition

from streams.errors import Unavailable
from streams.kafka.cluster import Cluster
from streams.kafka.ingest import Ingest
from streams.kafka.reader import Reader
from streams.kafka.topic import Progress
from streams.kafka.watermark import Watermark

PARTITIONS = 40


class Rig:
    """A worker's parts, without Faust. Its topic keeps the times that the test gives."""

    def __init__(self, place, cluster):
        self.cluster, self.ms = cluster, int(time.time() * 1000)
        self.admin = place.enter_context(closing(cluster.admin()))
        self.admin.create_topics({cluster.events: {"num_partitions": PARTITIONS}})
        cluster.create_topics()
        self.producer = place.enter_context(closing(cluster.producer()))
        self.reader, second = (
            place.enter_context(closing(Reader(cluster, cluster.events))) for _ in range(2)
        )
        topic_id = cluster.describe(self.admin)[cluster.events].id
        self.progress = Progress(place.db, topic_id, {})
        self.ingest = Ingest(place.engine, self.progress, self.reader, cluster.events, dict)
        self.watermark = Watermark(place.engine, self.progress, cluster, self.admin, second)

    def trickle(self, *values):
        """Each to every partition, two seconds after the one before."""
        for value in values:
            starts, self.ms = self.reader.end_offsets(), self.ms + 2000
            for each in starts:
                self.producer.send(self.cluster.events, value, b"", [], each, self.ms)
            self.producer.flush()
            list(self.ingest.consume(list(self.reader.read(starts, self.reader.end_offsets()))))


@pytest.fixture
def rig(on_sqlite, kafka_server, namespace):
    return Rig(on_sqlite, Cluster(kafka_server.address, namespace, partitions=1))


def test_a_trickle_with_empty_and_expired_messages_is_soon_found_whole(rig):
    rig.trickle(b"[]", None, b"", b"[ ]", b"[]")
    rig.admin.delete_records({TopicPartition(rig.cluster.events, p): 2 + p for p in range(4)})
    assert len(rig.progress.in_doubt) == 4 * PARTITIONS
    began = time.monotonic()
    assert rig.watermark.advance() == {}
    assert time.monotonic() - began < 4  # the messages span twice that
    assert not rig.progress.in_doubt


def test_doubts_do_not_pile_up_while_one_partition_has_no_leader(rig, monkeypatch):
    rig.trickle(b"[]", b"[]")
    topics, events = rig.cluster.describe(rig.admin), rig.cluster.events
    topics[events] = topics[events]._replace(leaderless=[3])
    monkeypatch.setattr(Cluster, "describe", lambda *_: topics)
    with pytest.raises(Unavailable, match="no leader"):
        rig.watermark.advance()
    assert [each.partition for each in rig.progress.in_doubt] == [3]
