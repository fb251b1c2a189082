"""Redis or Kafka loses data under a running worker."""

import os
import signal
from contextlib import closing

import redis
from kafka import TopicPartition
from streams.archive import Archive
from streams.store.people import find

from streams import snapshot
from tests.faults.site import happened, intake, metric, said, state, weighed
from tests.support import eventually


def test_redis_loses_its_last_second(site):
    worker = site.worker()
    site.send(intake("kept"))
    site.ends_up_undisturbed()
    old, kept = site.openings(), state(site.store)
    (journal,) = site.redis.folder.glob("appendonlydir/*.incr.aof")
    synced = journal.stat().st_size
    site.send(intake("lost"))
    site.ends_up_undisturbed()

    worker.send_signal(signal.SIGSTOP)
    site.redis.stop(signal.SIGKILL)
    os.truncate(journal, synced)  # as a power cut does
    site.redis.start()
    assert state(site.store) == kept
    worker.send_signal(signal.SIGCONT)

    site.ends_up_undisturbed()
    assert metric(worker, "incidents_total", kind="store_rewound") == 1
    assert [site.openings().count(id) for id in old] == [1, 1, 1]


def test_redis_loses_everything(site, cli):
    # These are in no topic, so only a snapshot can bring them back.
    site.sent += (imported := intake("imported"))
    cli("import", cli.write("history.jsonl", imported))
    site.send(intake("early"))
    first = site.worker(snapshot_minutes=0.02)
    site.ends_up_undisturbed()
    archive = Archive(cli.folder / "weighpoint-snapshots" / site.namespace)
    eventually(lambda: first.log.read_text().count("Snapshot saved") > 3)
    eventually(lambda: snapshot.check(archive.snapshots()[0][0]) == 8)
    first.terminate()
    assert first.wait(60) == 0
    assert len(archive.snapshots()) == 3
    with closing(site.cluster.admin()) as admin:  # retention takes what the snapshot has
        admin.delete_records({TopicPartition(site.cluster.events, p): -1 for p in range(3)})

    workers = [site.worker(), site.worker()]
    site.send([*intake("late"), weighed(0, 90.5, "early-quiet-0")])
    eventually(lambda: len(site.topic("alerts")) == 10)
    eventually(lambda: site.members() == 2 and not site.store.backlog("kafka-alerts")[0])
    before, told = state(site.store), site.topic("alerts")
    resolved = find(site.store, "early-quiet-0").alerts
    assert len(before) == 12

    redis.Redis.from_url(site.redis.url).flushall()
    site.send([happened("enrolled", 0, "newcomer")])
    eventually(lambda: any("is rebuilt" in worker.log.read_text() for worker in workers))
    eventually(lambda: state(site.store).keys() - before.keys() == {"newcomer"})
    # A new alert shows that deciding and sending have resumed.
    site.send([weighed(ago, 80, "after") for ago in (22, 21, 20)])
    eventually(lambda: len(site.topic("alerts")) > len(told))

    assert {id: each for id, each in state(site.store).items() if id in before} == before
    assert find(site.store, "early-quiet-0").alerts == resolved
    assert [each["subject"] for each in site.topic("alerts") if each not in told] == ["after"]
    assert sum(metric(each, "incidents_total", kind="store_lost") for each in workers) >= 1
    assert not sum(metric(each, "incidents_total", kind="retention_passed") for each in workers)


def test_the_events_topic_is_deleted_and_made_again(site):
    worker = site.worker()
    site.send(intake("old", 2))
    site.ends_up_undisturbed()
    with closing(site.cluster.admin()) as admin:
        admin.delete_topics([site.cluster.events])
    said(worker, "The events topic is new")
    site.send(intake("new"))  # at offsets that the store has seen before
    site.ends_up_undisturbed()
    assert len(site.openings()) == 9


def test_events_that_retention_took_unread_are_reported(site):
    site.send(intake("gone"), counted=False)
    with closing(site.cluster.admin()) as admin:
        admin.delete_records({TopicPartition(site.cluster.events, p): -1 for p in range(3)})
    site.send(intake("kept"))
    worker = site.worker()
    site.ends_up_undisturbed()
    said(worker, r"Kafka had deleted \d+ messages")
    assert metric(worker, "incidents_total", kind="retention_passed")
