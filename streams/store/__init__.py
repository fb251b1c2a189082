"""One contract, with SQLite and Redis behind it."""

from pathlib import Path

from streams.errors import WeighpointError
from streams.store.contract import Store


def is_redis(location: str) -> bool:
    return location.startswith(("redis://", "rediss://"))


def open_store(location: str, namespace: str) -> Store:
    """A `redis://` URL, or the path of a SQLite file."""
    if is_redis(location):
        from streams.store.redis import RedisStore

        return RedisStore(location, namespace)
    if "://" in location or location.lower().startswith(("redis:", "rediss:")):
        raise WeighpointError("The store is a file path, or a redis:// or rediss:// URL.")
    from streams.store.sqlite import SqliteStore

    return SqliteStore(Path(location).expanduser())
