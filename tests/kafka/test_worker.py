"""A real `weighpoint worker` process, on Apache Kafka, Redis and PostgreSQL."""

import csv
import json
import re
import subprocess
from datetime import date
from urllib.request import urlopen

from sqlalchemy import text

from tests.support import days_ago, eventually, record

TABLES = ("participants.csv", "alerts.csv", "events.jsonl")


def weigh_in(ago, kg, who):
    return record("weigh_in", days_ago(ago), who, weight=kg, unit="kg")


def appointment(ago, status, who):
    return record("appointment", days_ago(ago), who, status=status)


def exported(cli, **env):
    cli("export", "--out", "out", **env)
    return {name: (cli.folder / "out" / name).read_text() for name in TABLES}


def imported_into_sqlite(cli, *files):
    cli("import", *files, store="embedded.db", kafka="")
    return exported(cli, store="embedded.db")


def told(alerts):
    return sorted((a["subject"], a["data"]["kind"], a["type"].rpartition(".")[2]) for a in alerts)


def test_events_become_alerts_and_the_same_state_as_an_import(feed, cli):
    events = [
        *(weigh_in(ago, 90 + ago / 10, "fine") for ago in range(60, -1, -1)),
        *(weigh_in(ago, 90 + ago / 10, "quiet") for ago in range(60, 9, -1)),
        *(weigh_in(ago, 110 + ago / 3, "rapid") for ago in range(25, -1, -1)),
        appointment(14, "attended", "absent"),
        appointment(7, "missed", "absent"),
        appointment(1, "missed", "absent"),
    ]
    worker = feed.start_worker()
    feed.produce(*events)
    alerts = feed.read("alerts", at_least=3)
    assert told(alerts) == [
        ("absent", "missed_appointments", "opened"),
        ("quiet", "silent", "opened"),
        ("rapid", "rapid_loss", "opened"),
    ]
    assert {alert["specversion"] for alert in alerts} == {"1.0"}
    assert exported(cli) == imported_into_sqlite(cli, cli.write("events.jsonl", events))
    scored = {each["subject"]: each["data"]["scores"] for each in feed.read("scores", at_least=4)}
    assert scored["quiet"]["engagement"]["probability"] > scored["fine"]["engagement"]["threshold"]

    feed.produce(weigh_in(0, 90.5, "quiet"))
    assert ("quiet", "silent", "resolved") in told(feed.read("alerts", at_least=4))
    assert "quiet  silent resolved" in cli("alerts").stdout

    url = re.search(r"http://127\.0\.0\.1:\d+/metrics", worker.log.read_text())[0]
    with urlopen(url) as response:
        metrics = response.read().decode()
    assert 'weighpoint_events_total{outcome="added",type="appointment"} 3.0' in metrics
    assert "quiet" not in metrics + worker.log.read_text()
    assert listening(worker.pid) == [url.split("/")[2]]

    worker.terminate()
    assert worker.wait(60) == 0
    assert not list(cli.folder.glob("*-data"))


def listening(pid):
    sockets = subprocess.run(["ss", "-Hltnp"], capture_output=True, text=True, check=True).stdout
    return [line.split()[3] for line in sockets.splitlines() if f"pid={pid}," in line]


def test_real_weights_and_attendance_sent_before_any_worker_runs(feed, cli, shared):
    events = []
    for name, last_day in (
        ("krone-2020/weights", date(2020, 3, 8)),
        ("ctn-0027/appointments", date(2020, 4, 1)),
    ):
        with (shared / f"{name}.csv").open() as file:
            for row in csv.DictReader(file):
                ago, who = (
                    (last_day - date.fromisoformat(row["date"])).days,
                    name[0] + row["participant_id"],
                )
                if ago >= 0 and "status" in row:
                    events.append(appointment(ago, row["status"], who))
                elif ago >= 0:
                    events.append(weigh_in(ago, float(row["weight_kg"]), who))
    cli("send", cli.write("real.jsonl", events))
    expected = imported_into_sqlite(cli, "real.jsonl")
    ids = sorted(row["alert_id"] for row in cli.rows("out/alerts.csv"))

    feed.start_worker()
    alerts = feed.read("alerts", at_least=len(ids))
    assert sorted(alert["id"] for alert in alerts) == ids
    assert {kind for _, kind, _ in told(alerts)} >= {"missed_appointments", "slow_start", "silent"}
    assert exported(cli) == expected


def test_bad_messages_are_set_aside_with_their_place(feed, cli):
    worker = feed.start_worker()
    good, heavy = json.dumps(weigh_in(0, 80, "p1")), json.dumps(weigh_in(0, 999, "p1"))
    indented = json.dumps(weigh_in(0, 70, "p2"), indent=2)
    places = feed.produce(
        b"\xff\x00junk", b"", None, f"{good}\n{heavy}".encode(), indented.encode()
    )
    rejected = feed.read("rejected", at_least=4)
    assert sorted((r["partition"], r["offset"], r["line"]) for r in rejected) == [
        (place.partition, place.offset, line)
        for place, line in zip(places, (1, 1, 1, 2), strict=False)
    ]
    assert any("outside 30-400 kg" in r["reason"] and r["text"] == heavy for r in rejected)
    eventually(lambda: exported(cli) and len(cli.rows("out/participants.csv")) == 2)
    assert len(cli.rows("out/rejected.csv")) == 4
    assert worker.poll() is None


def test_a_database_that_is_behind_the_group_is_caught_up(feed, cli, on_servers):
    worker = feed.start_worker()
    feed.produce(*(weigh_in(ago, 90 + ago / 10, who) for ago in range(10, 20) for who in "abc"))
    feed.read("alerts", at_least=3)
    before = exported(cli)
    worker.terminate()
    worker.wait(60)
    on_servers.db.run(text(f'DROP SCHEMA "{feed.namespace}" CASCADE'))

    feed.start_worker()
    eventually(lambda: exported(cli) == before)
