"""How far each partition of the events topic is in the log."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import BigInteger, case, cast, delete, select, update

from streams.database.connection import Database
from streams.database.many import pairs
from streams.database.tables import installation, offsets
from streams.errors import Unavailable

# A partition's step is sent as one number, count * CHECKSUMS + checksum, so that one statement
# can move every partition.
CHECKSUMS = 1 << 24

_NEXT = offsets.c.partition, offsets.c.next
_EVERY = select(*_NEXT)
_partition, _both = (cast(column, BigInteger) for column in pairs().c)
_next, _checksum = offsets.c.next + _both // CHECKSUMS, _both % CHECKSUMS
# A step over a transaction's marker has no checksum, and leaves that of the message before.
_ADVANCE = (
    update(offsets)
    .where(offsets.c.partition == _partition)
    .values(
        next=_next,
        checked_to=case((_checksum > 0, _next), else_=offsets.c.checked_to),
        checksum=case((_checksum > 0, _checksum), else_=offsets.c.checksum),
    )
    .returning(*_NEXT)
)


class Advance(NamedTuple):
    """A commit's progress through the topic. Each partition must still be where it `was`."""

    epoch: int
    was: Mapping[int, int]
    to: Mapping[int, int]
    checksums: Mapping[int, int] = {}  # of each partition's last message


class LastRead(NamedTuple):
    """The last message that was read from a partition."""

    partition: int
    next: int
    checksum: int


class Moved(Unavailable):
    def __init__(self) -> None:
        super().__init__("The stored offsets have moved, so it reads them again.")


def read(db: Database) -> dict[int, int]:
    """Every message before these is in the log."""
    return dict(db.routine(_EVERY))


def last_read(db: Database) -> list[LastRead]:
    partition, _, checked_to, checksum = offsets.c
    rows = db.rows(select(partition, checked_to, checksum).where(checksum > 0))
    return [LastRead(*row) for row in rows]


def advance(db: Database, step: Advance) -> None:
    """Another worker may have got there first, or the database may have been restored."""
    db.put(offsets, [(each, 0, 0, 0) for each in step.to if not step.was.get(each)], replacing=())
    both = {
        each: (to - step.was.get(each, 0)) * CHECKSUMS + step.checksums.get(each, 0)
        for each, to in step.to.items()
    }
    if dict(db.routine(_ADVANCE, these=both)) != step.to:
        raise Moved


def move_watermark(db: Database, epoch: int, read_to: float, now: float) -> None:
    """Every message that was produced before `read_to` is in the log. It only ever rises."""
    old = installation.c.read_to
    later = case((old > read_to, old), else_=read_to)
    current = update(installation).where(installation.c.topic_epoch == epoch)
    db.run(current.values(read_to=later, worker_seen=now))


def start_again(db: Database, topic_id: str, epoch: int, now: float) -> None:
    """For a topic that is new or has lost its tail, unless another worker has seen to it."""
    with db.writing():
        current = update(installation).where(installation.c.topic_epoch == epoch)
        current = current.values(topic_id=topic_id, topic_epoch=epoch + 1, topic_began=now)
        if db.run(current.values(read_to=0)):
            db.run(delete(offsets))
