"""The real command, with tokens made by another process."""

import json
import signal
import socket
from contextlib import contextmanager, suppress
from select import select
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit
from urllib.request import Request, urlopen

import httpx
import pytest

from scripts.servers import free_port
from tests.kafka.conftest import feed  # noqa: F401
from tests.support import days_ago, eventually, record
from tests.web.support import address_of, ids


def last_seen(id):
    return record("appointment", days_ago(20), id, status="attended")


def client(cli, url, *role):
    (token,) = cli("token", "create", "--role", *role).stdout.splitlines()
    return httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=60)


def test_one_process_ingests_sweeps_and_survives_a_kill(cli):
    cli.env = {"settle_seconds": 0.1, "backfill_minutes": 0}
    server = cli.start("serve", "--port", 0)
    url = address_of(server)
    manager, id = client(cli, url, "manager"), "a/%2F?b"
    assert url.startswith("http://127.0.0.1:")
    assert manager.post("/api/events", json=last_seen(id)).is_success
    server.kill()
    server.wait()

    server = cli.start("serve", "--port", urlsplit(url).port)
    address_of(server)
    assert eventually(lambda: ids(manager.get("/api/worklist"))) == [id]
    assert manager.get(f"/api/participants/{quote(id, safe='')}").json()["participant_id"] == id
    assert all(httpx.get(url + path).is_success for path in ("/healthz", "/readyz", "/metrics"))
    assert "Cannot listen" in cli("serve", "--port", urlsplit(url).port, status=2).stderr

    # The answer comes on the headers alone, before any of the body is sent.
    with socket.create_connection(("127.0.0.1", urlsplit(url).port), 60) as connection:
        head = f"Host: x\r\nAuthorization: {manager.headers['Authorization']}\r\n"
        head = f"POST /api/events HTTP/1.1\r\n{head}Content-Length: 5000000000\r\n\r\n"
        connection.sendall(head.encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    # urllib sends everything before it reads, and asks for the connection to be closed.
    for token, said in ((manager.headers["Authorization"], "limit of 10 MB"), ("", "valid token")):
        too_large = Request(f"{url}/api/events", b" " * 10_000_001, {"Authorization": token})
        with pytest.raises(HTTPError) as refusal:
            urlopen(too_large, timeout=60)
        assert said in json.load(refusal.value)["detail"]

    cli("token", "revoke", cli("token", "list").stdout.split()[0])
    assert manager.get("/api/worklist").status_code == 401
    server.send_signal(signal.SIGTERM)
    assert server.wait(60) == 0
    assert "Traceback" not in server.log.read_text()


def test_importing_an_older_export_does_not_undo_a_revocation(cli):
    token = cli("token", "create", "--role", "manager").stdout.strip()
    cli("export", "--out", "backup")
    cli("token", "revoke", token)
    cli("import", "backup")
    assert cli("token", "list").stdout == ""


def test_a_token_is_never_wider_than_was_meant(cli):
    assert "needs a coach" in cli("token", "create", "--role", "coach", status=2).stderr
    assert (
        "Only the coach"
        in cli("token", "create", "--role", "manager", "--coach", "c", status=2).stderr
    )


@contextmanager
def relay(port, to_port):
    """Makes a running server appear at another port."""

    class Pipe(BaseRequestHandler):
        def handle(self):
            with suppress(OSError), socket.create_connection(("127.0.0.1", to_port())) as far:
                other = {self.request: far, far: self.request}
                while data := (ready := select(list(other), [], [])[0][0]).recv(65_536):
                    other[ready].sendall(data)

    with ThreadingTCPServer(("127.0.0.1", port), Pipe) as server:
        server.daemon_threads = True
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def test_beside_kafka_events_go_through_the_topic_once_it_is_there(cli, feed, kafka_server):  # noqa: F811
    late, visit = free_port(), last_seen("p1")
    url = address_of(cli.start("serve", "--port", 0, kafka=f"127.0.0.1:{late}"))
    manager = client(cli, url, "manager")
    assert ids(manager.get("/api/worklist")) == []
    assert manager.post("/api/events", json=visit).status_code == 503
    with relay(late, lambda: kafka_server.port):
        eventually(lambda: manager.post("/api/events", json=visit).is_success)
    assert [each["type"] for each in feed.read("events")] == ["appointment"]
    assert manager.get("/api/participants/p1").status_code == 404

    feed.start_worker(settle_seconds=0.2)
    assert eventually(lambda: ids(manager.get("/api/worklist"))) == ["p1"]
    entry = {"action": "weigh", "weight": 90, "unit": "kg"}
    assert manager.post("/api/participants/p1/actions", json=entry).json()["last_kg"] == 90
    assert [each["type"] for each in feed.read("events")] == [
        "appointment"
    ]  # the page needs no broker
