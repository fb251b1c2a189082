"""`export`, `import`, `erase`, backups and `doctor`, as an operator runs them."""

import json
import shutil
import subprocess
import time
from contextlib import closing

import msgspec
import pytest
import redis
from sqlalchemy import select

from scripts.servers import Redis, free_port
from streams.database import lists, outbox, refusals, snapshot, tables
from streams.database.backups import Backups
from streams.database.outbox import Message
from streams.database.refusals import SetAside
from streams.engine.batch import Batch
from streams.engine.sweep import catch_up
from streams.events.schema import Event
from streams.kafka.cluster import Cluster
from streams.monitor.actions import Action
from streams.monitor.history.add import Outcome
from tests.database.test_formats import FORMATS, people_in, unsent
from tests.delivery.conftest import SECRET
from tests.faults.site import TODAY, ZONE, happened, intake, weighed
from tests.support import Cli, Place, eventually
from weighpoint.web.accounts import Accounts, Who
from weighpoint.web.audit import Audit

GONE = "a-quiet-0"


def installation(place):
    """With alerts, a snooze, a contact, a token, unsent messages and an audit trail."""

    def answer(participant):
        ids, now = tuple(alert.id for alert in participant.open_alerts), time.time()
        return [
            Action("1", "contact", now, TODAY, "c1", ids, method="text", outcome="reached"),
            Action("2", "snooze", now + 1, TODAY, "c1", ids, until=TODAY.replace(2100, 1, 1)),
        ]

    engine = place.open(
        timezone=ZONE, notify={"crm": {"webhook": "http://127.0.0.1:1", "secret": SECRET}}
    )
    named = happened("enrolled", 40, GONE, coach="c1", group="g", profile={"name": "Zebedee"})
    events = msgspec.convert([named, *intake("a")], list[Event])
    engine.apply(Batch(events))
    catch_up(engine)
    engine.apply(Batch(ids=[GONE], answer=answer))
    Accounts(engine.db).create_token("ingest", None, "scales")
    Audit(engine.db, time.time).note(Who("ann", "manager"), "viewed", [GONE, "a-fine-0"])
    return engine, events


def facts(place):
    rows = [
        sorted(place.db.rows(select(t))) for t in (tables.tokens, tables.audit, tables.worklist)
    ]
    return people_in(place), unsent(place), rows, place.people.situation().config.rules


def test_an_installation_moves_to_the_servers_and_back(cli, on_sqlite, on_servers):
    installation(on_sqlite)
    on_sqlite.db.put(tables.sessions, [("secret", "ann", "", 1)])
    with Place(store=str(cli.folder / "last.db")) as last:
        places = [on_sqlite, on_servers, last]
        (cli.folder / "out0").mkdir(mode=0o755)
        for step in range(2):
            cli("export", "--out", f"out{step}", **places[step].env)
            cli("import", f"out{step}", **places[step + 1].env)
        for place in places[1:]:
            assert facts(place) == facts(on_sqlite)
            assert lists.page(place.db, "snoozed", None, 9) == [GONE]
            assert place.db.rows(select(tables.sessions)) == []
    assert {path.stat().st_mode & 0o077 for path in (cli.folder / "out0").iterdir()} == {0}


def test_an_export_adds_to_a_store_that_has_data_and_queues_its_messages_once(
    cli, on_sqlite, on_servers
):
    installation(on_sqlite)
    cli("export", "--out", "out", **on_sqlite.env)
    cli.env = on_servers.env | {"timezone": ZONE}
    cli("import", cli.write("own.jsonl", [weighed(50, 95, GONE), weighed(0, 80, "own")]))
    for queued in (3, 0):
        cli("import", "out")
        assert on_servers.waiting("notify:crm") == queued
        if queued:
            outbox.sent(on_servers.db, outbox.claim(on_servers.db, "notify:crm", time.time(), 1, 9))
    merged = on_servers.people.find(GONE)
    assert (merged.summary.weigh_ins, len(merged.actions), lists.size(on_servers.db)) == (32, 2, 5)
    assert [alert.kind for alert in merged.open_alerts].count("silent") == 1


