"""States in Redis, which any number of workers share."""

from collections.abc import Collection, Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager
from typing import Any, cast

import hiredis
import numpy as np
import redis
from redis.backoff import NoBackoff
from redis.exceptions import AuthenticationError, NoPermissionError
from redis.retry import Retry

from streams.errors import Unavailable, WeighpointError
from streams.monitor.header import SEAL_BYTES
from streams.monitor.ragged import Bools, Ints
from streams.monitor.states import States
from streams.state.packing import ERASED, SIZE, Patches
from streams.state.store import Save, Store

_OVERHEAD_BYTES = 6  # that Redis keeps with a value of under 64 kB
_KEYS_AT_ONCE = 128  # a longer message leaves the processor's cache, and costs twice as much a key
_READ_BYTES = 1 << 19  # after each read, a thread waits its turn for the interpreter

_NOTE_COMMIT = """
if tonumber(ARGV[1]) >= tonumber(redis.call('GET', KEYS[1]) or 0) then
  redis.call('SET', KEYS[1], ARGV[1])
end
"""
# ARGV has the offsets to write at, the bytes to write, and then the seals that were read, as one.
_SAVE = f"""
local call, count, seals = redis.call, #KEYS, ARGV[#ARGV]
for i, key in ipairs(KEYS) do
  local seal = call('GETRANGE', key, '-{SEAL_BYTES}', '-1')
  if #seal < {SEAL_BYTES} then seal = string.rep('\\0', {SEAL_BYTES} - #seal) .. seal end
  if seal == seals:sub((i - 1) * {SEAL_BYTES} + 1, i * {SEAL_BYTES}) then
    -- Not SET, which would give back the spare room that the next entries fit in.
    if ARGV[i] == '0' then call('DEL', key) end
    call('SETRANGE', key, ARGV[i], ARGV[count + i])
  end
end
"""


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
                retry=Retry(NoBackoff(), 1),  # for a connection that died while it was idle
                **tls,
            )
            self._client.connection_pool.make_connection()  # which tries the URL's options
        except (TypeError, ValueError):
            raise WeighpointError("The store's Redis URL is not valid.") from None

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
        names = [*self._names(keys), self._commit_name(generation)]
        answers = self._exchange([_packed("MGET", *names[some]) for some in _parts(names)], 1)
        *values, commit = (value or b"" for answer in answers for value in answer)
        return values, int(commit or 0)

    def saving(self, states: States, patches: Patches, generation: int) -> Save:
        names, kept, endings = self._names(patches.keys), patches.kept, patches.endings.copy()
        afresh = _outgrows(kept + SIZE, states.headers["stored_size"] + SIZE) & (kept > 0)
        for person in np.flatnonzero(afresh).tolist():
            endings[person] = (
                states.details[person] + states.entries[person] + endings[person][-SIZE:]
            )
        offsets, commands = np.where(afresh, 0, kept).tolist(), []
        for some in _parts(names):
            arguments = *offsets[some], *endings[some], patches.seals[some].tobytes()
            commands.append(_packed("EVAL", _SAVE, len(names[some]), *names[some], *arguments))

        def save(commit: int) -> None:
            noting = _packed("EVAL", _NOTE_COMMIT, 1, self._commit_name(generation), commit)
            self._exchange([noting, *commands], 1 + len(commands))  # the answers are short

        return save

    def erase(self, keys: Collection[str]) -> None:
        if keys:
            with self.client() as client:
                client.mset(dict.fromkeys(self._names(keys), ERASED))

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

    def _exchange(self, commands: list[bytes], ahead: int) -> list[Any]:
        """Their answers. So that Redis has work meanwhile, `ahead` commands are sent before the
        answer that is being read."""

        def attempt() -> list[Any]:
            answers = []
            connection.send_packed_command(commands[:ahead])
            for following in range(ahead, ahead + len(commands)):
                connection.send_packed_command(commands[following : following + 1])
                answers.append(connection.read_response())
            return answers

        with self.client() as client:
            connection = client.connection_pool.get_connection()
            try:
                answers: list[Any] = connection.retry.call_with_retry(
                    attempt, lambda _: connection.disconnect()
                )
            except BaseException:
                connection.disconnect()  # or the next to use it would read an answer of these
                raise
            finally:
                client.connection_pool.release(connection)
        return answers

    def _names(self, keys: Iterable[str]) -> list[str]:
        prefix = f"{self._prefix}state:"
        return [prefix + key for key in keys]

    def _commit_name(self, generation: int) -> str:
        return f"{self._prefix}commit:{generation}"


def _packed(*command: Any) -> bytes:
    """The client would first convert each of a batch's keys in Python."""
    return cast(bytes, hiredis.pack_command(command))


def _parts(names: Sized) -> list[slice]:
    return [slice(first, first + _KEYS_AT_ONCE) for first in range(0, len(names), _KEYS_AT_ONCE)]


def _outgrows(size: Ints, grown: Ints) -> Bools:
    """Whether `grown` bytes no longer fit in the memory that Redis holds for a value of `size`.

    Redis's allocator rounds sizes up, in four steps to each doubling: 4, 5, 6, 7 and then 8 kB.
    A value that grows past its step gets twice its size, unless it is written afresh.
    """
    last = size + _OVERHEAD_BYTES - 1
    outgrows: Bools = (last ^ (last + grown - size)) >> (np.frexp(last)[1] - 3) > 0
    return outgrows
