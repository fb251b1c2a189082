"""Long work that one process does for all: the check of the models, and training."""

from typing import Any, Literal, NamedTuple

from sqlalchemy import select, update

from streams.database import installation
from streams.database.connection import Database
from streams.database.tables import jobs, leases

Name = Literal["check", "training"]
HOLD_SECONDS = 120.0
_PROBED_SECONDS = 10.0


class Job(NamedTuple):
    name: Name
    asked_at: float = 0
    asked_by: str = ""
    began_at: float = 0  # of the last run
    revision: int = -1  # of the settings, at that time
    held_until: float = 0  # its process keeps this ahead; 0 once the run has ended
    stage: str = ""
    progress: float = 0
    failed: bool = False
    said: str = ""  # how the last run ended, for a manager

    def is_running(self, now: float) -> bool:
        return self.held_until > now

    @property
    def is_wanted(self) -> bool:
        """It was asked for since its last run began, or that run has not ended."""
        return self.asked_at > self.began_at or self.held_until > 0


def read(db: Database, name: Name) -> Job:
    rows = db.rows(select(jobs).where(jobs.c.name == name))
    return Job(*rows[0]) if rows else Job(name)


def has_a_taker(db: Database, now: float) -> bool:
    """Whether `serve` or a worker is running. Each probes the database every two seconds."""
    probed = db.value(select(leases.c.until).where(leases.c.name == "probe"))
    return probed is not None and abs(now - probed) < _PROBED_SECONDS


def ask(db: Database, name: Name, now: float, by: str = "") -> None:
    with db.writing():
        # Later than the last run, whatever this machine's clock says.
        at = max(now, read(db, name).began_at + 0.001)
        db.put(jobs, [Job(name, at, by)], replacing=("asked_at", "asked_by"))


def claim(db: Database, seen: Job, now: float) -> bool:
    """False if another process has begun a run since the job was read."""
    with db.writing():
        db.put(jobs, [Job(seen.name)], replacing=())
        same = update(jobs).where(jobs.c.name == seen.name, jobs.c.began_at == seen.began_at)
        began = same.values(
            began_at=max(now, seen.asked_at, seen.began_at + 0.001),
            revision=installation.read(db).revision,
            held_until=now + HOLD_SECONDS,
            stage="",
            progress=0,
        )
        return db.run(began) == 1


def change(db: Database, name: Name, **values: Any) -> None:
    db.run(update(jobs).where(jobs.c.name == name).values(**values))


def end(db: Database, name: Name, said: str = "", *, failed: bool = False) -> None:
    change(db, name, held_until=0, said=said, failed=failed)
