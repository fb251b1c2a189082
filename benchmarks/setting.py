"""The servers and the scratch folder that a run of benchmarks needs."""

import argparse
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from sqlalchemy import text

from scripts import servers
from scripts.servers import Postgres, Server
from streams.engine.engine import Engine
from streams.state.redis import Redis as RedisStore
from weighpoint import wiring
from weighpoint.settings import Settings

ROOT = Path(__file__).parent.parent
WEIGHPOINT = str(Path(sys.executable).with_name("weighpoint"))

S = TypeVar("S", bound=Server)


class Redis(servers.Redis):
    append_only = "no"  # as the manual has it: the log is in the database


@contextmanager
def started(kind: type[S]) -> Iterator[S]:
    with TemporaryDirectory(prefix="weighpoint-bench-") as folder:
        server = kind(Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.remove()


@contextmanager
def engine_on(**settings: str) -> Iterator[Engine]:
    """Its alerts are queued for Kafka, as a worker's are."""
    with wiring.opened(Settings.model_construct(**{"kafka": "unused:1"} | settings)) as engine:
        wiring.store_settings(engine)
        yield engine


@contextmanager
def on_redis() -> Iterator[Engine]:
    with (
        started(Redis) as redis,
        started(Postgres) as postgres,
        engine_on(store=redis.url, database=postgres.url) as engine,
    ):
        yield engine


@contextmanager
def on_sqlite() -> Iterator[Engine]:
    with TemporaryDirectory() as folder, engine_on(store=f"{folder}/store.db") as engine:
        yield engine


def rest(engine: Engine) -> None:
    """Lets the servers finish with what was loaded in bulk, as they would have long ago."""
    if isinstance(engine.people.store, RedisStore):
        engine.db.run(text("SET statement_timeout = 0"))
        for statement in ("VACUUM ANALYZE", "CHECKPOINT"):
            engine.db.run(text(statement))
    else:
        engine.db.pragma("wal_checkpoint(TRUNCATE)")
    os.sync()


def environment() -> dict[str, str]:
    """For a process that must not take up the user's own settings."""
    return {name: value for name, value in os.environ.items() if "WEIGHPOINT_" not in name}


def arguments(description: str, parts: list[str]) -> tuple[list[str], Path | None]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the ratios here")
    parsed = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    return parsed.only, parsed.json
