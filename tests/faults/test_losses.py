"""Redis, the database or Kafka loses data under a running worker."""

import os
import signal
from contextlib import closing
from pathlib import Path

import httpx
import redis
from kafka import TopicPartition

from scripts.install import postgres_program
from streams.database import log
from tests.faults.site import address, intake, metric, said, state, weighed
from tests.support import Program, eventually, story
from tests.test_manual import block, shell


def test_redis_goes_back_to_an_older_copy(site):
    worker = site.worker("no upkeep survey")  # which would rebuild the states before their events
    site.send(intake("kept"))
    site.ends_up_undisturbed()
    (journal,) = site.redis.folder.glob("appendonlydir/*.incr.aof")
    synced = journal.stat().st_size
    site.send([*intake("lost"), weighed(0, 109.9, "kept-rapid-0")])
    site.ends_up_undisturbed()

    site.redis.stop(signal.SIGKILL)
    os.truncate(journal, synced)  # as a power cut does
    site.redis.start()
    stale, lost = weighed(0, 109.8, "kept-rapid-0"), weighed(0, 90.1, "lost-fine-0")
    for each, rebuilt in ((stale, 1), (lost, 2)):  # in one batch, the lost would be rebuilt twice
        site.send([each])
        eventually(lambda: site.committed() == len(site.sent))
        assert metric(worker, "rebuilt_total") == rebuilt
    site.ends_up_undisturbed()
    assert len(site.openings()) == 6


def test_everything_holds_when_redis_is_emptied_and_the_topic_deleted(site, cli):
    worker, page = site.worker(), cli.start("serve", "--port", 0)
    site.send(intake("fed"))
    site.ends_up_undisturbed()
    tokens = [cli("token", "create", "--role", "manager").stdout.strip() for _ in range(2)]
    kept, revoked = (
        httpx.Client(
            base_url=address(page), headers={"Authorization": f"Bearer {each}"}, timeout=60
        )
        for each in tokens
    )
    cli("import", cli.write("history.jsonl", intake("imported")))
    note = {"action": "contact", "method": "phone", "outcome": "reached", "note": "Back in May"}
    kept.post("/api/participants/fed-quiet-0/actions", json=note).raise_for_status()
    cli("token", "revoke", tokens[1])
    eventually(lambda: len(site.openings()) == 6 and not site.waiting("kafka-alerts"))
    cli("erase", "fed-rapid-0", "--yes")
    before = state(site)

    redis.Redis.from_url(site.redis.url).flushall()
    with closing(site.cluster.admin()) as admin:
        admin.delete_topics([site.cluster.events])
    assert kept.get("/api/participants/fed-quiet-0").json()["last_contact"]["note"] == "Back in May"
    assert len(kept.get("/api/worklist").json()["participants"]) == 5
    assert revoked.get("/api/worklist").status_code == 401
    said(worker, "The events topic is new")
    site.send([*intake("fed"), weighed(0, 90, "newcomer")])  # as a sender that repeats itself would
    eventually(lambda: site.stored() == len(intake("fed")) + 1)
    assert {id: each for id, each in state(site).items() if id != "newcomer"} == before
    assert (len(site.openings()), site.waiting("kafka-alerts")) == (6, 0)

    # Nothing more arrives, and Redis is empty again.
    worker.terminate()
    worker.wait(60)
    redis.Redis.from_url(site.redis.url).flushall()
    later, today = Program(site), site.people.find("imported-fine-0").day
    for days, silent in ((7, []), (8, ["silent"])):
        later.read_to(later.noon_of(today + days))
        assert [kind for kind, *_ in story(later.person("imported-fine-0"))] == silent


def test_the_database_is_restored_as_the_manual_says(site, cli):
    def run(containing):
        script = block("docs/operating.md", containing)
        tools = Path(postgres_program("pg_dump")).parent
        shell(f"PATH={tools}:$PATH WEIGHPOINT_DATABASE={site.postgres.url}\n{script}", cli.folder)

    worker = site.worker()
    site.send(intake("saved"))
    site.ends_up_undisturbed()
    cli("import", cli.write("forget.jsonl", [weighed(0, 90, "erased-since")]))
    cli("import", cli.write("undone.jsonl", [weighed(0, 90, "undone")]))
    cli("imports", "undo", cli("imports", "list").stdout.split()[0])  # their log stays, unlisted
    run("pg_dump")
    cli("erase", "erased-since", "--yes")
    cli("erase", "undone", "--yes")
    site.send([*intake("since"), weighed(0, 109.9, "saved-rapid-0")])
    site.ends_up_undisturbed()
    cli("import", cli.write("lost.jsonl", [weighed(0, 90.2, "saved-fine-0")]))  # in no topic

    run("pg_restore")
    site.ends_up_undisturbed()  # without the one who was erased
    eventually(lambda: not log.read(site.db, ["undone"])["undone"])
    said(worker, "The database has (lost its last|gone back)")
    assert metric(worker, "incidents_total", kind="store_rewound") >= 1
    assert worker.poll() is None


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
