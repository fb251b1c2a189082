"""When the monitor fails on a batch: finds whom it fails on, and lets everything else through.

A person for whom a rule or a model fails keeps their history, and is flagged. An event that cannot
even be added is set aside. A few of those are the data's fault, but many are the program's, and
then stopping loses the least.
"""

import logging
from collections.abc import Callable
from dataclasses import replace

import msgspec

from streams.database import refusals, tables
from streams.database.connection import Database
from streams.database.refusals import SetAside
from streams.engine.batch import Applied, Batch
from streams.errors import WeighpointError, cause
from streams.monitor.history.add import Outcome

log = logging.getLogger(__name__)

_WINDOW_SECONDS = 600

Attempt = Callable[[Batch, str | None], Applied]  # with a cause, it runs no rule or model


def apply_around(batch: Batch, attempt: Attempt, db: Database, limit: int, now: float) -> Applied:
    try:
        return attempt(batch, None)
    except WeighpointError:
        raise
    except Exception:
        applied = Applied([Outcome.FAILED] * len(batch.events), [], [])

    def tried(places: list[int], ids: list[str], failure: str | None) -> str | None:
        """Why this part of the batch fails, if it does."""
        fed = batch.fed if isinstance(batch.fed, bool) else [batch.fed[i] for i in places]
        part = replace(batch, events=[batch.events[i] for i in places], ids=ids, fed=fed)
        try:
            done = attempt(
                replace(part, rejections=(), messages=(), advance=None, walked=None), failure
            )
        except WeighpointError:
            raise
        except Exception as error:
            return cause(error)
        for place, outcome in zip(places, done.outcomes, strict=True):
            applied.outcomes[place] = outcome
        applied.transitions.extend(done.transitions)
        applied.waiting.extend(done.waiting)
        return None

    def search(places: list[int], ids: list[str]) -> None:
        if not (why := tried(places, ids, None)):
            return
        if len(ids) > 1:
            for half in (ids[: len(ids) // 2], ids[len(ids) // 2 :]):
                among = set(half)
                search([i for i in places if batch.events[i].participant_id in among], half)
        elif not tried(places, ids, why):
            log.error("No alerts can be worked out for someone: %s. Run `weighpoint doctor`.", why)
        elif len(places) > 1:
            search(places[: len(places) // 2], ids)
            search(places[len(places) // 2 :], ids)
        elif places:
            event = msgspec.json.encode(batch.events[places[0]])
            put_aside(db, [SetAside(ids[0], why, event)], limit, now)
        elif batch.answer:
            raise WeighpointError(f"Not saved: Weighpoint fails on this participant ({why}).")
        else:
            db.put(tables.failures, [(ids[0], now, why)])

    if everyone := batch.everyone:
        search(list(range(len(batch.events))), everyone)
    attempt(replace(batch, events=(), ids=(), fed=False), "nobody")  # its offsets and rejections
    return applied


def put_aside(db: Database, items: list[SetAside], limit: int, now: float) -> None:
    """Stores them all, or none if that would be a flood."""
    recent = {each.key for each in refusals.set_aside(db, since=now - _WINDOW_SECONDS)}
    if len(recent | {each.key for each in items}) > limit:
        raise WeighpointError(
            f"More than {limit} events failed within ten minutes ({items[0].cause}). "
            "Stopping, so that no more are set aside. Mend the cause, or raise failure_limit."
        )
    refusals.put_aside(db, items, now)
    for item in items:
        if item.key not in recent:
            log.error("Set aside an event: %s. Run `weighpoint doctor`.", item.cause)
