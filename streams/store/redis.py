"""The store that any number of workers share. Its atomic steps are in redis.lua."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

import msgspec
import redis

from streams.errors import Unavailable, WeighpointError
from streams.format import FORMAT, check_format
from streams.store.contract import NO_RECEIPT, Message, Receipt, Record, Store, Stored, Write

_VERSION_BYTES = 8  # a participant's value is their version, then their state


class RedisStore(Store):
    def __init__(self, url: str, namespace: str) -> None:
        self._prefix = f"{namespace}:"
        try:
            self._client: Any = redis.Redis.from_url(url, protocol=2, socket_timeout=30)
        except ValueError:
            raise WeighpointError("The store's Redis URL is not valid.") from None
        self._script = self._client.register_script((files(__package__) / "redis.lua").read_text())
        with self._redis() as client:
            if (found := client.get(self._prefix + "format")) is None:
                client.set(self._prefix + "format", FORMAT, nx=True)
        check_format(int(found or FORMAT))

    @contextmanager
    def _redis(self) -> Iterator[Any]:
        try:
            yield self._client
        except redis.RedisError as error:
            raise Unavailable(f"Redis is unavailable: {error}") from error

    def _step(self, name: str, *plan: object, states: Sequence[bytes] = ()) -> Any:
        with self._redis():
            return self._script(args=[self._prefix, name, msgspec.msgpack.encode(plan), *states])

    def load(self, participant_ids: Sequence[str]) -> list[Stored | None]:
        if not participant_ids:
            return []
        with self._redis() as client:
            values = client.mget([f"{self._prefix}participant:{id}" for id in participant_ids])
        return [
            Stored(int(value[:_VERSION_BYTES], 16), value[_VERSION_BYTES:]) if value else None
            for value in values
        ]

    def write(self, writes: Sequence[Write], receipt: Receipt = NO_RECEIPT) -> list[str]:
        plan = [
            (w.participant_id, _version(w.version), w.listed, w.unlisted, _texts(w.messages))
            for w in writes
        ]
        conflicts = self._step(
            "write",
            *(plan, receipt.marks, _texts(receipt.messages), _texts(receipt.records)),
            states=[_version(w.version + 1).encode() + w.state for w in writes],
        )
        return [id.decode() for id in conflicts]

    def participant_ids(self) -> Iterator[str]:
        after = b"-"
        while True:
            with self._redis() as client:
                page = client.zrangebylex(self._prefix + "participants", after, "+", 0, 1000)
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

    def get(self, table: str, key: str) -> bytes | None:
        with self._redis() as client:
            value = client.hget(f"{self._prefix}records:value:{table}", key)
        return None if value is None else _bytes(value)

    def records(self, table: str, *, limit: int, offset: int = 0) -> list[Record]:
        page = self._step("records", table, limit, offset)
        return [Record(table, key.decode(), _bytes(value), float(at)) for key, value, at in page]

    def delete(self, table: str, key: str) -> bool:
        return bool(self._step("delete", table, key))

    def trim(self, table: str, keep: int) -> None:
        self._step("trim", table, keep)

    def close(self) -> None:
        self._client.close()


def _version(number: int) -> str:
    return f"{number:0{_VERSION_BYTES}x}" if number else ""


def _texts(items: Sequence[Message] | Sequence[Record]) -> list[tuple[str, str, str, float]]:
    """The msgpack in Redis's Lua has no binary type; as Latin-1, any bytes are text."""
    return [(item[0], item[1], item[2].decode("latin-1"), item[3]) for item in items]


def _bytes(text: bytes) -> bytes:
    return text.decode().encode("latin-1")
