"""A server is away for a while, and the same worker process carries on."""

import os
import signal
from contextlib import closing

import psycopg
import redis

from scripts.servers import Kafka, Redis, free_port
from tests.faults.site import Site, address, get, intake, said, weighed
from tests.support import eventually
from tests.web.test_serve import relay


def waits(worker):
    """Not ready, and yet alive: a restart would not help."""
    eventually(lambda: get(address(worker) + "/readyz")[0] == 503)
    assert get(address(worker) + "/healthz")[0] == 200


def goes_on(worker, site):
    site.ends_up_undisturbed()
    eventually(lambda: get(address(worker) + "/readyz")[0] == 200)
    assert worker.poll() is None


def test_servers_that_are_down_at_start_up_and_a_broker_that_restarts(cli, own_servers, request):
    site = Site(cli, Kafka(cli.folder / "kafka"), *own_servers, "outage")
    # A killed broker cannot register again until its old session has run out.
    site.kafka.properties |= {
        "broker.session.timeout.ms": 3000,
        "broker.heartbeat.interval.ms": 300,
    }
    request.addfinalizer(site.close)
    request.addfinalizer(lambda: site.kafka.stop(signal.SIGKILL))
    worker, impatient = site.worker(), site.worker()
    said(worker, "PostgreSQL is unavailable")
    waits(worker)
    said(impatient, "PostgreSQL is unavailable")
    impatient.terminate()
    assert impatient.wait(60) == 0
    site.postgres.start()
    said(worker, "Redis is unavailable")  # which may hold an earlier version's data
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

    # Again, but more than was lost comes before a frozen worker looks, or a new one.
    for name in ("frozen", "new"):
        synced = {log: log.stat().st_size for log in synced}
        site.send(intake(f"{name}-lost"), partition=0)
        goes_on(worker, site)
        worker.send_signal(signal.SIGSTOP if name == "frozen" else signal.SIGKILL)
        site.kafka.stop(signal.SIGKILL)
        for log, size in synced.items():
            os.truncate(log, size)
        site.kafka.start()
        site.send(intake(name, sets=2), partition=0)
        if name == "frozen":
            worker.send_signal(signal.SIGCONT)
        else:
            worker = site.worker()
        site.ends_up_undisturbed()


def test_while_redis_is_away_or_full_a_worker_goes_on_from_the_log(site):
    worker = site.worker()
    site.send(intake("first"))
    site.ends_up_undisturbed()

    site.redis.stop(signal.SIGKILL)
    site.send([*intake("second"), weighed(0, 109.9, "first-rapid-0")])
    said(worker, "Redis is unavailable")
    site.ends_up_undisturbed()
    waits(worker)
    site.redis.start()
    goes_on(worker, site)

    client = redis.Redis.from_url(site.redis.url)
    client.config_set("maxmemory", 1)
    site.send([*intake("third"), weighed(0, 109.8, "first-rapid-0")])
    site.ends_up_undisturbed()
    waits(worker)
    client.config_set("maxmemory", 0)
    site.send([weighed(0, 109.7, "first-rapid-0")])
    goes_on(worker, site)


def test_after_a_redis_failover_a_worker_finds_the_new_primary(site, request):
    new, port, leads_to = Redis(site.cli.folder / "new"), free_port(), [site.redis.port]
    new.start()
    request.addfinalizer(new.remove)
    with relay(port, lambda: leads_to[0]):
        worker = site.worker(store=f"redis://127.0.0.1:{port}/0")
        site.send(intake("first"))
        site.ends_up_undisturbed()

        # Connections that are open stay with the old one, which has become a replica.
        redis.Redis.from_url(site.redis.url).replicaof("127.0.0.1", new.port)
        leads_to[0] = new.port
        said(worker, "read only replica")
        site.send(intake("second"))
        goes_on(worker, site)
        site.send([weighed(0, 90, "third")])
        eventually(lambda: redis.Redis.from_url(new.url).keys("*:state:*"))


def test_postgres_is_full_and_then_restarts(site):
    with psycopg.connect(site.postgres.url, autocommit=True) as admin:
        assert site.stored() == 0  # which makes the tables
        query = f"""SELECT pg_relation_filepath('"{site.namespace}".log')"""
        file = site.postgres.data / admin.execute(query).fetchone()[0]
    site.postgres.stop()
    file.rename(room := file.with_name("room"))
    file.symlink_to("/dev/full")
    site.postgres.start()
    worker = site.worker()
    site.send(intake("first"))
    said(worker, "The engine is waiting.*No space left")
    waits(worker)
    assert site.committed() == 0

    site.postgres.stop(signal.SIGKILL)
    room.replace(file)
    site.postgres.start()
    goes_on(worker, site)

    site.send(intake("second"))
    site.postgres.stop(signal.SIGKILL)
    site.send(intake("third"))
    waits(worker)
    site.postgres.start()
    goes_on(worker, site)


def test_partitions_are_added_and_one_of_two_brokers_stops(cli, own_servers, request):
    kafka = Kafka(cli.folder / "kafka")
    second = kafka.second_broker(cli.folder / "second")
    site = Site(cli, kafka, *own_servers, "two")
    for server in (*own_servers, kafka, second):
        request.addfinalizer(lambda server=server: server.stop(signal.SIGKILL))
    request.addfinalizer(site.close)
    for server in (*own_servers, kafka):
        server.start()
    worker = site.worker()
    site.send(intake("first"))
    site.ends_up_undisturbed()

    second.start()
    with closing(site.cluster.admin()) as admin:
        admin.create_partitions({site.cluster.events: {"count": 5, "assignments": [[2], [1]]}})
    site.send(intake("on-the-second"), partition=3)
    site.send(intake("on-the-first"), partition=4)
    goes_on(worker, site)

    second.stop()
    said(worker, "no leader")
    waits(worker)
    report = cli("doctor", status=1).stdout
    assert "FAIL  topics: partitions [3] of two.events have no leader" in report
    assert "of two.events are unreplicated" in report
    second.start()
    site.send(intake("after"), partition=3)
    goes_on(worker, site)
    assert "Starting again" not in worker.log.read_text()
