import logging
import os
import signal
import sys
import time
import traceback
from typing import TYPE_CHECKING, Annotated, NoReturn

from typer import Option

from streams.errors import Unavailable, WeighpointError
from weighpoint.cli.terminal import warn

if TYPE_CHECKING:
    from streams.runtime.health import Health
    from weighpoint.settings import Settings

_METRICS_PORT = 9464
log = logging.getLogger(__name__)


def worker(
    metrics_port: Annotated[
        int | None, Option(help=f"Default: {_METRICS_PORT}, or any free port if that is taken.")
    ] = None,
) -> None:
    """Run the Faust worker: events in from Kafka, alerts out."""
    for signum in (signal.SIGINT, signal.SIGTERM):  # until there is anything to drain
        signal.signal(signum, lambda *_: _leave(0))

    # Numba would load SciPy's linear algebra, which takes 15 MB and which no worker uses.
    sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]
    from streams.kafka.topic import StartOver
    from weighpoint.settings import load_settings

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    for ours in ("streams", "weighpoint"):
        logging.getLogger(ours).setLevel(logging.INFO)
    for theirs in ("kafka", "aiokafka"):  # they log every retry; the worker says what it waits for
        logging.getLogger(theirs).setLevel(logging.CRITICAL)
    try:
        _work(load_settings(metrics_port=metrics_port))
    except StartOver as reason:
        log.warning("%s Starting again.", reason)
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
    except WeighpointError as error:
        warn(str(error))
        _leave(2)
    except Exception as error:
        log.error("The worker failed. Nothing unwritten was acknowledged.\n%s", _trace(error))
        _leave(1)
    log.info("Stopped.")
    _leave(0)


def _work(settings: "Settings") -> None:
    from contextlib import ExitStack

    from streams.kafka.worker import Worker
    from streams.runtime.health import Health, Patience
    from streams.runtime.upkeep import Upkeep
    from streams.warm_up import warm_up
    from weighpoint import wiring
    from weighpoint.model_jobs import Starter

    cluster, folder, health = wiring.cluster_for(settings), wiring.folder_for(settings), Health()
    wiring.database_location(settings)
    health.report("start-up", well=False)
    _serve_probes(health, settings.metrics_host, settings.metrics_port)
    warm_up()

    patience = Patience(health, "start-up")
    while True:
        with ExitStack() as stack:
            try:
                engine = stack.enter_context(
                    wiring.opened(settings, wiring.stated_by(settings, folder))
                )
                for change in wiring.store_settings(engine):
                    log.info("%s", change)
                worker = Worker(engine, cluster, health, settings.session_seconds)
            except Unavailable as fault:
                time.sleep(patience.after(fault))
                continue
            health.forget("start-up")
            backups, checker = wiring.backups_for(settings), Starter(settings, engine, "check")
            with Upkeep(engine, backups, folder, health, chores=[checker]):
                return worker.run()


def _serve_probes(health: "Health", host: str, port: int | None) -> None:
    from streams.runtime.probes import serve

    try:
        port = serve(health, host, _METRICS_PORT if port is None else port)
    except OSError as error:
        if port is not None:
            raise WeighpointError(f"Metrics cannot use {host}:{port}: {error.strerror}.") from None
        port = serve(health, host, 0)  # a second worker on this machine
    log.info("Metrics at http://%s:%d/metrics", host, port)


def _trace(error: Exception) -> str:
    """Without the error's text, which may quote a participant's data."""
    return "".join(traceback.format_tb(error.__traceback__)) + type(error).__name__


def _leave(status: int) -> NoReturn:
    """All is stored by now, and a thread that waits for a dead server must not keep the process."""
    os._exit(status)
