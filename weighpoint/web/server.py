"""Runs the app and its background loops until SIGINT or SIGTERM."""

import errno
import logging
import signal
import socket
import threading
import time
from collections.abc import Callable, Mapping

import uvicorn

from streams.errors import Unavailable, WeighpointError, cause
from weighpoint.settings import DEFAULT_PORT
from weighpoint.web.app import create_app
from weighpoint.web.site import Site

_IDLE_SECONDS = 0.5
_GRACE_SECONDS = 5
log = logging.getLogger(__name__)

Job = Callable[[], object]  # truthy if there may be more to do at once


def listen(host: str, port: int | None) -> socket.socket:
    """Without a port: the usual one, or any if that is taken."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, DEFAULT_PORT if port is None else port), family=family)
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return listen(host, 0)
        raise WeighpointError(f"Cannot listen on {host}: {error.strerror}.") from None


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class Server:
    def __init__(self, site: Site, listener: socket.socket, jobs: Mapping[str, Job]) -> None:
        config = uvicorn.Config(
            create_app(site),
            log_config=None,
            access_log=False,  # its lines would hold participants' ids and invitations
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
            lifespan="off",
        )
        # Without this, each small answer waits 40 ms for an acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._uvicorn, self._listener = uvicorn.Server(config), listener
        self._health, self._stopping = site.health, threading.Event()
        self._threads = [
            threading.Thread(target=self._repeat, args=(name, job), name=name, daemon=True)
            for name, job in jobs.items()
        ]

    def stop_on_signals(self) -> None:
        """Uvicorn raises a signal again when it has finished; this turns that into a clean exit."""
        for each in (signal.SIGINT, signal.SIGTERM):
            signal.signal(each, lambda *_: self.stop())

    def run(self) -> None:
        for thread in self._threads:
            thread.start()
        try:
            self._uvicorn.run([self._listener])
        finally:
            self._stopping.set()
            # A courier stuck on a dead destination is left behind; its lease runs out.
            give_up = time.monotonic() + _GRACE_SECONDS
            for thread in self._threads:
                thread.join(max(give_up - time.monotonic(), 0))

    def stop(self) -> None:
        self._uvicorn.should_exit = True

    def _repeat(self, name: str, job: Job) -> None:
        while not self._stopping.is_set():
            self._health.beat(name)
            try:
                pause = 0 if job() else _IDLE_SECONDS
            except Unavailable as error:
                log.warning("%s: %s", name, error)
                pause = 2
            except Exception as error:
                log.error("%s failed, and will try again: %s", name, cause(error))
                pause = 10
            self._stopping.wait(pause)
