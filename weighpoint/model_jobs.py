"""Runs the check of the models, and training, each in a process of its own and at low priority.

Both replay a whole history. In a thread they would hold up the stream and the page.
"""

import logging
import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from multiprocessing.process import BaseProcess
from typing import TYPE_CHECKING

from streams.database import installation, jobs, lists
from streams.engine.engine import Engine
from streams.errors import Unavailable, WeighpointError, cause
from streams.events.times import day_at
from streams.models.findings import MIN_EACH
from weighpoint import wiring
from weighpoint.settings import Settings

if TYPE_CHECKING:
    from trainers.installed import Progress

log = logging.getLogger(__name__)

_REPORT_SECONDS = 1.0
_RETRY_SECONDS = 3600
_NICENESS = 5


class Starter:
    """A chore that starts a job when it is due, unless another process has."""

    def __init__(self, settings: Settings, engine: Engine, name: jobs.Name) -> None:
        self._settings, self._engine, self._name = settings, engine, name
        self._process: BaseProcess | None = None
        self.__name__ = f"start the {name}"

    def __call__(self) -> None:
        if self._process and self._process.is_alive():
            return
        if self._process and self._process.exitcode:
            said = "It ended before it was done. The server may be short of memory."
            jobs.end(self._engine.db, self._name, said, failed=True)
        self._process = None
        if claim_if_due(self._engine, self._name):
            self._process = multiprocessing.get_context("spawn").Process(
                target=_run_apart, args=(self._settings, self._name), daemon=True
            )
            self._process.start()


def is_due(engine: Engine, job: jobs.Job) -> bool:
    wanted = job.is_wanted or (job.name == "check" and _check_is_stale(engine, job))
    return wanted and not job.is_running(engine.clock())


def claim_if_due(engine: Engine, name: jobs.Name) -> bool:
    db, job = engine.db, jobs.read(engine.db, name)
    if not is_due(engine, job) or not jobs.claim(db, job, engine.clock()):
        return False
    if name == "check" and lists.size(db) < MIN_EACH and not engine.people.config.models.verdicts:
        jobs.end(db, name)  # there is nothing to find, so no process is worth starting
        return False
    return True


def run(
    engine: Engine, settings: Settings, name: jobs.Name, shown: "Progress | None" = None
) -> None:
    """A job that this process has claimed."""
    db, done, latest = engine.db, threading.Event(), {"stage": "Starting", "progress": 0.0}

    def progress(stage: str, share: float) -> None:
        latest.update(stage=stage, progress=share)
        if shown:
            shown(stage, share)

    def report() -> None:
        while not done.wait(_REPORT_SECONDS):
            with suppress(Unavailable):
                jobs.change(db, name, held_until=engine.clock() + jobs.HOLD_SECONDS, **latest)

    reporter = threading.Thread(target=report, daemon=True)
    reporter.start()
    said = "It was interrupted."
    try:
        from trainers import installed

        if name == "training":
            installed.train(engine.people, settings.train, jobs.read(db, name).asked_by, progress)
            jobs.ask(db, "check", engine.clock())
        else:
            installed.check_all(engine.people, settings.train, progress)
        said = ""
    except Exception as error:
        said = str(error) if isinstance(error, WeighpointError) else f"It failed: {cause(error)}"
        raise
    finally:
        done.set()
        reporter.join()
        jobs.end(db, name, said, failed=bool(said))


def _check_is_stale(engine: Engine, job: jobs.Job) -> bool:
    now, zone = engine.clock(), engine.people.config.rules.timezone
    return (
        day_at(now, zone) > day_at(job.began_at, zone)
        or job.revision != installation.read(engine.db).revision
        or (job.failed and now > job.began_at + _RETRY_SECONDS)
    )


def _run_apart(settings: Settings, name: jobs.Name) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it ends with its parent instead
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    try:
        with wiring.opened(settings) as engine:
            run(engine, settings, name)
    except Exception as error:
        why = error if isinstance(error, WeighpointError) else cause(error)
        log.warning("The %s of the models did not finish: %s", name, why)


def _end_with_parent() -> None:
    """The job's hold then runs out, and another process does it again."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
