"""The models that the database holds, what managers did with them, and how each was judged."""

from collections.abc import Collection, Sequence
from hashlib import sha256
from typing import Literal, NamedTuple

import msgspec
from sqlalchemy import delete, func, select, update

from streams.database import installation, jobs, schedule, tables
from streams.database.connection import Database, as_json
from streams.database.many import among
from streams.models.card import Card, Name
from streams.models.findings import Check, Comparison, Verdict
from streams.models.model import Model

# A `new` model waits for a manager's decision. Of those `adopted`, the latest is in use.
Role = Literal["new", "shadow", "adopted", "rolled_back"]
WAITING: tuple[Role, ...] = ("new", "shadow")  # these are checked beside the models in use

_SMALLEST_ROW = 200  # bytes
_trained, _checks = tables.trained.c, tables.checks.c


class Trained(NamedTuple):
    """A model that was trained on the page."""

    id: str
    at: float
    by: str
    role: Role
    since: float  # when it was given that role
    comparison: Comparison
    card: Card


class Checked(NamedTuple):
    version: str
    program: str
    at: float
    found: Check
    stopped_at: float | None  # when a check took away its right to alert


def id_of(model: Model) -> str:
    """Of the card too, since its threshold may be edited."""
    return sha256(msgspec.json.encode(model.card)).hexdigest()


def put(db: Database, models: Collection[Model]) -> None:
    db.put(tables.models, [(id_of(m), m.onnx, as_json(m.card)) for m in models], replacing=())


def load(db: Database, id: str) -> Model:
    ((_, onnx, card),) = db.rows(select(tables.models).where(tables.models.c.id == id))
    return Model(onnx, msgspec.json.decode(card, type=Card))


def trained(db: Database) -> list[Trained]:
    """Those whose role is the latest come first."""
    query = select(tables.trained, tables.models.c.card).where(tables.models.c.id == _trained.id)
    return [
        Trained(
            *(id, at, by, role, since),
            msgspec.json.decode(comparison, type=Comparison),
            msgspec.json.decode(card, type=Card),
        )
        for id, at, by, role, since, comparison, card in db.rows(
            query.order_by(_trained.since.desc(), _trained.id)
        )
    ]


def adopted(db: Database) -> dict[Name, str]:
    """The id of the latest of each name."""
    return {each.card.name: each.id for each in reversed(trained(db)) if each.role == "adopted"}


def offer(db: Database, model: Model, comparison: Comparison, now: float, by: str) -> None:
    """It takes the place of one that nobody has decided about."""
    with db.writing():
        for each in trained(db):
            if (each.card.name, each.role) == (model.card.name, "new"):
                discard(db, each.id)
        put(db, [model])
        row = id_of(model), now, by, "new", now, as_json(comparison)
        db.put(tables.trained, [row], replacing=())


def give_role(db: Database, id: str, role: Role, now: float) -> None:
    with db.writing():
        db.keep_others_out()
        before, latest = adopted(db), max(each.since for each in trained(db))
        since = max(now, latest + 0.001)  # the order holds even if a clock has gone back
        db.run(update(tables.trained).where(_trained.id == id).values(role=role, since=since))
        if adopted(db) != before:
            _reassess(db)


def discard(db: Database, id: str) -> None:
    with db.writing():
        db.run(delete(tables.trained).where(_trained.id == id))
        from_a_folder = select(tables.settings).where(tables.settings.c.value == as_json(id))
        db.run(delete(tables.models).where(tables.models.c.id == id, ~from_a_folder.exists()))


def verdicts(db: Database) -> dict[tuple[str, str], Verdict]:
    """By version and program."""
    rows = db.rows(select(_checks.version, _checks.program, _checks.verdict))
    return {(version, program): verdict for version, program, verdict in rows}


def checks(db: Database) -> list[Checked]:
    return [
        Checked(version, program, at, msgspec.json.decode(found, type=Check), stopped_at)
        for version, program, at, _, found, stopped_at in db.rows(
            select(tables.checks).order_by(_checks.program)
        )
    ]


def any_stopped(db: Database) -> bool:
    return db.value(select(func.max(_checks.stopped_at))) is not None


def record(db: Database, versions: Collection[str], results: Sequence[Checked]) -> None:
    """Replaces all that was found about these versions. Every process then goes by it."""

    def decided() -> dict[tuple[str, str], Verdict]:
        return {key: verdict for key, verdict in verdicts(db).items() if verdict != "too_few"}

    with db.writing():
        db.keep_others_out()
        if results and (db.value(select(func.max(_checks.at))) or 0) > results[0].at:
            return  # a check that began later, on newer data, has ended first
        before = decided()
        db.run(delete(tables.checks).where(among(_checks.version)), these=list(versions))
        rows = [(*r[:3], r.found.binding, as_json(r.found), r.stopped_at) for r in results]
        db.put(tables.checks, rows)
        if decided() != before:
            _reassess(db)
            # Any other change of settings calls for a check. This one is its result.
            jobs.change(db, "check", revision=tables.jobs.c.revision + 1)


def log_exceeds(db: Database, size: int) -> bool:
    """Whether there is more than so many bytes of history to check. It reads a bounded part."""
    most = size // _SMALLEST_ROW
    first = select(func.length(tables.log.c["items"]).label("size")).limit(most).subquery()
    ((rows, total),) = db.rows(select(func.count(), func.sum(first.c.size)))
    return bool(rows == most or (total or 0) > size)


def _reassess(db: Database) -> None:
    schedule.judge_again(db, leavers_too=False)
    installation.revise(db)
