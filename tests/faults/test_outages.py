"""A server is away for a while, and the same worker process carries on."""

import os
import signal

import redis

from scripts.servers import Kafka, Redis
from tests.faults.site import Site, address, get, intake, said
from tests.support import eventually


def waits(worker):
    """Not ready, and yet alive: a restart would not help."""
    eventually(lambda: get(address(worker) + "/readyz")[0] == 503)
    assert get(address(worker) + "/healthz")[0] == 200


def goes_on(worker, site):
    site.ends_up_undisturbed()
    eventually(lambda: get(address(worker) + "/readyz")[0] == 200)
    assert worker.poll() is None


def test_servers_that_are_down_at_start_up_and_a_broker_that_restarts(cli, tmp_path, request):
    site = Site(cli, Kafka(tmp_path / "kafka"), Redis(tmp_path / "redis"), "outage")
    # A killed broker cannot register again until its old session has run out.
    site.kafka.properties |= {
        "broker.session.timeout.ms": 3000,
        "broker.heartbeat.interval.ms": 300,
    }
    request.addfinalizer(site.redis.stop)
    request.addfinalizer(lambda: site.kafka.stop(signal.SIGKILL))
    worker, impatient = site.worker(), site.worker()
    said(worker, "Redis is unavailable")
    waits(worker)
    said(impatient, "Redis is unavailable")
    impatient.terminate()
    assert impatient.wait(60) == 0
    site.redis.start()
    said(worker, "Kafka at .* is unavailable")
    site.kafka.start()
    site.send(intake("first"))
    goes_on(worker, site)

    site.send(intake("second"))
    site.kafka.stop(signal.SIGKILL)
    waits(worker)
    site.kafka.start()
    site.send(intake("third"))
    goes_on(worker, site)

    # A power cut takes the broker's tail, so new events get offsets that were read before.
    synced = {log: log.stat().st_size for log in site.kafka.folder.glob("data/*.events-*/*.log")}
    site.send(intake("fourth"))
    goes_on(worker, site)
    site.kafka.stop(signal.SIGKILL)
    for log, size in synced.items():
        os.truncate(log, size)
    site.kafka.start()
    said(worker, "The events topic has lost its tail")
    site.send(intake("fifth"))
    goes_on(worker, site)


def test_redis_restarts_and_then_is_full(site):
    worker = site.worker()
    site.send(intake("first"))
    site.ends_up_undisturbed()

    site.redis.stop(signal.SIGKILL)
    site.send(intake("second"))
    said(worker, "Redis is unavailable")
    waits(worker)
    site.redis.start()
    goes_on(worker, site)

    client, stored = redis.Redis.from_url(site.redis.url), site.stored()
    client.config_set("maxmemory", 1)
    site.send(intake("third"))
    said(worker, "The engine is waiting.*maxmemory")
    waits(worker)
    assert site.committed() <= site.stored() == stored
    client.config_set("maxmemory", 0)
    goes_on(worker, site)
