"""Where Kafka is, how to be let in, what the topics are called, and clients for it."""

import asyncio
import ssl
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, NamedTuple

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, errors

from streams.errors import Unavailable, WeighpointError

Mechanism = Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]

_DAY_MS = 86_400_000
# The protocol's error codes, which both clients give as `errno`.
_REFUSALS = {
    errors.SaslAuthenticationFailedError.errno,
    errors.UnsupportedSaslMechanismError.errno,
    errors.TopicAuthorizationFailedError.errno,
    errors.GroupAuthorizationFailedError.errno,
    errors.ClusterAuthorizationFailedError.errno,
}


@dataclass(frozen=True)
class Login:
    mechanism: Mechanism
    username: str
    password: str = field(repr=False)


class Topic(NamedTuple):
    id: str  # a topic that is deleted and made again has another
    partitions: list[int]
    leaderless: list[int]
    unreplicated: list[int]  # only one broker has an up-to-date copy


@dataclass(frozen=True)
class Cluster:
    servers: str  # host:port, or several with commas
    namespace: str
    partitions: int = 6
    retention_days: int = 30
    tls: ssl.SSLContext | None = None
    login: Login | None = None

    @property
    def events(self) -> str:
        return f"{self.namespace}.events"

    @property
    def alerts(self) -> str:
        return f"{self.namespace}.alerts"

    @property
    def rejected(self) -> str:
        return f"{self.namespace}.rejected"

    @property
    def scores(self) -> str:
        return f"{self.namespace}.scores"

    @property
    def topics(self) -> list[str]:
        return [self.events, self.alerts, self.rejected, self.scores]

    @contextmanager
    def reachable(self) -> Iterator[None]:
        try:
            yield
        except errors.KafkaError as error:
            raise self.fault(error) from None

    def fault(self, error: Exception) -> WeighpointError:
        """Either client's error as one of ours. It may wait for the broker, to learn the cause."""
        cause = ("bootstrap" in str(error) and asyncio.run(self._knock())) or error
        if not isinstance(cause, OSError) and getattr(cause, "errno", None) in _REFUSALS:
            return WeighpointError(
                f"Kafka at {self.servers} refuses this user: {type(cause).__name__}. "
                "Check kafka_username, kafka_password, kafka_mechanism and the user's ACLs."
            )
        return Unavailable(f"Kafka at {self.servers} is unavailable: {str(cause) or 'no answer'}")

    def create_topics(self) -> None:
        """Only those that are missing. The broker's default sets their replication."""
        configs = {
            "retention.ms": str(self.retention_days * _DAY_MS),
            # Or an event that its producer stamped with last year's date would expire at once.
            "message.timestamp.type": "LogAppendTime",
        }
        with self.reachable(), closing(self.admin()) as admin:
            for topic in set(self.topics) - set(admin.list_topics()):
                partitions = 1 if topic == self.rejected else self.partitions
                with suppress(errors.TopicAlreadyExistsError):  # another worker was quicker
                    admin.create_topics({topic: {"num_partitions": partitions, "configs": configs}})
            admin.wait_for_topics(self.topics)

    def describe(self, admin: KafkaAdminClient) -> dict[str, Topic]:
        """Those of the topics that exist."""
        with self.reachable():
            described = admin.describe_topics(self.topics)
            for each in described:
                if each["error_code"] not in (0, errors.UnknownTopicOrPartitionError.errno):
                    raise errors.for_code(each["error_code"])(each["name"])
        return {each["name"]: _topic(each) for each in described if not each["error_code"]}

    def pinger(self) -> Callable[[], object]:
        """A call that raises while the broker is away. It keeps one connection."""
        admin = cache(self.admin)
        return lambda: self.describe(admin())

    def admin(self) -> KafkaAdminClient:
        with self.reachable():
            return KafkaAdminClient(**self._connection())

    def producer(self) -> KafkaProducer:
        with self.reachable():
            return KafkaProducer(
                **self._connection(),
                acks="all",
                metrics_enabled=False,  # the client's own, which nothing reads
                batch_size=256 * 1024,
                max_block_ms=10_000,
                delivery_timeout_ms=20_000,
            )

    def options(self) -> dict[str, Any]:
        """Those that both clients take."""
        servers = self.servers.split(",")
        return {"bootstrap_servers": servers, "request_timeout_ms": 10_000, **self._security()}

    def consumer(self) -> KafkaConsumer:
        """One that joins no group and commits nothing."""
        with self.reachable():
            return KafkaConsumer(
                **self._connection(),
                enable_auto_commit=False,
                auto_offset_reset="earliest",
                isolation_level="read_committed",
                allow_auto_create_topics=False,
                fetch_max_wait_ms=100,
            )

    async def _knock(self) -> Exception | None:
        """Why a connection fails. To the clients, a wrong password or certificate is a timeout."""
        from aiokafka.conn import create_conn

        host, _, port = self.servers.split(",")[0].rpartition(":")
        try:
            connection = await create_conn(
                host.strip("[]"), int(port), request_timeout_ms=5_000, **self._security()
            )
            connection.close()
        except Exception as error:
            return error if str(error) else None
        return None

    def _connection(self) -> dict[str, Any]:
        return self.options() | {"bootstrap_timeout_ms": 10_000, "reconnect_backoff_max_ms": 2_000}

    def _security(self) -> dict[str, Any]:
        options: dict[str, Any] = {
            "security_protocol": "SASL_" * bool(self.login) + ("SSL" if self.tls else "PLAINTEXT"),
            "ssl_context": self.tls,
        }
        if self.login:
            options["sasl_mechanism"] = self.login.mechanism
            options["sasl_plain_username"] = self.login.username
            options["sasl_plain_password"] = self.login.password
        return options


def _topic(described: dict[str, Any]) -> Topic:
    every = sorted(described["partitions"], key=lambda each: each["partition_index"])
    return Topic(
        str(described.get("topic_id")),
        partitions=[each["partition_index"] for each in every],
        leaderless=[each["partition_index"] for each in every if each["leader_id"] < 0],
        unreplicated=[each["partition_index"] for each in every if len(each["isr_nodes"]) < 2],
    )
