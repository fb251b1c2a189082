"""`export`, `import`, `erase` and `doctor`, as an operator runs them."""

import json
import time
from contextlib import closing

import msgspec
import redis
from scripts.format_fixture import facts
from streams.archive import Archive
from streams.quarantine import Quarantine, SetAside
from streams.store import is_redis, lists, open_store
from streams.store.contract import Message, Receipt, Record

from scripts.servers import Redis, free_port
from streams import quarantine
from streams.delivery.messages import to_queue
from streams.engine import Engine
from streams.events.schema import Event
from streams.kafka.cluster import Cluster
from streams.monitor.actions import Action
from streams.monitor.history.add import Outcome
from streams.monitor.rules import rules_for
from tests.faults.site import TODAY, ZONE, happened, intake
from tests.support import eventually, starters
from weighpoint.web.accounts import Accounts

GONE = "a-quiet-0"


def installation(store):
    """With alerts, a snooze, a contact, a token, unsent messages and an audit trail."""

    def answer(participant):
        ids, now = tuple(alert.id for alert in participant.open_alerts), time.time()
        participant.actions += [
            Action("1", "contact", now, TODAY, "c1", ids, method="text", outcome="reached"),
            Action("2", "snooze", now + 1, TODAY, "c1", ids, until=TODAY.replace(2100, 1, 1)),
        ]

    engine = Engine(store, rules_for(timezone=ZONE), starters(), [to_queue("notify:crm", "x")])
    named = happened("enrolled", 40, GONE, coach="c1", group="g", profile={"name": "Zebedee"})
    events = msgspec.convert([named, *intake("a")], list[Event])
    engine.apply(events)
    engine.update([GONE], answer)
    Accounts(store).create_token("ingest", None, "scales")
    for id in (GONE, "a-fine-0"):
        store.put(Record("audit", id[:4], json.dumps({"participant_id": id}).encode(), 1))
    return engine, events


def test_an_installation_moves_to_redis_and_back(cli, redis_server, namespace):
    cli.env = {"timezone": ZONE, "namespace": namespace}
    places = [str(cli.folder / "first.db"), redis_server.url, str(cli.folder / "last.db")]
    stores = [open_store(place, namespace) for place in places]
    installation(stores[0])
    stores[0].put(Record("sessions", "secret", b"{}", 1))
    for step in range(2):
        cli("export", "--out", f"out{step}", store=places[step])
        cli("import", f"out{step}", store=places[step + 1])
    for store in stores[1:]:
        assert facts(store) == facts(stores[0])
        assert store.list_names() == stores[0].list_names()
        assert store.listed(lists.having("snoozed"), limit=9)[0][0] == GONE
        assert store.tables() == ["audit", "tokens"]
    assert (cli.folder / "out0/snapshot.jsonl").stat().st_mode & 0o077 == 0


def test_erase_leaves_no_trace_and_nothing_brings_them_back(cli, store_location, namespace):
    server = Redis(cli.folder / "redis")
    if is_redis(store_location):  # its own, so that its files can be searched
        server.options = ["--rdbcompression", "no"]
        server.start()
        store_location = server.url
    cli.env = {"timezone": ZONE, "store": store_location, "snapshots": "kept"}
    try:
        with closing(open_store(store_location, "weighpoint")) as store:
            erase_and_search(cli, store)
    finally:
        server.stop()


def erase_and_search(cli, store):
    def traces():
        files = [
            path for path in cli.folder.rglob("*") if path.is_file() and "out" not in path.parts
        ]
        words = (GONE.encode(), b"Zebedee", b"zebedee")
        try:
            return [path for path in files if any(word in path.read_bytes() for word in words)]
        except FileNotFoundError:  # Redis is swapping its files
            return files

    engine, events = installation(store)
    rejected = json.dumps({"text": json.dumps(happened("weigh_in", 0, GONE, weight=999))})
    store.write([], Receipt(messages=[Message("kafka-rejected", "k", rejected.encode(), 0)]))
    unread = [json.dumps(happened("enrolled", 0, id)).encode() for id in (GONE, "a-fine-0")]
    Quarantine(store, 9, 0).keep([SetAside("", "a bug", event=each) for each in unread])
    archive = Archive(cli.folder / "kept" / "weighpoint")
    archive.take(store, time.time())
    cli("export", "--out", "out")
    assert "Add --yes" in cli("erase", GONE, status=2).stderr
    assert "no participant" in cli("erase", "a-quiet-O", "--yes", status=2).stderr
    assert traces()

    cli("erase", GONE, "--yes")
    eventually(lambda: not traces())
    assert len(archive.snapshots()) == 1
    assert [each.event for each in quarantine.everything(store)] == unread[1:]
    outcomes = zip(events, engine.apply(events).outcomes, strict=True)
    assert {each for event, each in outcomes if event.participant_id == GONE} == {Outcome.ERASED}
    cli("import", "out", "out/events.jsonl")
    assert not traces()
    assert list(store.participant_ids()) == ["a-absent-0", "a-fine-0", "a-rapid-0"]
    assert (store.backlog("notify:crm")[0], len(list(store.scan("audit")))) == (2, 1)


def test_doctor_says_how_to_mend_each_fault(cli, kafka_server, namespace, request):
    assert "does not exist yet" in cli("doctor").stdout
    assert not list(cli.folder.iterdir())
    assert "FAIL  settings: Settings: partitions" in cli("doctor", partitions=0, status=1).stdout
    away = cli(
        "doctor", store=f"redis://127.0.0.1:{free_port()}", models="none", stor="x", status=1
    )
    for text in ("Check WEIGHPOINT_STORE", "Mend WEIGHPOINT_MODELS", "WEIGHPOINT_STOR is not a"):
        assert text in away.stdout

    server = Redis(cli.folder / "redis")
    server.start()
    request.addfinalizer(server.stop)
    client = redis.Redis.from_url(server.url)
    client.config_set("appendonly", "no")
    client.config_set("maxmemory-policy", "allkeys-lru")
    with closing(Cluster(kafka_server.address, namespace).admin()) as admin:
        compacted = {"num_partitions": 1, "configs": {"cleanup.policy": "compact"}}
        admin.create_topics({f"{namespace}.events": compacted})
        admin.wait_for_topics([f"{namespace}.events"])
    risky = cli(
        "doctor", store=server.url, kafka=kafka_server.address, namespace=namespace, status=1
    )
    for text in ("appendonly yes", "noeviction", "cleanup.policy to delete", "alerts does not"):
        assert text in risky.stdout


def test_a_snapshot_is_due_as_soon_as_anyone_loses_access(store, tmp_path):
    accounts, archive = Accounts(store), Archive(tmp_path / "snapshots")
    token = accounts.create_token("ingest", None, "scales")
    accounts.join(accounts.invite("manager", None), "ann", "the first password")
    for revoke in (
        lambda: accounts.revoke_token(token),
        lambda: accounts.join(accounts.invite_again("ann"), "", "the second password"),
        lambda: accounts.remove("ann"),
    ):
        archive.take(store, time.time())
        assert not archive.is_due(store, time.time())
        revoke()
        assert archive.is_due(store, time.time())
