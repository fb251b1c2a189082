"""Producers that other teams run: compressed, and transactional."""

import json
from contextlib import closing

import pytest
import redis

from tests.faults.site import Site, intake, said, weighed
from tests.support import eventually


@pytest.fixture
def site(cli, kafka_server, redis_server, namespace):
    return Site(cli, kafka_server, redis_server, namespace)


def test_every_codec_and_only_committed_transactions_are_read(site):
    def send(producer, records):
        for each in records:
            producer.send(site.cluster.events, json.dumps(each).encode(), b"one partition")
        producer.flush()

    worker = site.worker()
    said(worker, "Consuming")
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        with closing(site.producer(compression_type=codec)) as producer:
            send(producer, intake(codec))
        site.sent += intake(codec)
    with closing(site.producer(transactional_id=site.namespace)) as txn:
        txn.init_transactions()
        for name, end in (("one", txn.commit_transaction), ("two", txn.commit_transaction)):
            txn.begin_transaction()
            send(txn, intake(name))
            end()
            site.sent += intake(name)
            txn.begin_transaction()
            send(txn, [weighed(0, 80, "aborted")])
            txn.abort_transaction()
    site.ends_up_undisturbed()
    # The topic ends in an aborted message and a marker, and the watermark must pass them.
    eventually(lambda: site.stored() == len(site.sent) + 2 + 4)

    # A rebuild reads the same messages with the other client.
    client = redis.Redis.from_url(site.redis.url)
    client.eval("redis.call('DEL', unpack(redis.call('KEYS', ARGV[1])))", 0, f"{site.namespace}:*")
    said(worker, "is rebuilt")
    site.ends_up_undisturbed()
    assert len(site.openings()) == 18