@pytest.mark.parametrize("kind", ["a file", "redis and a file", "redis and postgres"])
def test_erase_leaves_no_trace_and_nothing_brings_them_back(cli, kind, request, namespace):
    env = {"store": str(cli.folder / "store.db")}
    if kind != "a file":
        server = Redis(cli.folder / "redis")  # its own, so that its files can be searched
        server.options = ["--rdbcompression", "no"]
        server.start()
        request.addfinalizer(server.remove)
        database = (
            request.getfixturevalue("postgres_server").url if "postgres" in kind else env["store"]
        )
        env = {"store": server.url, "database": database}
    with Place(**env, namespace=namespace) as place:
        cli.env = place.env | {"snapshots": "kept"}
        erase_and_search(cli, place, Backups(cli.folder / "kept" / namespace))
        if kind != "a file":
            redis.Redis.from_url(server.url).flushall()
            (cli.folder / "out/elsewhere").mkdir()
            Cli(cli.folder / "out/elsewhere")("import", "../events.jsonl", **place.env)
            assert place.people.find(GONE) is None


def erase_and_search(cli, place, backups):
    def traces():
        files = [
            path for path in cli.folder.rglob("*") if path.is_file() and "out" not in path.parts
        ]
        rows = repr([place.db.rows(select(table)) for table in tables.metadata.tables.values()])
        words = (GONE, "Zebedee", "zebedee", "zeb-scale")
        # In another process: closing a SQLite file here would drop this one's locks on it.
        search = ["grep", "-lF", *(f"-e{word}" for word in words), *files]
        searched = subprocess.run(search, capture_output=True, text=True)
        # It complains of a missing file while Redis is swapping its own.
        found = (searched.stdout + searched.stderr).splitlines()
        return found + [word for word in words if word in rows]

    engine, events = installation(place)
    (cli.folder / "out").mkdir()
    own = cli.write(
        "out/zeb-scale.csv", ["date,weight_kg", f"{TODAY.replace(2020, 1, 1)},90", "2020-01-02,9"]
    )
    cli("import", own, "--participant", GONE)
    cli(
        "import",
        cli.write("out/zebedee-and-co.jsonl", [weighed(0, 9, GONE), weighed(0, 90, "a-fine-0")]),
    )
    others = [weighed(0, 9, "a-fine-0"), weighed(0, 90, "a-fine-0"), weighed(0, 7, GONE)]
    shared = ["id,date,kg", f"a-fine-0,{others[1]['time']},90", f"{GONE},2020-01-01,Zebedee"]
    cli("import", cli.write("out/others.jsonl", others), cli.write("out/all.csv", shared))
    rejected = json.dumps({"text": json.dumps(happened("weigh_in", 0, GONE, weight=999))})
    outbox.enqueue(place.db, [Message("kafka-rejected", "k", rejected.encode(), 0, GONE)])
    unread = [json.dumps(happened("enrolled", 0, id)).encode() for id in (GONE, "a-fine-0")]
    refusals.put_aside(place.db, [SetAside(None, "a bug", each) for each in unread], 0)
    cli("export", "--out", "out")
    shutil.copytree(
        cli.folder / "out",
        backups.folder / "of-another-store",
        ignore=lambda _, names: set(names) - {snapshot.LINES},
    )
    shutil.copytree(
        FORMATS / "1",
        backups.folder / "of-an-earlier-version",
        ignore=lambda _, names: set(names) - {snapshot.LINES},
    )
    if backups.is_due(place.db, time.time()):
        backups.take(place.db, time.time())
    assert "Add --yes" in cli("erase", GONE, status=2).stderr
    assert "no participant" in cli("erase", "a-quiet-O", "--yes", status=2).stderr
    assert traces()

    cli("erase", GONE, "--yes")
    eventually(lambda: not traces(), 10)
    people = [
        snapshot.check(snapshot.file_in(folder)) for folder in sorted(backups.folder.iterdir())
    ]
    assert people[-2:] == [4, 3]  # everyone else is still in them
    assert [each.event for each in refusals.set_aside(place.db)] == unread[1:]
    assert "out/others.jsonl" in [each.file for each in refusals.rejections(place.db)]

    outcomes = zip(events, engine.apply(Batch(events)).outcomes, strict=True)
    assert {each for event, each in outcomes if event.participant_id == GONE} == {Outcome.ERASED}
    cli("import", "out", "out/events.jsonl")
    cli("import", own, "--participant", GONE)
    assert not traces()
    assert lists.page(place.db, "roster", None, 9) == ["a-absent-0", "a-fine-0", "a-rapid-0"]
    assert (place.waiting("notify:crm"), len(place.db.rows(select(tables.audit)))) == (2, 1)


