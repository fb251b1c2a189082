"""Delivery by the real `serve`, on the real clock."""

import json
import re
import signal
import time

import httpx

from streams.delivery.courier import LEASE_SECONDS
from tests.delivery.support import Sender
from tests.support import Place, days_ago, eventually, record
from tests.web.support import address_of

ABSENT = [record("appointment", days_ago(20), status="attended")]


def test_a_sender_killed_midway_is_made_up_for_with_the_same_id(cli, receiver):
    receiver.answers = [503, 503, None, 503, 503]
    cli.env = {"notify": json.dumps({"ehr": receiver.settings})}
    cli("import", cli.write("e.jsonl", ABSENT))
    server = cli.start("serve", "--port", 0)
    eventually(lambda: len(receiver.requests) >= 3)
    server.kill()
    server.wait()
    assert receiver.accepted == []

    with Place(store=str(cli.folder / "weighpoint.db")) as place:
        successor = Sender(place, notify={"ehr": receiver.settings})
        successor.now = time.time()
        for _ in range(4):
            successor.deliver(after=LEASE_SECONDS)
    assert (len(receiver.requests), len(set(receiver.ids())), len(receiver.events())) == (6, 1, 1)


def test_a_dead_destination_delays_no_other(cli, receivers, mailbox):
    dead, well = receivers(), receivers()
    dead.answers = [None] * 100
    notify = {"a-dead": dead.settings, "well": well.settings, "mail": mailbox.to("c1")}
    cli.env = {"notify": json.dumps(notify)}
    people = [each | {"participant_id": f"p{n}"} for each in ABSENT for n in range(4)]
    cli("import", cli.write("e.jsonl", people))
    url = address_of(cli.start("serve", "--port", 0))
    eventually(lambda: len(well.accepted) == len(mailbox.mails) == 4)
    assert len(dead.requests) < 4
    assert f"{url}/participant?id=" in mailbox.texts()[0]


def test_the_demo_and_a_replay_send_nothing(cli, receiver):
    cli.env = {"notify": json.dumps({"ehr": receiver.settings})}
    cli("replay", cli.write("e.jsonl", ABSENT), "--out", "out", "--as-of", time.strftime("%F"))
    assert cli.rows("out/alerts.csv")
    demo = cli.start("demo", "--port", 0, "--participants", 40, "--pace", 0.05)
    url = address_of(demo)
    days = set()
    eventually(
        lambda: days.add(re.search('"eyebrow">([^<]+)', httpx.get(url).text)[1]) or len(days) > 3
    )
    demo.send_signal(signal.SIGINT)
    assert demo.wait(60) == 0
    assert receiver.requests == []
    assert not (cli.folder / "weighpoint.db").exists()
