"""The one row that every commit is checked against, and the leases on shared work."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from sqlalchemy import select, update

from streams.database.connection import Database
from streams.database.tables import installation, leases
from streams.errors import Unavailable

_WHOLE_ROW = select(installation)


class Installation(NamedTuple):
    """As `tables.installation` describes it."""

    namespace: str
    identity: int
    generation: int
    revision: int = 0
    commits: int = 0
    arrivals: int = 0
    last_event: float | None = None
    last_revocation: float | None = None
    topic_id: str | None = None
    topic_epoch: int = 0
    topic_began: float = 0
    read_to: float | None = None
    worker_seen: float | None = None
    survey: str | None = None
    unlisted: bool = False

    @property
    def version(self) -> tuple[int, int]:
        """While this stays the same, so do the settings and the erased."""
        return self.generation, self.revision


def create(db: Database, namespace: str) -> None:
    db.put(installation, [Installation(namespace, _random(), _random())])


def read(db: Database) -> Installation:
    if not (rows := db.routine(_WHOLE_ROW)):
        raise Unavailable("The database is being restored.")
    return Installation(*rows[0])


def change(db: Database, **values: Any) -> None:
    db.run(update(installation).values(**values))


def probe(db: Database, now: float) -> None:
    """A write that changes something, and that no commit has to wait for."""
    db.put(leases, [("probe", now)])


def revise(db: Database) -> None:
    """Running processes read their settings again, and what they have in hand does not commit."""
    change(db, revision=installation.c.revision + 1)


def renew(db: Database, generation: int) -> None:
    """Disowns every state that was made in this generation, unless someone has done so already."""
    current = update(installation).where(installation.c.generation == generation)
    db.run(current.values(generation=_random()))


@contextmanager
def lease(db: Database, name: str, now: float, seconds: float) -> Iterator[bool]:
    """Whether this process has it. A lease only saves double work: every commit is safe without."""
    with db.writing():
        db.put(leases, [(name, 0)], replacing=())
        free = update(leases).where(leases.c.name == name, leases.c.until <= now)
        taken = db.run(free.values(until=now + seconds)) == 1
    try:
        yield taken
    finally:
        if taken:
            with suppress(Unavailable):  # it then runs out by itself
                own = update(leases).where(leases.c.name == name, leases.c.until == now + seconds)
                db.run(own.values(until=0))


def _random() -> int:
    return secrets.randbits(62)
