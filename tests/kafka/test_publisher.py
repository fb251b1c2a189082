from contextlib import closing

import pytest
from kafka.errors import KafkaTimeoutError
from streams.kafka.queues import ALERTS_QUEUE, REJECTED_QUEUE
from streams.store.contract import Message, Receipt

from streams.delivery.messages import to_queue
from streams.engine import Engine
from streams.errors import Unavailable
from streams.kafka.cluster import Cluster
from streams.kafka.publisher import Publisher
from streams.monitor.rules import rules_for
from tests.support import at, event, starters


def test_alerts_are_marked_as_sent_though_rejections_cannot_be(store, kafka_server, namespace):
    cluster = Cluster(kafka_server.address, namespace)
    cluster.create_topics()
    engine = Engine(store, rules_for(), starters(), [to_queue(ALERTS_QUEUE, "x")], lambda: at(15))
    rejection = Message(REJECTED_QUEUE, "k", b"{}", 0)
    assert engine.apply([event("enrolled", 0)], Receipt(messages=[rejection])).changes

    with closing(Publisher(store, cluster, engine.clock)) as publisher:
        send = publisher._producer.send

        def only_alerts(topic, *message):
            if topic == cluster.rejected:
                raise KafkaTimeoutError
            return send(topic, *message)

        publisher._producer.send = only_alerts
        with pytest.raises(Unavailable):
            publisher.publish()
    assert [store.backlog(queue)[0] for queue in (ALERTS_QUEUE, REJECTED_QUEUE)] == [0, 1]
