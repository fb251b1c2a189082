"""States in Redis, which any number of workers share."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.exceptions import AuthenticationError, NoPermissionError
from redis.retry import Retry

from streams.errors import Unavailable, WeighpointError
from streams.monitor.header import STAMP_BYTES
from streams.state.packing import ERASED, Write
from streams.state.store import Store

_READ_BYTES = 1 << 20  # after each read, a thread waits its turn for the interpreter

# KEYS are the latest commit's, then the states'. ARGV is that commit, then three values a state:
# the stamp that was read, a header and what to append; or for a whole state, no header and it all.
_SAVE = f"""
if tonumber(ARGV[1]) >= tonumber(redis.call('GET', KEYS[1]) or 0) then
  redis.call('SET', KEYS[1], ARGV[1])
end
for i = 2, #KEYS do
  local key, stamp, header, rest = KEYS[i], ARGV[3 * i - 4], ARGV[3 * i - 3], ARGV[3 * i - 2]
  if redis.call('GETRANGE', key, '0', '{STAMP_BYTES - 1}') == stamp then
    if header == '' then
      redis.call('SET', key, rest)
    else
      redis.call('SETRANGE', key, '0', header)
      if rest ~= '' then redis.call('APPEND', key, rest) end
    end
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
        with self.client() as client:
            commit, *values = client.execute_command("MGET", *self._names(keys, generation))
        return [value or b"" for value in values], int(commit or 0)

    def save(self, writes: Sequence[Write], generation: int, commit: int) -> None:
        values: list[bytes | int] = [commit]
        for _, stamp, header, details, entries, kept in writes:
            whole = kept < 0
            values += (
                (stamp, b"", header + details + entries)
                if whole
                else (stamp, header, entries[kept:])
            )
        with self.client():
            self._save(self._names([each[0] for each in writes], generation), values)

    def erase(self, keys: Collection[str]) -> None:
        if keys:
            with self.client() as client:
                client.mset({f"{self._prefix}state:{key}": ERASED for key in keys})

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
        return [f"{self._prefix}commit:{generation}", *[prefix + key for key in keys]]
