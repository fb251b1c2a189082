"""How far each partition of the events topic is in the log."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import BigInteger, case, cast, delete, select, update

from streams.database.connection import Database
from streams.database.many import pairs
from streams.database.tables import installation, offsets
from streams.errors import Unavailable

_EVERY = select(offsets)
_partition, _count = (cast(column, BigInteger) for column in pairs().c)
_ADVANCE = update(offsets).where(offsets.c.partition == _partition)
_ADVANCE = _ADVANCE.values(next=offsets.c.next + _count).returning(offsets)


class Advance(NamedTuple):
    """A commit's progress through the topic. Each partition must still be where it `was`."""

    epoch: int
    was: Mapping[int, int]
    to: Mapping[int, int]


class Moved(Unavailable):
    def __init__(self) -> None:
        super().__init__("The stored offsets have moved, so it reads them again.")


def read(db: Database) -> dict[int, int]:
    """Every message before these is in the log."""
    return dict(db.rows(_EVERY))


def advance(db: Database, step: Advance) -> None:
    """Another worker may have got there first, or the database may have been restored."""
    db.put(offsets, [(each, 0) for each in step.to if not step.was.get(each)], replacing=())
    counts = {partition: to - step.was.get(partition, 0) for partition, to in step.to.items()}
    if dict(db.rows(_ADVANCE, these=counts)) != step.to:
        raise Moved


def move_watermark(db: Database, epoch: int, read_to: float, now: float) -> None:
    """Every message that was produced before `read_to` is in the log. It only ever rises."""
    old = installation.c.read_to
    later = case((old > read_to, old), else_=read_to)
    current = update(installation).where(installation.c.topic_epoch == epoch)
    db.run(current.values(read_to=later, worker_seen=now))


def start_again(db: Database, topic_id: str, epoch: int) -> None:
    """For a topic that is new or has lost its tail, unless another worker has seen to it."""
    with db.writing():
        current = update(installation).where(installation.c.topic_epoch == epoch)
        if db.run(current.values(topic_id=topic_id, topic_epoch=epoch + 1, read_to=0)):
            db.run(delete(offsets))
