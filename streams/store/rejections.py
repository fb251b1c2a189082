"""The latest rejected input, kept so that it can be looked at later."""

from collections.abc import Sequence
from hashlib import blake2b

import msgspec

from streams.events.schema import Rejection
from streams.store.contract import Record, Store

TABLE = "rejections"
KEEP = 10_000


def as_records(rejections: Sequence[Rejection], now: float) -> list[Record]:
    values = map(msgspec.json.encode, rejections[-KEEP:])
    return [Record(TABLE, blake2b(v, digest_size=12).hexdigest(), v, now) for v in values]


def latest(store: Store, limit: int = KEEP) -> list[Rejection]:
    records = store.records(TABLE, limit=limit)
    return [msgspec.json.decode(record.value, type=Rejection) for record in records]
