"""How a destination has been doing. It is stored, so a restart still honours Retry-After."""

import msgspec
from msgspec import Struct

from streams.store.contract import Record, Store

TABLE = "deliveries"


class Health(Struct):
    delivered_at: float | None = None
    failures: int = 0  # in a row
    error: str | None = None
    not_before: float = 0


def health_of(store: Store, name: str) -> Health:
    found = store.get(TABLE, name)
    return msgspec.json.decode(found, type=Health) if found else Health()


def note_health(store: Store, name: str, health: Health, now: float) -> None:
    store.put(Record(TABLE, name, msgspec.json.encode(health), now))
