"""Builds the running parts from the settings."""

import ssl
from pathlib import Path
from typing import TYPE_CHECKING

from streams.archive import Archive
from streams.delivery.messages import Route, to_queue
from streams.delivery.routes import notification_routes
from streams.engine import Engine
from streams.errors import WeighpointError
from streams.kafka.queues import ALERTS_QUEUE
from streams.models.scorer import Models
from streams.store import is_redis, open_store
from streams.store.contract import Store
from streams.upkeep import Upkeep
from weighpoint.settings import Settings

if TYPE_CHECKING:
    from streams.kafka.cluster import Cluster


def engine_for(settings: Settings, models: Models) -> Engine:
    store, rules, routes = store_for(settings), settings.monitor_rules(), routes_for(settings)
    return Engine(store, rules, models, routes, failure_limit=settings.failure_limit)


def upkeep_for(settings: Settings, engine: Engine, models: Models) -> Upkeep:
    kafka = cluster_for(settings).pinger() if settings.kafka else None
    return Upkeep(engine, models, archive_for(settings), kafka=kafka)


def archive_for(settings: Settings) -> Archive:
    if settings.snapshots or is_redis(settings.store):
        folder = (settings.snapshots or Path("weighpoint-snapshots")) / settings.namespace
    else:
        folder = Path(f"{settings.store}.snapshots")
    return Archive(folder.expanduser(), 60 * settings.snapshot_minutes, settings.snapshots_kept)


def routes_for(settings: Settings) -> list[Route]:
    routes = notification_routes(settings.notify, settings.namespace)
    # Whoever writes to Redis queues alerts for its workers, even without knowing where Kafka is.
    if settings.kafka or is_redis(settings.store):
        routes.append(to_queue(ALERTS_QUEUE, settings.namespace))
    return routes


def store_for(settings: Settings) -> Store:
    return open_store(settings.store, settings.namespace)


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
