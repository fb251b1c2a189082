"""A worker's small HTTP server: /metrics, /healthz and /readyz."""

import threading
from collections.abc import Iterable
from wsgiref.simple_server import WSGIRequestHandler, make_server
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import make_wsgi_app
from prometheus_client.exposition import ThreadingWSGIServer

from streams.runtime.health import Health


class _Quiet(WSGIRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


def serve(health: Health, host: str, port: int) -> int:
    """Answers from a thread of its own, and returns the port."""
    metrics, checks = make_wsgi_app(), {"/healthz": health.stalled, "/readyz": health.unready}

    def app(request: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        if request["PATH_INFO"] == "/metrics":
            body: Iterable[bytes] = metrics(request, respond)
            return body
        if check := checks.get(request["PATH_INFO"]):
            faults = check()
            status = "503 Service Unavailable" if faults else "200 OK"
        else:
            status, faults = "404 Not Found", ["Try /metrics, /healthz or /readyz."]
        respond(status, [("Content-Type", "text/plain; charset=utf-8")])
        return [f"{line}\n".encode() for line in faults or ["ok"]]

    server = make_server(host, port, app, ThreadingWSGIServer, _Quiet)
    threading.Thread(target=server.serve_forever, name="probes", daemon=True).start()
    return server.server_port
