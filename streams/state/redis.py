"""States in Redis, which any number of workers share."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from operator import add
from typing import Any

import hiredis
import numpy as np
import redis
from redis.backoff import NoBackoff
from redis.exceptions import AuthenticationError, NoPermissionError
from redis.retry import Retry

from streams.errors import Unavailable, WeighpointError
from streams.monitor.header import SEAL_BYTES
from streams.monitor.ragged import Bools, Ints
from streams.state.packing import ERASED, SIZE, Writes, packed_headers
from streams.state.store import Store

_OVERHEAD_BYTES = 6  # that Redis keeps with a value of under 64 kB
_KEYS_AT_ONCE = 400  # a longer message leaves the processor's cache, and costs twice as much a key
_READ_BYTES = 1 << 20  # after each read, a thread waits its turn for the interpreter

# KEYS are the states', then the latest commit's. ARGV has the offsets to write at, the bytes to
# write, the seals that were read as one string, and then that commit.
_SAVE = f"""
local call, sub, count = redis.call, string.sub, #KEYS - 1
local seals, commit = ARGV[#ARGV - 1], ARGV[#ARGV]
if tonumber(commit) >= tonumber(call('GET', KEYS[#KEYS]) or 0) then
  call('SET', KEYS[#KEYS], commit)
end
for i = 1, count do
  local key, offset = KEYS[i], ARGV[i]
  local seal = call('GETRANGE', key, '-{SEAL_BYTES}', '-1')
  if #seal < {SEAL_BYTES} then seal = string.rep('\\0', {SEAL_BYTES} - #seal) .. seal end
  if seal == sub(seals, (i - 1) * {SEAL_BYTES} + 1, i * {SEAL_BYTES}) then
    -- Not SET, which would give back the spare room that the next entries fit in.
    if offset == '0' then call('DEL', key) end
    call('SETRANGE', key, offset, ARGV[count + i])
  end
end
"""


class _Packer:
    """The client's own would first convert each of a batch's keys in Python."""

    def pack(self, command: str | bytes, *arguments: Any) -> list[bytes]:
        return [hiredis.pack_command((*command.split(), *arguments))]


class Redis(Store):
    def __init__(self, url: str, namespace: str) -> None:
        self._prefix = f"{namespace}:"
        tls: dict[str, Any] = {"ssl_check_hostname": True} if url.startswith("rediss:") else {}
        try:
            self._client: Any = redis.Redis.from_url(
                url,
                protocol=2,
                socket_timeout=10,
                socket_connect_timeout=2,
                socket_read_size=_READ_BYTES,
                command_packer=_Packer(),
                retry=Retry(NoBackoff(), 1),  # for a connection that died while it was idle
                **tls,
            )
            self._client.connection_pool.make_connection()  # which tries the URL's options
        except (TypeError, ValueError):
            raise WeighpointError("The store's Redis URL is not valid.") from None
        self._save = self._client.register_script(_SAVE)

    @contextmanager
    def client(self) -> Iterator[Any]:
        try:
            yield self._client
        except (AuthenticationError, NoPermissionError) as error:
            raise WeighpointError(
                f"Redis refuses this user: {error} Check the store's URL and the user's ACL."
            ) from None
        except redis.RedisError as error:
            # After a failover, the connections that are open lead to what is now a replica.
            self._client.connection_pool.disconnect(inuse_connections=False)
            raise Unavailable(f"Redis is unavailable: {error}") from error

    def load(self, keys: Sequence[str], generation: int) -> tuple[list[bytes], int]:
        names, values = self._names(keys, generation), list[bytes | None]()
        with self.client() as client:
            for first in range(0, len(names), _KEYS_AT_ONCE):
                values += client.execute_command("MGET", *names[first : first + _KEYS_AT_ONCE])
        return [value or b"" for value in values[:-1]], int(values[-1] or 0)

    def save(self, writes: Writes, generation: int, commit: int) -> None:
        states, keys, seals, kept, tails = writes
        offsets, tails = kept.tolist(), tails.copy()
        afresh = _outgrows(kept + SIZE, states.headers["stored_size"] + SIZE) & (kept > 0)
        for person in np.flatnonzero(afresh).tolist():
            offsets[person], tails[person] = 0, states.details[person] + states.entries[person]
        for first in range(0, len(keys), _KEYS_AT_ONCE):
            some = slice(first, first + _KEYS_AT_ONCE)
            names = self._names(keys[some], generation)
            written = map(add, tails[some], packed_headers(states.headers[some]))
            with self.client():
                self._save(names, [*offsets[some], *written, seals[some].tobytes(), commit])

    def erase(self, keys: Collection[str]) -> None:
        if keys:
            with self.client() as client:
                client.mset({f"{self._prefix}state:{key}": ERASED for key in keys})

    def remember_erased(self, keys: Collection[str], identity: int) -> set[str]:
        name = f"{self._prefix}erased:{identity}"
        with self.client() as client:
            if keys:
                client.sadd(name, *keys)
            return set(map(bytes.decode, client.smembers(name)))

    def probe(self) -> None:
        with self.client() as client:
            client.set(f"{self._prefix}probe", "")

    def server_info(self) -> dict[str, Any] | None:
        """What INFO says. None where this user may not ask."""
        with self.client() as client:
            try:
                return dict(client.info())
            except redis.ResponseError:
                return None

    def compact(self) -> bool:
        info = self.server_info()
        with self.client() as client:
            try:
                if info and info["aof_enabled"]:
                    client.bgrewriteaof()
            except redis.ResponseError:
                return False
        return info is not None

    def close(self) -> None:
        self._client.close()

    def _names(self, keys: Sequence[str], generation: int) -> list[str]:
        prefix = f"{self._prefix}state:"
        return [*[prefix + key for key in keys], f"{self._prefix}commit:{generation}"]


def _outgrows(size: Ints, grown: Ints) -> Bools:
    """Whether `grown` bytes no longer fit in the memory that Redis holds for a value of `size`.

    Redis's allocator rounds sizes up, in four steps to each doubling: 4, 5, 6, 7 and then 8 kB.
    A value that grows past its step gets twice its size, unless it is written afresh.
    """
    last = size + _OVERHEAD_BYTES - 1
    outgrows: Bools = (last ^ (last + grown - size)) >> (np.frexp(last)[1] - 3) > 0
    return outgrows
