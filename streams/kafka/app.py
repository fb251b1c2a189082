"""The Faust app, set up so that it skips nothing, and hands over each fetch as one message."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import faust
from aiokafka import ConsumerRecord
from faust.types import TP
from faust.types.transports import SchedulingStrategyT

from streams.kafka.cluster import Cluster
from streams.kafka.internals import Transport
from streams.kafka.reader import fetch_of

_FETCHES_QUEUED = 2


class Folding(SchedulingStrategyT):
    """Faust's cost is by the message, and is more than all of the monitor's work on an event."""

    def __init__(self) -> None:
        pass

    def iterate(self, records: Mapping[TP, list[Any]]) -> Iterator[tuple[TP, Any]]:
        """One record for each partition, under its last offset, whose value is a Fetch."""
        for place, own in records.items():
            if own:
                fetch, last = fetch_of(place.partition, own), own[-1]
                when = last.timestamp, last.timestamp_type
                yield place, ConsumerRecord(*place, last.offset, *when, None, fetch, None, 0, 0, ())


class _AsItIs(faust.Schema[Any, Any]):
    """Faust skips a message that its own decoder cannot read."""

    def loads_key(self, app: Any, message: Any, **_: Any) -> Any:
        return message.key

    def loads_value(self, app: Any, message: Any, **_: Any) -> Any:
        return message.value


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
        ConsumerScheduler=Folding,
        consumer_max_fetch_size=256 * 1024,  # for each partition; a larger message still comes
        broker_max_poll_records=4096,  # a compressed fetch can hold a hundred thousand
        # What is fetched but not acknowledged is read again, and the stored offsets skip it.
        stream_wait_empty=False,
        stream_buffer_maxsize=_FETCHES_QUEUED,
        broker_session_timeout=session_seconds,
        broker_heartbeat_interval=session_seconds / 5,
        broker_commit_interval=1,
        consumer_auto_offset_reset="earliest",
        consumer_metadata_max_age_ms=10_000,  # how soon added partitions are read
    )
    app.transport = Transport(app.conf.broker_consumer, app)
    return app


def folded_topic(app: faust.App, name: str) -> faust.TopicT:
    return app.topic(name, schema=_AsItIs())


def _credentials(cluster: Cluster) -> faust.SASLCredentials | faust.SSLCredentials | None:
    if login := cluster.login:
        return faust.SASLCredentials(
            username=login.username,
            password=login.password,
            mechanism=login.mechanism,
            ssl_context=cluster.tls,
        )
    return faust.SSLCredentials(cluster.tls) if cluster.tls else None
