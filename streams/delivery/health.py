"""How a destination has been doing. It is stored, so a restart still honours Retry-After."""

from typing import NamedTuple

from sqlalchemy import select

from streams.database.connection import Database
from streams.database.tables import deliveries


class Health(NamedTuple):
    delivered_at: float | None = None
    failures: int = 0  # in a row
    error: str | None = None
    not_before: float = 0


def health_of(db: Database, name: str) -> Health:
    found = db.rows(select(deliveries).where(deliveries.c.destination == name))
    return Health(*found[0][1:]) if found else Health()


def note_health(db: Database, name: str, health: Health) -> None:
    db.put(deliveries, [(name, *health)])
