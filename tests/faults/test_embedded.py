"""`weighpoint serve` on SQLite, with no Kafka."""

import json
import resource
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

from tests.faults.site import ZONE, address, get, intake, start_rigged, state, undisturbed
from tests.support import Place, eventually


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.ids.add(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["id"])
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


class Embedded:
    def __init__(self, cli, hook):
        self.cli, self.hook, self.accepted = cli, hook, []
        cli.env = {"timezone": ZONE, "settle_seconds": 0.5, "backfill_minutes": 0.01}
        (cli.folder / "weighpoint.toml").write_text(
            f'[notify.crm]\nwebhook = "http://127.0.0.1:{hook.server_port}/"\n'
            'secret = "whsec_dGVzdC1zZWNyZXQtb2YtZW5vdWdoLWJ5dGVz"\n'
        )
        self.token = cli("token", "create", "--role", "ingest").stdout.strip()
        self.start()

    def start(self):
        self.process = start_rigged(self.cli, "none", "serve", "--port", 0)
        self.url = address(self.process)

    def post(self, records):
        headers = {"Authorization": f"Bearer {self.token}"}
        try:
            request = Request(f"{self.url}/api/events", json.dumps(records).encode(), headers)
            urlopen(request, timeout=60).close()
        except HTTPError as refusal:
            return refusal.code
        self.accepted += records
        return 200

    def state(self):
        with Place(store=str(self.cli.folder / "weighpoint.db")) as place:
            return state(place)

    def ends_up_undisturbed(self):
        expected = undisturbed(self.accepted, self.cli.folder)
        eventually(lambda: self.state() == expected)
        ids = {id for _, _, alerts in expected.values() for id, _ in alerts}
        eventually(lambda: self.hook.ids == ids, 120)


@pytest.fixture
def server(cli):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hook) as hook:
        hook.ids = set()
        threading.Thread(target=hook.serve_forever, daemon=True).start()
        yield Embedded(cli, hook)
        hook.shutdown()


def test_what_was_accepted_survives_a_kill(server):
    def feed():
        with suppress(OSError, HTTPException):
            for number in count():
                server.post(records := intake(f"n{number}"))
        return records

    with ThreadPoolExecutor(1) as thread:
        unanswered = thread.submit(feed)
        eventually(lambda: len(server.accepted) > 300)
        server.process.kill()
    assert {each["participant_id"] for each in server.accepted} <= server.state().keys()
    server.start()
    assert server.post(unanswered.result()) == 200
    server.ends_up_undisturbed()


def test_a_full_disk_refuses_events_until_there_is_room_and_an_import_runs_beside(server, cli):
    assert server.post(intake("first")) == 200
    server.ends_up_undisturbed()
    limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    room = (cli.folder / "weighpoint.db-wal").stat().st_size
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (room, limits[1]))
    before = server.state()
    assert server.post(intake("second")) == 503
    eventually(lambda: get(f"{server.url}/readyz")[0] == 503)
    assert server.state() == before
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
    assert server.post(intake("second")) == 200
    eventually(lambda: get(f"{server.url}/readyz")[0] == 200)

    # Both write to the same people: the feed brings every other day of those who are well.
    everything = intake("both", 30)
    fed = [each for each in everything if "fine" in each["participant_id"]][::2]
    imported = [each for each in everything if each not in fed]
    importing = cli.start("import", cli.write("history.jsonl", imported))
    posts = 0
    while importing.poll() is None:
        assert server.post(fed) == 200
        posts += 1
    assert (importing.returncode, posts > 1) == (0, True)
    server.accepted = [*intake("first"), *intake("second"), *everything]
    server.ends_up_undisturbed()

    server.process.terminate()
    assert server.process.wait(60) == 0
