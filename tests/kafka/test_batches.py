import asyncio

from faust.types import TP
from faust.types.tuples import ConsumerMessage

from benchmarks.rig import Rig
from benchmarks.workload import Program
from streams.kafka.app import create_app
from streams.kafka.cluster import Cluster
from streams.kafka.turns import Turns
from tests.support import DAY_0


def test_a_redelivered_message_does_not_keep_its_partition_busy(kafka_server, namespace, tmp_path):
    """Or the watermark would never pass a transaction's marker behind it, and alerts would stop."""

    async def deliver_twice():
        cluster = Cluster(kafka_server.address, namespace)
        app, place = create_app(cluster, tmp_path, 3), TP(cluster.events, 5)
        app.topics._acking_topics.add(place.topic)
        for _ in range(2):
            message = ConsumerMessage(place.topic, 5, 7, 0.0, 0, [], b"", b"", None, 0, 0, place)
            app.consumer._unacked_messages.add(message)
            assert app.consumer.busy() == {5}
            app.consumer.ack(message)
            assert app.consumer.busy() == set()

    asyncio.run(deliver_twice())


def test_batches_are_smaller_where_histories_are_long(store, monkeypatch):
    monkeypatch.setattr("streams.kafka.ingest._BYTES_AT_ONCE", 3000)
    monkeypatch.setattr("streams.kafka.ingest._STATE_BYTES", 1200)
    rig, sizes = Rig(store, Program(DAY_0, distinct=20), 100), []
    lines = rig.next_day(100)
    rig.engine.score = lambda cohort: sizes.append(cohort.size) or []
    rig.seconds(lines)
    assert sizes[0] > 15
    assert max(sizes[2:]) < 8
    assert rig.store.marks()["offset:bench:1:0"] == 100


def test_neither_side_waits_for_good_on_the_others_turn():
    async def stall_both():
        turns = Turns()
        turns.before_work()
        fetching = asyncio.create_task(turns.before_fetch())
        await asyncio.sleep(0)
        assert not fetching.done()
        await fetching  # the engine never finishes
        await turns.after_work()  # and nothing is fetched

    asyncio.run(asyncio.wait_for(stall_both(), 30))
