"""The store that any number of workers share. Its atomic steps are in redis.lua."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from itertools import islice
from typing import Any

import msgspec
import redis
from msgspec.structs import astuple
from redis.exceptions import AuthenticationError, NoPermissionError

from streams.errors import Rewound, Unavailable, WeighpointError
from streams.format import FORMAT, check_format
from streams.store.contract import NO_RECEIPT, Message, Receipt, Record, Store, Stored, Write

_VERSION_BYTES = 8  # a participant's value is their version, then their state less its bulk
_GARBLED = -1  # the version of a value that does not start with one
_is_version = re.compile(rb"[0-9a-f]{8}").match
_PAGE = 1000
_READ_BYTES = 1 << 20  # after each read, a thread waits its turn for the interpreter


class RedisStore(Store):
    is_remote = True

    def __init__(self, url: str, namespace: str) -> None:
        self._prefix = f"{namespace}:"
        tls: dict[str, Any] = {"ssl_check_hostname": True} if url.startswith("rediss:") else {}
        try:
            self._client: Any = redis.Redis.from_url(
                url,
                protocol=2,
                socket_timeout=30,
                socket_connect_timeout=5,
                socket_read_size=_READ_BYTES,
                **tls,
            )
            self._client.connection_pool.make_connection()  # which tries the URL's options
        except (TypeError, ValueError):
            raise WeighpointError("The store's Redis URL is not valid.") from None
        self._script = self._client.register_script((files(__package__) / "redis.lua").read_text())
        self.check_format()

    def check_format(self) -> None:
        with self._redis() as client:
            check_format(int(client.get(self._prefix + "format") or FORMAT))

    def server_info(self) -> dict[str, Any] | None:
        """What INFO says. None where this user may not ask."""
        with self._redis() as client:
            try:
                return dict(client.info())
            except redis.ResponseError:
                return None

    @contextmanager
    def _redis(self) -> Iterator[Any]:
        try:
            yield self._client
        except (AuthenticationError, NoPermissionError) as error:
            raise WeighpointError(
                f"Redis refuses this user: {error} Check the store's URL and the user's ACL."
            ) from None
        except redis.RedisError as error:
            raise Unavailable(f"Redis is unavailable: {error}") from error

    def _step(self, name: str, *plan: object, states: bytes = b"") -> Any:
        with self._redis():
            return self._script(args=[self._prefix, name, msgspec.msgpack.encode(plan), states])

    def load(self, participant_ids: Sequence[str]) -> list[Stored | None]:
        if not participant_ids:
            return []
        with self._redis() as client:
            kinds = (self._prefix + "participant:", self._prefix + "bulk:")
            found = client.mget([(kind + id).encode() for kind in kinds for id in participant_ids])
        return list(map(_stored, found, found[len(participant_ids) :]))

    def write(self, writes: Sequence[Write], receipt: Receipt = NO_RECEIPT) -> list[str]:
        plan, states = list[object](), list[bytes]()
        for write in writes:
            id, version, _, listed, unlisted, messages, kept = astuple(write)
            bulk, rest = write.parts()
            plan += (id, version, kept, len(bulk), len(rest), listed)
            plan += (unlisted or False, _texts(messages) if messages else False)
            states += (bulk, rest)
        conflicts = self._step(
            "write",
            *(FORMAT, plan, receipt.marks, _texts(receipt.messages), _texts(receipt.records)),
            receipt.expects,
            states=b"".join(states),
        )
        if conflicts is None:
            raise Rewound
        return [id.decode() for id in conflicts]

    def remove(self, participant_id: str, tombstone: Record) -> bool:
        return bool(self._step("remove", participant_id, *_texts([tombstone])))

    def participant_ids(self) -> Iterator[str]:
        after = b"-"
        while True:
            with self._redis() as client:
                page = client.zrangebylex(self._prefix + "participants", after, "+", 0, _PAGE)
            if not page:
                return
            yield from (id.decode() for id in page)
            after = b"(" + page[-1]

    def listed(
        self, name: str, *, limit: int, offset: int = 0, up_to: float = math.inf
    ) -> list[tuple[str, float]]:
        with self._redis() as client:
            key = f"{self._prefix}list:{name}"
            page = client.zrangebyscore(key, "-inf", up_to, offset, limit, withscores=True)
        return [(id.decode(), rank) for id, rank in page]

    def count(self, name: str, up_to: float = math.inf) -> int:
        with self._redis() as client:
            return int(client.zcount(f"{self._prefix}list:{name}", "-inf", up_to))

    def list_names(self, prefix: str = "") -> list[str]:
        first = b"[" + prefix.encode()
        with self._redis() as client:
            names = client.zrangebylex(self._prefix + "lists", first, first + b"\xff")
        return [name.decode() for name in names]

    def acquire(self, mark: str, now: float, seconds: float) -> bool:
        return bool(self._step("acquire", mark, now, seconds))

    def marks(self) -> dict[str, float]:
        with self._redis() as client:
            marks = client.zrange(self._prefix + "marks", 0, -1, withscores=True)
        return {name.decode(): value for name, value in marks}

    def claim(self, queue: str, now: float, lease: float, limit: int) -> list[Message]:
        return [
            Message(queue, key.decode(), _bytes(body), float(queued_at), attempts)
            for key, body, queued_at, attempts in self._step("claim", queue, now, lease, limit)
        ]

    def sent(self, messages: Sequence[Message]) -> None:
        self._step("sent", _texts(messages))

    def postpone(self, messages: Sequence[Message], until: float) -> None:
        with self._redis() as client, client.pipeline() as pipeline:
            for message in messages:
                due = f"{self._prefix}outbox:due:{message.queue}"
                pipeline.zadd(due, {message.key: until}, xx=True)
            pipeline.execute()

    def backlog(self, queue: str) -> tuple[int, float | None]:
        queued = f"{self._prefix}outbox:queued:{queue}"
        with self._redis() as client, client.pipeline() as pipeline:
            depth, oldest = pipeline.zcard(queued).zrange(queued, 0, 0, withscores=True).execute()
        return depth, oldest[0][1] if oldest else None

    def queues(self) -> list[str]:
        return self._members("queues")

    def waiting(self, queue: str) -> Iterator[Message]:
        found = self._scan(f"outbox:body:{queue}", f"outbox:queued:{queue}")
        return (Message(queue, *each) for each in found)

    def get_many(self, table: str, keys: Sequence[str]) -> list[bytes | None]:
        if not keys:
            return []
        with self._redis() as client:
            values = client.hmget(f"{self._prefix}records:value:{table}", keys)
        return [None if value is None else _bytes(value) for value in values]

    def tables(self) -> list[str]:
        return self._members("tables")

    def scan(self, table: str) -> Iterator[Record]:
        found = self._scan(f"records:value:{table}", f"records:at:{table}")
        return (Record(table, *each) for each in found)

    def records(self, table: str, *, limit: int, offset: int = 0) -> list[Record]:
        page = self._step("records", table, limit, offset)
        return [Record(table, key.decode(), _bytes(value), float(at)) for key, value, at in page]

    def delete(self, table: str, key: str) -> bool:
        return bool(self._step("delete", table, key))

    def trim(self, table: str, keep: int) -> None:
        self._step("trim", table, keep)

    def compact(self) -> bool:
        info = self.server_info()
        with self._redis() as client:
            try:
                if info and info["aof_enabled"]:
                    client.bgrewriteaof()
            except redis.ResponseError:
                return False
        return info is not None

    def close(self) -> None:
        self._client.close()

    def _members(self, key: str) -> list[str]:
        with self._redis() as client:
            return sorted(name.decode() for name in client.smembers(self._prefix + key))

    def _scan(self, values: str, times: str) -> Iterator[tuple[str, bytes, float]]:
        with self._redis() as client:
            items = client.hscan_iter(self._prefix + values, count=_PAGE)
            while page := dict(islice(items, _PAGE)):
                ranks = client.zmscore(self._prefix + times, list(page))
                for (key, value), at in zip(page.items(), ranks, strict=True):
                    if at is not None:
                        yield key.decode(), _bytes(value), at


def _stored(value: bytes | None, bulk: bytes | None) -> Stored | None:
    if not value:
        return None
    if _is_version(value):
        return Stored(int(value[:_VERSION_BYTES], 16), bulk or b"", value[_VERSION_BYTES:])
    return Stored(_GARBLED, bulk or b"", value)


def _texts(items: Sequence[Message] | Sequence[Record]) -> list[tuple[str, str, str, float]]:
    """The msgpack in Redis's Lua has no binary type; as Latin-1, any bytes are text."""
    return [(item[0], item[1], item[2].decode("latin-1"), item[3]) for item in items]


def _bytes(text: bytes) -> bytes:
    return text.decode().encode("latin-1")
