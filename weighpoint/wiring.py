"""Builds the running parts from the settings."""

from typing import TYPE_CHECKING

from streams.delivery.messages import Route, to_queue
from streams.engine import Engine
from streams.errors import WeighpointError
from streams.kafka.queues import ALERTS_QUEUE
from streams.models.scorer import Models
from streams.store import is_redis, open_store
from streams.store.contract import Store
from weighpoint.settings import Settings

if TYPE_CHECKING:
    from streams.kafka.cluster import Cluster


def engine_for(settings: Settings, models: Models) -> Engine:
    store = store_for(settings)
    return Engine(store, settings.monitor_rules(), models, routes_for(settings))


def routes_for(settings: Settings) -> list[Route]:
    # Whoever writes to Redis queues alerts for its workers, even without knowing where Kafka is.
    if settings.kafka or is_redis(settings.store):
        return [to_queue(ALERTS_QUEUE, settings.namespace)]
    return []


def store_for(settings: Settings) -> Store:
    return open_store(settings.store, settings.namespace)


def cluster_for(settings: Settings) -> "Cluster":
    from streams.kafka.cluster import Cluster

    if not settings.kafka:
        raise WeighpointError("Set WEIGHPOINT_KAFKA, or kafka in weighpoint.toml, to host:port.")
    return Cluster(settings.kafka, settings.namespace, settings.partitions)
