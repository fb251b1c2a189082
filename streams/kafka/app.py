"""The Faust app, set up so that it skips nothing and outlasts a broker's restart."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import faust
from aiokafka import TopicPartition
from aiokafka.errors import KafkaError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from streams.kafka.batches import QUEUE_MESSAGES, BulkConsumer
from streams.kafka.cluster import Cluster

log = logging.getLogger(__name__)


class _Thread(driver.AIOKafkaConsumerThread):
    logger = driver.logger

    def _create_worker_consumer(self, transport: driver.Transport) -> Any:
        # Faust has no setting for it, and would apply the events of aborted transactions.
        consumer = super()._create_worker_consumer(transport)
        consumer._isolation_level = "read_committed"
        return consumer

    async def _commit(self, offsets: Mapping[TP, int]) -> bool:
        # Faust crashes when a commit fails. Here it is harmless: the store has the offsets.
        own = {
            TopicPartition(*place): offsets[place] for place in offsets.keys() & self.assignment()
        }
        try:
            await self._ensure_consumer().commit(own)
        except KafkaError as error:
            log.warning("Kafka took no commit (%s). Nothing is lost.", type(error).__name__)
            return False
        return True


class _Consumer(BulkConsumer):
    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)


class _Transport(driver.Transport):
    Consumer = _Consumer


def create_app(cluster: Cluster, datadir: Path, session_seconds: float) -> faust.App:
    app = faust.App(
        cluster.namespace,
        broker=[f"kafka://{server}" for server in cluster.servers.split(",")],
        broker_credentials=_credentials(cluster),
        datadir=datadir,
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        table_standby_replicas=0,
        stream_recovery_delay=0,
        broker_max_poll_records=4096,  # a compressed fetch can hold a hundred thousand
        stream_buffer_maxsize=QUEUE_MESSAGES,
        broker_session_timeout=session_seconds,
        broker_heartbeat_interval=session_seconds / 5,
        broker_commit_interval=1,
        consumer_auto_offset_reset="earliest",
        consumer_metadata_max_age_ms=10_000,  # how soon added partitions are read
    )
    app.transport = _Transport(app.conf.broker_consumer, app)
    return app


def raw_topic(app: faust.App, name: str) -> faust.TopicT:
    """Bytes, because Faust skips a message that its own decoder cannot read."""
    return app.topic(
        name,
        key_type=bytes,
        value_type=bytes,
        key_serializer="raw",
        value_serializer="raw",
        allow_empty=True,
    )


def _credentials(cluster: Cluster) -> faust.SASLCredentials | faust.SSLCredentials | None:
    if login := cluster.login:
        return faust.SASLCredentials(
            username=login.username,
            password=login.password,
            mechanism=login.mechanism,
            ssl_context=cluster.tls,
        )
    return faust.SSLCredentials(cluster.tls) if cluster.tls else None
