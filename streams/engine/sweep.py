"""Judges those for whom no event comes: at each zone's midnight, and when a wait has ended."""

import time
from collections.abc import Iterator
from itertools import chain

from sqlalchemy import select

from streams.database import installation, schedule, surveys, tables
from streams.database.schedule import Midnight
from streams.engine import survey
from streams.engine.batch import Applied, Batch
from streams.engine.engine import Engine
from streams.engine.overlap import apply_each
from streams.engine.timing import watermark
from streams.events.times import day_at, midnight

LEASE_SECONDS = 15.0
_PAGES = 12  # then events get their turn


def sweep(engine: Engine) -> list[Applied]:
    """Does some of what the watermark has passed. Empty if it did nothing."""
    db, now = engine.db, engine.clock()
    moment, behind = watermark(installation.read(db), now)
    if behind or (due_since(engine, moment) is None):
        return []
    with installation.lease(db, "sweep", now, LEASE_SECONDS) as ours:
        if not ours or not keep_survey(engine):
            return []
        waited = schedule.due(db, moment, engine.room)
        batches = chain([Batch(ids=waited, surveyed=True)] if waited else [], _walk(engine, moment))
        return [applied for _, applied in apply_each(engine, batches)]


def catch_up(engine: Engine) -> None:
    """Returns once nothing is due, whichever process saw to it; or if the workers are behind."""
    while True:
        moment, behind = watermark(installation.read(engine.db), engine.clock())
        if behind or due_since(engine, moment) is None:
            return
        if not sweep(engine):
            time.sleep(0.1)


def keep_survey(engine: Engine) -> bool:
    """Takes a survey if the last is stale. False while another process is taking it."""
    db, now = engine.db, engine.clock()
    seen = installation.read(db)
    moment, behind = watermark(seen, now)
    if behind or survey.is_fresh(db, moment):  # half of a catch-up would look like a stopped feed
        return not behind
    seconds = LEASE_SECONDS + surveys.stored(seen).people / 20_000
    with installation.lease(db, "survey", now, seconds) as ours:
        if ours:
            survey.refresh(engine.people, moment)
    return ours


def due_since(engine: Engine, moment: float) -> float | None:
    """When the oldest work that is still undone fell due."""
    times = [schedule.earliest_wait(engine.db)]
    for zone, day, cursor in schedule.zones(engine.db):
        today = day_at(moment, zone)
        if cursor is not None or day < today:
            # After a change of settings, the day is below 0.
            times.append(midnight(day + (cursor is None), zone) if day >= 0 else moment)
    return min((at for at in times if at is not None and at <= moment), default=None)


def list_restored(engine: Engine) -> None:
    """Lists those whom an upgrade or a restore has brought. Alerts stay as they are."""
    db, id = engine.db, tables.participants.c.id
    unlisted, last = select(id).where(tables.participants.c.status.is_(None)).order_by(id), ""
    while page := db.column(unlisted.where(id > last).limit(512)):
        engine.apply(Batch(ids=page, lists_only=True))
        last = page[-1]
    engine.people.purge()  # it may have brought erasures too
    installation.change(db, unlisted=False)


def _walk(engine: Engine, moment: float) -> Iterator[Batch]:
    """The next pages of a zone whose day has turned. Each moves the cursor in its own commit."""
    for was in schedule.zones(engine.db):
        today = day_at(moment, was.zone)
        if was.cursor is None and was.day >= today:
            continue
        day = today if was.cursor is None else was.day
        for _ in range(_PAGES):
            size = engine.room
            ids = schedule.next_in(engine.db, was.zone, was.cursor or "", size)
            to = Midnight(was.zone, day, ids[-1] if len(ids) == size else None)
            yield Batch(ids=ids, surveyed=True, walked=(was, to))
            if (was := to).cursor is None:
                break
        else:
            return