def test_serve_keeps_backups_that_import_restores(cli, on_sqlite):
    installation(on_sqlite)
    folder = cli.folder / "store.db.snapshots"
    server = cli.start(
        "serve", "--port", 0, **on_sqlite.env, snapshot_minutes=0.01, snapshots_kept=2
    )
    seen = set()
    eventually(lambda: seen.update(folder.glob("*/of-*")) or len(seen) > 2)
    server.terminate()
    assert server.wait(60) == 0
    (_, latest), _ = Backups(folder).taken(on_sqlite.db)
    assert (latest / snapshot.COPY).stat().st_mode & 0o077 == 0

    with Place(store=str(cli.folder / "restored.db")) as restored:
        cli("import", latest, **restored.env)
        assert facts(restored) == facts(on_sqlite)
        assert restored.db.rows(select(tables.secrets)) == []


def test_a_backup_is_due_as_soon_as_anyone_loses_access(on_sqlite, tmp_path):
    db, accounts, backups = on_sqlite.db, Accounts(on_sqlite.db), Backups(tmp_path / "snapshots")
    token = accounts.create_token("ingest", None, "scales")
    accounts.join(accounts.invite("manager", None), "ann", "the first password")
    for revoke in (
        lambda: accounts.revoke_token(token),
        lambda: accounts.join(accounts.invite_again("ann"), "", "the second password"),
        lambda: accounts.remove("ann"),
    ):
        backups.take(db, time.time())
        assert not backups.is_due(db, time.time())
        revoke()
        assert backups.is_due(db, time.time())


def test_doctor_says_how_to_mend_each_fault(cli, kafka_server, on_servers, namespace):
    assert "does not exist yet" in cli("doctor").stdout
    assert not list(cli.folder.iterdir())
    assert "FAIL  settings: Settings: partitions" in cli("doctor", partitions=0, status=1).stdout
    nowhere = {
        name: f"{kind}://127.0.0.1:{free_port()}"
        for name, kind in (("store", "redis"), ("database", "postgresql"))
    }
    away = cli("doctor", **nowhere, models="none", stor="x", status=1)
    for name in (
        "Check WEIGHPOINT_STORE",
        "Check WEIGHPOINT_DATABASE",
        "Mend WEIGHPOINT_MODELS",
        "WEIGHPOINT_STOR is not a",
    ):
        assert name in away.stdout

    with closing(Cluster(kafka_server.address, namespace).admin()) as admin:
        compacted = {"num_partitions": 1, "configs": {"cleanup.policy": "compact"}}
        admin.create_topics({f"{namespace}.events": compacted})
        admin.wait_for_topics([f"{namespace}.events"])
    unsynced = {"database": f"{on_servers.env['database']}?options=-csynchronous_commit%3Doff"}
    risky = cli("doctor", **on_servers.env | unsynced, kafka=kafka_server.address, status=1)
    for text in ("synchronous_commit = on", "cleanup.policy to delete", "alerts does not"):
        assert text in risky.stdout
