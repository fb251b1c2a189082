import asyncio

import pytest

from streams.database.outbox import ALERTS_QUEUE, REJECTED_QUEUE, Message
from streams.errors import Unavailable
from streams.kafka.cluster import Cluster
from streams.kafka.publisher import Publisher
from tests.support import Program, visit


def publish(queue, program, cluster):
    async def one_round():
        publisher = Publisher(queue, program.engine, cluster, asyncio.to_thread)
        try:
            await publisher.publish()
        finally:
            await publisher.close()

    asyncio.run(one_round())


def test_only_what_the_broker_took_is_marked_as_sent(place, kafka_server, namespace):
    cluster, program = Cluster(kafka_server.address, namespace), Program(place)
    cluster.create_topics()
    program.day(15, visit(0), messages=[Message(REJECTED_QUEUE, "k", bytes(1_048_500), 0)])
    assert place.waiting(ALERTS_QUEUE) == 1

    with pytest.raises(Unavailable, match="TooLarge"):
        publish(REJECTED_QUEUE, program, cluster)
    publish(ALERTS_QUEUE, program, cluster)
    assert [place.waiting(queue) for queue in (ALERTS_QUEUE, REJECTED_QUEUE)] == [0, 1]
