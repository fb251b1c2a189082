"""One commit: a batch's log rows, list rows, messages and offsets go in together, or not at all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from sqlalchemy import bindparam, func, update

from streams.database import log, offsets, outbox, refusals, relisting, schedule, tables
from streams.database.connection import Database
from streams.database.installation import Installation
from streams.errors import Collision
from streams.events.schema import Rejection
from streams.monitor.participant import Participant

_now = tables.installation.c
_COUNT = (
    update(tables.installation)
    .where(
        _now.generation == bindparam("its_generation"),
        _now.revision == bindparam("its_revision"),
        _now.commits >= bindparam("its_commits"),
        _now.topic_epoch == func.coalesce(bindparam("its_epoch"), _now.topic_epoch),
    )
    .values(
        commits=_now.commits + bindparam("counted"),
        arrivals=_now.arrivals + bindparam("arrived"),
        last_event=func.coalesce(bindparam("arrived_at"), _now.last_event),
    )
    .returning(_now.commits)
)


@dataclass
class Commit:
    seen: Installation  # when the batch was begun
    now: float
    has_events: bool = False
    # A database that has gone back shows in a count below Redis's. It must not catch up unseen,
    # so a commit counts only if Redis was asked.
    counted: bool = True
    rows: list[log.LogRow] = field(default_factory=list)
    # Those who append nothing cannot collide, so their sequence numbers are compared instead.
    unchanged: dict[str, int] = field(default_factory=dict)
    relisted: list[Participant] = field(default_factory=list)
    roster_changed: list[Participant] = field(default_factory=list)  # some of the `relisted`
    # The messages for someone, given the coach and program that the roster had for them. Unlike a
    # state, the roster knows those after any crash, undo or rebuild.
    handover: Callable[[Participant, str, str], list[outbox.Message]] | None = None
    ranks: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    waits: dict[str, float] = field(default_factory=dict)
    waited: tuple[Sequence[str], float] | None = None  # who was judged, and as of when
    walked: tuple[schedule.Midnight, schedule.Midnight] | None = None
    messages: list[outbox.Message] = field(default_factory=list)
    rejections: Sequence[Rejection] = ()
    advance: offsets.Advance | None = None


def write(db: Database, commit: Commit) -> int:
    """Returns the commit's number. Raises Collision if it was worked out from anything stale."""
    with db.writing():
        if commit.rows:
            db.append(tables.log, sorted(commit.rows))  # in one order, or two could deadlock
        if log.differing(db, commit.unchanged):
            raise Collision

        handovers = _handovers(db, commit)  # while the roster is as it was
        _write_lists(db, commit)
        _write_schedule(db, commit)
        outbox.enqueue(db, [*handovers, *commit.messages])
        refusals.reject(db, commit.rejections, commit.now)
        if commit.advance:
            offsets.advance(db, commit.advance)
        return _count(db, commit)  # last, since every writer needs that row


def _write_lists(db: Database, commit: Commit) -> None:
    relisting.rewrite_roster(db, commit.roster_changed)
    # Ranks first. Writers share the worklist's counts, and one that held them while it waited for
    # somebody's row would deadlock with whoever is rewriting that row.
    relisting.rerank(db, commit.ranks)
    relisting.rewrite_worklist(db, commit.relisted)
    db.put(tables.failures, [(id, commit.now, why) for id, why in commit.failures.items()])


def _write_schedule(db: Database, commit: Commit) -> None:
    if commit.waited:
        schedule.end_waits(db, *commit.waited)
    db.put(tables.waits, list(commit.waits.items()))
    schedule.add_zones(db, {each.zone: each.day for each in commit.roster_changed})
    if commit.walked:
        schedule.move(db, *commit.walked)


def _count(db: Database, commit: Commit) -> int:
    """It refuses a batch that was begun before an erasure, a change of settings or a restore."""
    counted = db.routine(
        _COUNT,
        its_generation=commit.seen.generation,
        its_revision=commit.seen.revision,
        its_commits=commit.seen.commits,
        its_epoch=commit.advance.epoch if commit.advance else None,
        counted=int(commit.counted),
        arrived=int(commit.has_events),
        arrived_at=commit.now if commit.has_events else None,
    )
    if not counted:
        raise Collision
    return int(counted[0][0])


def _handovers(db: Database, commit: Commit) -> list[outbox.Message]:
    if not commit.handover:
        return []
    rostered = relisting.as_rostered(
        db, [each for each in commit.roster_changed if each.open_alerts]
    )
    return [message for each in rostered for message in commit.handover(*each)]
