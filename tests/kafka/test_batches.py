import asyncio

from faust.types import TP
from faust.types.tuples import ConsumerMessage

from streams.kafka.app import create_app
from streams.kafka.cluster import Cluster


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
