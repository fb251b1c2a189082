"""Producers that other teams run: compressed, and transactional."""

import json
from contextlib import closing

import pytest
from sqlalchemy import delete

from scripts.servers import free_port
from streams.database import offsets, settings, tables
from streams.database.opening import format_of
from streams.database.postgres import Postgres
from streams.events.schema import WeighIn
from streams.kafka import producer
from streams.kafka.reader import Reader
from tests.faults.site import Site, intake, said, weighed
from tests.support import eventually, losing


@pytest.fixture
def site(cli, kafka_server, redis_server, postgres_server, namespace):
    with Site(cli, kafka_server, redis_server, postgres_server, namespace) as site:
        yield site


def test_every_codec_and_only_committed_transactions_are_read(site):
    def send(client, records):
        for each in records:
            client.send(site.cluster.events, json.dumps(each).encode(), b"one partition")
        client.flush()

    worker = site.worker()
    said(worker, "Consuming")
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        with closing(site.producer(compression_type=codec)) as client:
            send(client, intake(codec))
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
    assert len(offsets.last_read(site.db)) == 1  # by which a new worker would see a lost tail

    # After a restore, the other client reads the same messages.
    site.db.run(delete(tables.offsets))
    said(worker, "reading them again")
    eventually(lambda: site.stored() == len(site.sent) + 2 + 4)
    site.ends_up_undisturbed()
    assert len(site.openings()) == 18


def test_a_trickle_of_old_events_delays_nobody_else_and_send_waits_for_nothing(site, cli):
    worker = site.worker(settle_seconds=600, backfill_minutes=15)
    cli("send", cli.write("whole.jsonl", intake("sent")))
    eventually(lambda: len(site.openings()) == 3)

    fast = [each for each in intake("fast") if "rapid" in each["participant_id"]]
    cli("send", cli.write("fast.jsonl", fast[-22:-1]))
    site.send([weighed(100, 90, "old"), fast[-1], weighed(99, 90, "old")])
    eventually(lambda: len(site.openings()) == 4)
    assert (site.people.find("old").alerts, worker.poll()) == ([], None)


def test_a_history_that_takes_several_messages_is_not_marked_as_whole(site, monkeypatch):
    monkeypatch.setattr(producer, "_MESSAGE_BYTES", 200)
    events = [*losing(5, who="long"), *losing(1, who="short")]
    with closing(producer.EventProducer(site.cluster)) as sender:
        sender.send(events, whole=True)
    with closing(Reader(site.cluster, site.cluster.events)) as reader:
        ends = reader.end_offsets()
        fetches = list(reader.read(dict.fromkeys(ends, 0), ends))
    marks = {(b"short" in v, w) for f in fetches for v, w in zip(f.values, f.whole, strict=True)}
    assert marks == {(True, True), (False, False)}


def test_messages_that_are_larger_than_a_fetch_are_read_in_every_partition(site):
    site.cluster.create_topics()
    with closing(site.producer()) as client:
        for number in range(6):
            site.sent += (events := intake(f"long{number}"))
            padded = json.dumps(events).encode() + b" " * 900_000
            client.send(site.cluster.events, padded, partition=number % 3).add_errback(pytest.fail)
    site.worker()
    site.ends_up_undisturbed()


def test_send_sets_up_no_database_and_says_when_it_is_away(site, cli):
    file = cli.write("one.jsonl", [weighed(0, 90, "p1")])
    for database in (site.postgres.url, "absent/weighpoint.db"):
        assert "The database is empty" in cli("send", file, database=database).stderr
    with closing(Postgres(site.postgres.url, site.namespace)) as db:
        assert (format_of(db), (cli.folder / "absent").exists()) == (0, False)
    away = f"postgresql://127.0.0.1:{free_port()}/weighpoint"
    assert "PostgreSQL is unavailable" in cli("send", file, database=away, status=1).stderr
    assert len(site.topic("events")) == 2


def test_a_worker_takes_its_part_back_from_a_serve_that_knew_of_no_kafka(site):
    said(site.worker(), "Consuming")
    settings.store(site.db, settings.Stated(serving=True))
    eventually(lambda: settings.read(site.db)["kafka"])
    site.send(intake("after"))
    site.ends_up_undisturbed()


@pytest.mark.parametrize("backlog", [False, True])
def test_send_takes_a_cell_back_to_an_earlier_value(site, cli, backlog):
    if not backlog:
        site.worker()
    for sent, kg in enumerate((98, 89, 98, 98), start=1):
        rows = ["id,date,weight_kg", "p1,2025-01-06,99", f"p1,2025-01-13,{kg}"]
        cli("send", cli.write("sheet.csv", rows))
        eventually(lambda sent=sent: backlog or site.stored() == sent)
    if backlog:
        site.worker()
    eventually(lambda: site.stored() == 4)
    (person,) = site.people.whole(["p1"])
    assert [e.weight for e in person.history.in_force() if isinstance(e, WeighIn)] == [99, 98]
