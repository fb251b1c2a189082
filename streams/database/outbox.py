"""Messages that wait to be sent, in a queue for each destination."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import bindparam, delete, func, select, update

from streams.database.connection import Database
from streams.database.many import among
from streams.database.tables import outbox

# The queues that end in Kafka topics.
ALERTS_QUEUE, REJECTED_QUEUE, SCORES_QUEUE = "kafka-alerts", "kafka-rejected", "kafka-scores"


class Message(NamedTuple):
    """A newer message with the same key takes its place."""

    queue: str
    key: str
    body: bytes
    queued_at: float
    participant_id: str | None = None  # whom it is about
    attempts: int = 0  # how often it was claimed, this time included
    reached: str = ""


_MESSAGE = outbox.c[Message._fields]
_in_queue, _is_due = outbox.c.queue == bindparam("its_queue"), outbox.c.due <= bindparam("now")
_THESE = _in_queue & among(outbox.c.key)
_DUE = select(outbox.c.key).where(_in_queue, _is_due).order_by(*outbox.c["due", "key"])
_DUE = _DUE.limit(bindparam("most"))
# Of two senders who saw the same messages, only the first still finds them due.
_CLAIM = update(outbox).where(_THESE, _is_due).values(attempts=outbox.c.attempts + 1)
_CLAIM = _CLAIM.values(due=bindparam("until")).returning(*_MESSAGE)
_REMOVE = delete(outbox).where(_THESE).returning(*_MESSAGE)


def enqueue(db: Database, messages: Sequence[Message]) -> None:
    # A replaced message keeps its lease, so that it cannot overtake the one in flight.
    db.put(outbox, [(*each, each.queued_at) for each in messages], replacing=("body",))


def claim(db: Database, queue: str, now: float, lease: float, limit: int) -> list[Message]:
    """Messages that are due, oldest first. Unless marked as sent, they are due again in `lease`."""
    if not (keys := [key for (key,) in db.routine(_DUE, its_queue=queue, now=now, most=limit)]):
        return []
    rows = db.routine(_CLAIM, its_queue=queue, now=now, these=keys, until=now + lease)
    claimed = {each.key: each for each in map(Message._make, rows)}
    return [claimed[key] for key in keys if key in claimed]


def sent(db: Database, messages: Sequence[Message]) -> None:
    """Removes them from their queue. One that was replaced meanwhile falls due at once instead."""
    bodies = {each.key: each.body for each in messages}
    with db.writing():
        removed = map(Message._make, db.routine(_REMOVE, **_these(messages)))
        enqueue(db, [Message(*each[:5]) for each in removed if each.body != bodies[each.key]])


def postpone(db: Database, messages: Sequence[Message], until: float) -> None:
    db.run(update(outbox).where(_THESE).values(due=until), **_these(messages))


def note_reached(db: Database, messages: Sequence[Message], recipient: str) -> None:
    reached = outbox.c.reached + f"{recipient} "
    db.run(update(outbox).where(_THESE).values(reached=reached), **_these(messages))


def backlogs(db: Database) -> dict[str, tuple[int, float]]:
    """For each queue with any: how many messages wait, and when the oldest was queued."""
    query = select(outbox.c.queue, func.count(), func.min(outbox.c.queued_at))
    return {queue: (depth, at) for queue, depth, at in db.rows(query.group_by(outbox.c.queue))}


def _these(messages: Sequence[Message]) -> dict[str, Any]:
    return {"its_queue": messages[0].queue, "these": [each.key for each in messages]}
