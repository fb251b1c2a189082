"""Builds the running parts from the settings."""

import ssl
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from streams.database import installation
from streams.database import settings as stored
from streams.database.backups import Backups
from streams.database.connection import Database
from streams.database.opening import is_postgres, open_database
from streams.database.settings import Stated
from streams.engine.engine import Engine
from streams.engine.options import Options
from streams.engine.sweep import list_restored
from streams.errors import Unavailable, WeighpointError
from streams.models.folder import Folder
from streams.models.scorer import Models
from streams.state.embedded import Embedded
from streams.state.people import People
from streams.state.store import Store
from weighpoint.settings import FILE, Settings, in_the_file

if TYPE_CHECKING:
    from streams.kafka.cluster import Cluster


def uses_redis(settings: Settings) -> bool:
    if settings.store.startswith(("redis://", "rediss://")):
        return True
    if "://" in settings.store or settings.store.lower().startswith(("redis:", "rediss:")):
        raise WeighpointError("The store is a file path, or a redis:// or rediss:// URL.")
    return False


def database_location(settings: Settings) -> tuple[str, str | None]:
    """Where the database is, and its namespace. A `store` that is a file holds everything."""
    if uses_redis(settings) and not settings.database:
        raise WeighpointError(
            "With Redis as the store, set WEIGHPOINT_DATABASE, or database in weighpoint.toml, "
            "to a postgresql:// URL or a file's path. If Redis has data of an earlier version, "
            "then run `weighpoint upgrade`."
        )
    if settings.database and (uses_redis(settings) or "store" not in settings.model_fields_set):
        return settings.database, settings.namespace
    return settings.store, None


def exists(settings: Settings) -> bool:
    """Opening a file that does not exist would create it."""
    location, _ = database_location(settings)
    return is_postgres(location) or Path(location).expanduser().exists()


@contextmanager
def opened(
    settings: Settings, stated: Stated | None = None, *, upgrading: bool = False
) -> Iterator[Engine]:
    """It goes by the settings that are stored. `store_settings` makes this process's those."""
    with ExitStack() as stack:
        db = stack.enter_context(closing(open_database(*database_location(settings))))
        store = stack.enter_context(closing(store_for(settings, db, upgrading)))
        engine = Engine(People(db, store, stated or stated_by(settings)), options_for(settings))
        if installation.read(db).unlisted:
            list_restored(engine)
        yield engine


def options_for(settings: Settings) -> Options:
    waits = settings.settle_seconds, 60 * settings.backfill_minutes
    return Options(settings.namespace, *waits, settings.failure_limit, bool(settings.kafka))


def stated_by(settings: Settings, folder: Folder | None = None, *, serving: bool = False) -> Stated:
    values = {f"rules.{name}": value for name, value in settings.stated_rules().items()}
    for name, own in settings.stated_programs().items():
        values |= {f"programs.{name}.{setting}": value for setting, value in own.items()}
    values |= {f"notify.{name}": each.route for name, each in settings.notify.items()}
    values |= {"kafka": True} if settings.kafka else {}
    lines, file, origins = in_the_file(), None, {}
    if lines is not None:
        file = str(Path(FILE).resolve())
        names = [*lines, *(f"rules.{name}" for name in (*lines, *lines.get("rules", ())))]
        for name, own in lines.get("programs", {}).items():
            names += [f"programs.{name}.{setting}" for setting in ("preset", *own)]
        origins = dict.fromkeys([*names, *(f"notify.{n}" for n in lines.get("notify", ()))], file)
    plain = msgspec.json.decode(msgspec.json.encode(values))
    return Stated(
        plain, origins, file, folder.models if folder else None, uses_redis(settings), serving
    )


def store_settings(engine: Engine) -> list[str]:
    """Returns a line for each that changed."""
    changes = stored.store(engine.db, engine.people.stated)
    engine.people.situation()
    return [f"Settings: {change}" for change in changes]


def folder_for(settings: Settings) -> Folder | None:
    return Folder(settings.models) if settings.models else None


def models_in(settings: Settings) -> Models:
    """For a command that has no store to take them from."""
    return Models(Folder(settings.models).models if settings.models else None)


def backups_for(settings: Settings) -> Backups:
    if settings.snapshots or uses_redis(settings):
        folder = (settings.snapshots or Path("weighpoint-snapshots")) / settings.namespace
    else:
        folder = Path(f"{database_location(settings)[0]}.snapshots")
    return Backups(folder.expanduser(), 60 * settings.snapshot_minutes, settings.snapshots_kept)


def store_for(settings: Settings, db: Database, upgrading: bool = False) -> Store:
    if not uses_redis(settings):
        return Embedded(db)
    from streams.database.migrations.format_1 import OldRedis
    from streams.state.redis import Redis

    store = Redis(settings.store, settings.namespace)
    try:
        with store.client() as client:
            if OldRedis(client, settings.namespace).is_there() and not upgrading:
                raise WeighpointError(
                    "Redis has data of an earlier version. Run `weighpoint upgrade`."
                )
    except Unavailable:
        if not installation.read(db).commits:  # Redis may have all that there is
            raise
    return store


def cluster_for(settings: Settings) -> "Cluster":
    from streams.kafka.cluster import Cluster, Login

    if not settings.kafka:
        raise WeighpointError("Set WEIGHPOINT_KAFKA, or kafka in weighpoint.toml, to host:port.")
    user, password, login = settings.kafka_username, settings.kafka_password, None
    if user and password:
        login = Login(settings.kafka_mechanism, user, password.get_secret_value())
    elif user or password:
        raise WeighpointError("Settings: kafka_username and kafka_password go together.")
    return Cluster(
        *(settings.kafka, settings.namespace, settings.partitions, settings.retention_days),
        tls=_kafka_tls(settings),
        login=login,
    )


def _kafka_tls(settings: Settings) -> ssl.SSLContext | None:
    implied = settings.kafka_ca_file or settings.kafka_cert_file or settings.kafka_username
    if not (implied if settings.kafka_tls is None else settings.kafka_tls):
        return None
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file)
        if settings.kafka_cert_file:
            context.load_cert_chain(settings.kafka_cert_file, settings.kafka_key_file)
    except OSError as error:
        raise WeighpointError(
            f"Settings: kafka_ca_file, kafka_cert_file or kafka_key_file is not usable: {error}"
        ) from None
    return context
