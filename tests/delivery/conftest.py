"""A real webhook receiver and a real mail server, on loopback."""

import base64
import email
import email.policy
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller
from apprise.plugins.email import NotifyEmail
from standardwebhooks import Webhook

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


class Receiver(ThreadingHTTPServer):
    """Gives the `answers` in turn, and 204 after them. An answer of None hangs."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answers, self.requests, self.accepted = [], [], []
        self.released = threading.Event()
        self.settings = {"webhook": f"http://127.0.0.1:{self.server_port}/hook", "secret": SECRET}

    def events(self):
        """Those that were accepted, each verified as a consumer would."""
        return [Webhook(SECRET).verify(body, headers) for headers, body in self.accepted]

    def ids(self):
        return [(headers["webhook-id"], json.loads(body)["id"]) for headers, body in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver = self.server
        request = dict(self.headers), self.rfile.read(int(self.headers["content-length"]))
        answer = receiver.answers.pop(0) if receiver.answers else 204
        receiver.requests.append(request)
        if answer is None:
            receiver.released.wait()
            return
        status, headers = answer if isinstance(answer, tuple) else (answer, {})
        if status == 204:
            receiver.accepted.append(request)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receivers():
    made = []

    def make():
        made.append(receiver := Receiver())
        threading.Thread(target=receiver.serve_forever, args=[0.01], daemon=True).start()
        return receiver

    yield make
    for receiver in made:
        receiver.released.set()
        receiver.shutdown()
        receiver.server_close()


@pytest.fixture
def receiver(receivers):
    return receivers()


class Mailbox:
    def __init__(self, port):
        self.port, self.mails, self.refusing = port, [], False
        self.unknown = set()

    def to(self, name, **settings):
        url = f"mailto://127.0.0.1:{self.port}?from=wp@example.com&to={name}@example.com"
        return {"apprise": url, **settings}

    def texts(self, name=None):
        return [
            f"{mail['subject']}\n{mail.get_body().get_content()}"
            for mail in self.mails
            if name is None or f"{name}@example.com" in mail["to"]
        ]

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.unknown:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.refusing:
            return "451 Try later"
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@pytest.fixture
def mailbox(monkeypatch):
    monkeypatch.setattr(NotifyEmail, "request_rate_per_sec", 0)  # its pause between mails
    with socket.create_server(("127.0.0.1", 0)) as free:
        mailbox = Mailbox(free.getsockname()[1])
    controller = Controller(
        mailbox, "127.0.0.1", mailbox.port, ready_timeout=60, server_hostname="localhost"
    )
    controller.start()
    yield mailbox
    controller.stop()
