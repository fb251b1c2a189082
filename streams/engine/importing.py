"""From files and exports into the log."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from streams.database import aliases, erasure, export, imports, jobs, refusals, snapshot
from streams.database.connection import Database
from streams.database.export import Part
from streams.engine import doubts, survey, sweep
from streams.engine.batch import Batch
from streams.engine.engine import Engine
from streams.engine.overlap import apply_each
from streams.engine.preview import parts
from streams.errors import Unreadable
from streams.events.identity import event_id
from streams.events.messages import read_message
from streams.events.parse import Parser
from streams.events.schema import Event, Rejection
from streams.events.times import day_at, known_zone, to_date
from streams.files.options import ReadOptions
from streams.files.reading import Reading
from streams.monitor.history.add import REFUSALS, Outcome
from streams.monitor.history.log import Row
from streams.monitor.rules import Rules

_TROUBLES = {Outcome.CONFLICT, Outcome.OVERFLOW, Outcome.FAILED}
_CHANGES = {Outcome.ADDED, Outcome.CORRECTED}
_NEWS_DAYS = 7  # what is older is history, which may change a model's verdict at once


def parser_for(rules: Rules, now: float) -> Parser:
    return Parser(day_at(now, rules.timezone), rules.timezone, rules.min_kg, rules.max_kg)


def read_files(
    paths: Iterable[Path],
    options: ReadOptions,
    rules: Rules,
    now: float,
    name: str | None = None,
    db: Database | None = None,
) -> Reading:
    """Raises Unreadable, or its subclass Unclear, which names the option that is needed."""
    try:
        known_zone(options.timezone or rules.timezone)
    except ValueError as error:
        raise Unreadable(f"--timezone: {error}") from None
    paths, parser = list(paths), parser_for(rules, now)
    reading = Reading(paths, options, parser, name, imports.Stored(db) if db else None)
    if db and (namesakes := doubts.known_namesakes(reading, imports.Stored(db))):
        options = replace(options, people={**options.people, **namesakes})
        reading = Reading(paths, options, parser, name, imports.Stored(db))
        for id, whose in namesakes.items():
            reading.found[0].notes.append(f"the rows of {id} fit {whose}, and go to that record.")
    if reading.unread:
        raise reading.unread[0]
    if reading.skipped and not reading.count:
        raise Unreadable(f"{reading.found[0].file}: it has no weight, visit or participant.")
    return reading


def apply(
    reading: Reading, engine: Engine, by: str, on_batch: Callable[[list[Event]], object] = len
) -> Counter[Outcome]:
    """One import. When it returns, its people's alerts are decided."""
    id, outcomes, waiting = secrets.token_hex(4), Counter[Outcome](), list[str]()
    barred = defaultdict[str, list[Event]](list)  # the events of the erased
    imports.begin(engine.db, id, engine.clock(), by, sorted({f.file for f in reading.found}))
    # A namesake's id goes on standing for the first of that name, even if they were erased.
    taken = imports.Stored(engine.db).known(reading.answered) | {*reading.ids}
    if respelled := {
        alias: whose
        for alias, whose in reading.answered.items()
        if alias not in taken and not whose.startswith(f"{alias} (")
    }:
        aliases.add(engine.db, respelled, id)

    today, brings_history = day_at(engine.clock(), "UTC"), False
    news_from = str(to_date(today - _NEWS_DAYS))

    def batches() -> Iterator[Batch]:
        for part in parts(reading, engine.db):
            on_batch(part.events)
            yield Batch(part.events, by=by, import_id=id)

    for batch, applied in apply_each(engine, batches()):
        outcomes.update(applied.outcomes)
        brings_history = brings_history or any(
            event.time < news_from and outcome in _CHANGES
            for event, outcome in zip(batch.events, applied.outcomes, strict=True)
        )
        if not _TROUBLES.isdisjoint(applied.outcomes):
            note_troubles(reading, zip(batch.events, applied.outcomes, strict=True))
        waiting += applied.waiting
        if Outcome.ERASED in applied.outcomes:
            for event, outcome in zip(batch.events, applied.outcomes, strict=True):
                if outcome is Outcome.ERASED:
                    barred[event.participant_id].append(event)
    refusals.reject(engine.db, reading.rejections, engine.clock(), id)
    refusals.trim(engine.db)
    erased, named = erasure.keys(engine.db), {each.participant_id for each in reading.rejections}
    cleared = {*barred, *(each for each in named if each and erasure.key_of(each) in erased)}
    for whose in cleared:
        erasure.clear(engine.db, whose, [Row(0, barred[whose], import_id=id)])
    if cleared:  # what was written of them and then deleted is still in the file's free pages
        engine.db.compact()

    # Now that all of it is in, one absence can be told from a feed that has stopped.
    survey.refresh(engine.people, engine.clock())
    for first in range(0, len(waiting), size := engine.room):
        engine.apply(Batch(ids=waiting[first : first + size], by=by, import_id=id, surveyed=True))
    if brings_history:
        jobs.ask(engine.db, "check", engine.clock())
    return outcomes


def restore(engine: Engine, saved: Iterable[Part], name: str) -> Iterator[int]:
    """Yields how many people each step brought."""
    yield from export.restore(engine.db, saved, name)
    sweep.list_restored(engine)
    if erasure.keys(engine.db):
        engine.db.compact()


def restore_file(engine: Engine, path: Path) -> Iterator[int]:
    return restore(engine, snapshot.parts(path), snapshot.name_of(path))


def retry_set_aside(engine: Engine) -> int:
    """Appends the events that no longer fail, and returns their number."""
    parser, applied = parser_for(engine.people.situation().config.rules, engine.clock()), 0
    for item in refusals.set_aside(engine.db):
        try:
            parsed = read_message(item.event or b"", parser)
        except Exception:
            continue
        outcomes = engine.apply(Batch(parsed.events, by="repair")).outcomes
        if item.event and Outcome.FAILED not in outcomes:
            refusals.reject(engine.db, parsed.rejections, engine.clock())
            refusals.forget(engine.db, item)
            applied += len(outcomes)
    return applied


def note_troubles(reading: Reading, outcomes: Iterable[tuple[Event, Outcome]]) -> None:
    conflict, refused = Outcome.CONFLICT, (Outcome.OVERFLOW, Outcome.FAILED)
    for event, outcome in outcomes:
        if outcome is conflict:
            reading.conflicts.append(f"{event.participant_id}, event {event_id(event)}")
        elif outcome in refused:
            place = f"participant {event.participant_id} at {event.time}"
            reading.reject(Rejection(place, 0, REFUSALS[outcome], event.participant_id))
