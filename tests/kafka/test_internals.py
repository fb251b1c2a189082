"""streams/kafka/internals.py leans on private names of Faust. These fail when it changes them."""

import ast
import asyncio
import inspect

import aiokafka
from faust.transport.drivers import aiokafka as driver
from faust.types import TP
from faust.types.tuples import ConsumerMessage

from streams.kafka import internals
from streams.kafka.app import create_app
from streams.kafka.cluster import Cluster
from tests.support import ROOT


def test_each_override_still_overrides_a_method_with_the_same_parameters():
    overrides = [
        (method, getattr(ours.__base__, name))
        for ours in (internals._Thread, internals._Consumer)
        for name, method in vars(ours).items()
        if inspect.isfunction(method)
    ]
    assert len(overrides) == 7
    for ours, theirs in overrides:
        assert list(inspect.signature(ours).parameters) == list(
            inspect.signature(theirs).parameters
        )
    for name in ("self._isolation_level", "self._fetcher = Fetcher("):
        assert name in inspect.getsource(aiokafka.AIOKafkaConsumer.start)
    for name in ("self._fetch_min_bytes", "self._fetch_max_wait_ms"):  # read for each request
        assert name in inspect.getsource(aiokafka.consumer.fetcher.Fetcher._get_actions_per_node)
    unpacking = inspect.getsource(aiokafka.consumer.fetcher.PartitionRecords._unpack_records)
    assert "self._consumer_record(tp, record)" in unpacking
    assert callable(driver.AIOKafkaConsumerThread._ensure_consumer)


def test_the_commit_follows_the_highest_acknowledged_fetch(tmp_path):
    async def acknowledge():
        app, place = create_app(Cluster("127.0.0.1:1", "x"), tmp_path, 3), TP("x.events", 0)
        app.topics._acking_topics.add(place.topic)
        for offset in (99, 4000):
            app.consumer.ack(
                ConsumerMessage(*place, offset, 0.0, 0, [], b"", b"", None, 0, 0, place)
            )
        return [app.consumer._filter_committable_offsets([place]).get(place) for _ in range(2)]

    assert asyncio.run(acknowledge()) == [4001, None]


def test_no_other_file_reaches_into_a_library():
    def reaches(node):
        is_private = isinstance(node, ast.Attribute) and node.attr[0] == "_" != node.attr[-1]
        return is_private and getattr(node.value, "id", "") != "self"

    files = (ROOT / "streams/kafka").glob("*.py")
    assert [f.name for f in files if any(map(reaches, ast.walk(ast.parse(f.read_text()))))] == [
        "internals.py"
    ]
