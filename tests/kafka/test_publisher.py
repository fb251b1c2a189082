from contextlib import closing

import pytest
from kafka.errors import KafkaTimeoutError

from streams.database.outbox import ALERTS_QUEUE, REJECTED_QUEUE, Message
from streams.errors import Unavailable
from streams.kafka.cluster import Cluster
from streams.kafka.publisher import Publisher
from tests.support import Program, visit


def test_only_what_the_broker_took_is_marked_as_sent(place, kafka_server, namespace):
    cluster, program = Cluster(kafka_server.address, namespace), Program(place)
    cluster.create_topics()
    program.day(15, visit(0), messages=[Message(REJECTED_QUEUE, "k", b"{}", 0)])
    assert place.waiting(ALERTS_QUEUE) == 1

    with closing(Publisher(program.db, cluster, program.engine.clock)) as publisher:
        send = publisher._producer.send

        def only_alerts(topic, *message):
            if topic == cluster.rejected:
                raise KafkaTimeoutError
            return send(topic, *message)

        publisher._producer.send = only_alerts
        with pytest.raises(Unavailable):
            publisher.publish(REJECTED_QUEUE)
        publisher.publish(ALERTS_QUEUE)
    assert [place.waiting(queue) for queue in (ALERTS_QUEUE, REJECTED_QUEUE)] == [0, 1]
