"""A whole store as JSON lines, which any store and any later version can read back."""

import hashlib
import math
import os
import tempfile
import time
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from streams.engine import BATCH, Engine
from streams.errors import Rewound, Unreadable
from streams.events.schema import Event
from streams.events.sheets import as_sheet
from streams.format import FORMAT, check_format
from streams.monitor.history import History
from streams.monitor.participant import Alert, Participant
from streams.store import erasure, progress
from streams.store.contract import Message, Receipt, Record, Store
from streams.store.lists import DAMAGED

FILE = "snapshot.jsonl"
LINEAGE = "store:"  # marks that name the stores whose content this one carries on
_LASTING_MARKS = (LINEAGE, progress.JOINED, progress.OFFSET)
_UNSAVED_TABLES = ("sessions", "invitations", "secrets")  # a copy must not let anyone sign in
T = TypeVar("T")


class _Versioned(Struct):
    format: int


class Header(_Versioned):
    taken_at: float
    marks: dict[str, float]


class Person(Struct, tag="participant"):
    id: str
    state: bytes  # as stored, under its own format version


class Saved(Struct, tag="record"):
    record: Record


class Unsent(Struct, tag="message"):
    message: Message


class _End(Struct, tag="end"):
    sha256: str  # of the lines before it, without their endings


Item = Person | Saved | Unsent
_decoder: msgspec.json.Decoder[Item | _End] = msgspec.json.Decoder(Item | _End)


def portable_events(participant: Participant) -> list[Event]:
    """Their events, such that loading them in any order corrects nothing further."""
    events = participant.history.events()
    rows = iter(as_sheet([event for event in events if event.sheet is not None]))
    return [event if event.sheet is None else next(rows) for event in events]


def write(store: Store, path: Path, now: float | None = None) -> None:
    """Others may go on writing. The file is private, and appears whole or not at all."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    handle, partial = tempfile.mkstemp(".partial", dir=path.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            digest = hashlib.sha256()
            for item in _items(store, time.time() if now is None else now):
                digest.update(line := msgspec.json.encode(item))
                file.write(line + b"\n")
            file.write(msgspec.json.encode(_End(digest.hexdigest())) + b"\n")
            file.flush()
            os.fsync(file.fileno())
        Path(partial).replace(path)
    finally:
        Path(partial).unlink(missing_ok=True)


def header(path: Path) -> Header:
    found = next(_read(path))
    assert isinstance(found, Header)
    return found


def check(path: Path) -> int:
    """Reads it through, so that a damaged snapshot is refused before any of it is applied."""
    return sum(1 for _ in people(path))


def people(path: Path) -> Iterator[Person]:
    return (item for item in _read(path) if isinstance(item, Person))


def restore(engine: Engine, path: Path, *, outdated: Collection[str] = ()) -> Iterator[int]:
    """Merges it into the store, yielding how many people each step brought.

    Its alerts are not sent again. Its unsent messages are queued, but for the `outdated` keys.
    """
    store, saved = engine.store, header(path)
    restored = f"restored:{saved.taken_at}"
    again = restored in store.marks()
    for _, run in groupby(_read(path), type):
        for page in _pages(run, BATCH // 4):
            if persons := [item for item in page if isinstance(item, Person)]:
                _merge(engine, persons)
                yield len(persons)
                continue
            records = [item.record for item in page if isinstance(item, Saved)]
            unsent = [item.message for item in page if isinstance(item, Unsent) and not again]
            messages = [message for message in unsent if message.key not in outdated]
            gone = _erased_among(store, [r.value for r in records] + [m.body for m in messages])
            store.write(
                [],
                Receipt(
                    messages=[m for m in messages if m.body not in gone],
                    records=[r for r in _missing(store, records) if r.value not in gone],
                ),
            )
            yield 0
    # Whether the store may follow the topic from these offsets is for a worker to say.
    marks = {name: v for name, v in saved.marks.items() if not name.startswith(progress.JOINED)}
    store.write([], Receipt({**marks, restored: 1}))


def absorb(participant: Participant, state: bytes) -> bool:
    """Adds an earlier state of theirs. False if it is unreadable, or was itself incomplete."""
    try:
        earlier = Participant.unpack(state)
    except Exception:
        return False
    if participant.history == History(participant.id, participant.history.zone):
        participant.history = earlier.history
    else:
        for event in portable_events(earlier):
            participant.history.add(event)
    adopt_alerts(participant, earlier.alerts)
    actions = {action.id: action for action in (*earlier.actions, *participant.actions)}
    participant.actions = sorted(actions.values(), key=lambda action: action.at)
    return DAMAGED not in earlier.listings


def adopt_alerts(participant: Participant, alerts: Sequence[Alert]) -> None:
    """Takes on alerts that were announced already, keeping at most one open of a kind."""
    known = {alert.id: alert for alert in participant.alerts}
    for alert in alerts:
        if alert.id in known:
            known[alert.id].resolved_on = known[alert.id].resolved_on or alert.resolved_on
    for alert in alerts:
        taken = any(alert.kind == other.kind for other in participant.open_alerts)
        if alert.id not in known and (alert.resolved_on or not taken):
            participant.alerts.append(msgspec.structs.replace(alert))
    participant.alerts.sort(key=lambda alert: alert.opened_on)


def _items(store: Store, now: float) -> Iterator[Header | Item]:
    # The order makes it safe without a lock. People hold at least what the offsets vouch for,
    # and each of their alerts has been sent or is among the messages.
    marks = {name: v for name, v in store.marks().items() if name.startswith(_LASTING_MARKS)}
    yield Header(FORMAT, now, marks)
    yield from map(Saved, store.scan(erasure.TABLE))
    for page in _pages(store.participant_ids(), 500):
        found = zip(page, store.load(page), strict=True)
        yield from (Person(id, stored.state) for id, stored in found if stored)
    for table in store.tables():
        if table not in (erasure.TABLE, *_UNSAVED_TABLES):
            yield from map(Saved, store.scan(table))
    for queue in store.queues():
        yield from map(Unsent, store.waiting(queue))
    after = store.marks()
    if any(after.get(name, -math.inf) < value for name, value in marks.items()):
        raise Rewound


def _merge(engine: Engine, persons: list[Person]) -> None:
    states = {person.id: person.state for person in persons}

    def merge(participant: Participant) -> None:
        is_new = participant.summary is None
        if not absorb(participant, states[participant.id]) and is_new:
            participant.listings[DAMAGED] = math.nan

    def attempt(ids: Sequence[str]) -> None:
        engine.update(ids, merge)

    for id, _ in engine.quarantine.search(list(states), attempt):
        states[id] = b""  # it can be read but not assessed, which is as bad
        attempt([id])


def _missing(store: Store, records: list[Record]) -> Iterator[Record]:
    """What the store has, such as a changed password, is newer than what the snapshot has."""
    for table, run in groupby(records, lambda record: record.table):
        own = list(run)
        found = store.get_many(table, [record.key for record in own])
        yield from (record for record, value in zip(own, found, strict=True) if value is None)


def _erased_among(store: Store, values: list[bytes]) -> set[bytes]:
    named = {value: erasure.named_in(value) for value in values}
    erased = erasure.erased(store, list(set().union(*named.values())))
    return {value for value, ids in named.items() if ids & erased}


def _pages(items: Iterator[T], size: int) -> Iterator[list[T]]:
    while page := list(islice(items, size)):
        yield page


def _read(path: Path) -> Iterator[Header | Item]:
    try:
        with path.open("rb") as file:
            lines = filter(None, (line.strip().removeprefix(b"\xef\xbb\xbf") for line in file))
            first = next(lines, b"")
            check_format(msgspec.json.decode(first, type=_Versioned).format)
            yield msgspec.json.decode(first, type=Header)
            digest = hashlib.sha256(first)
            for line in lines:
                if isinstance(item := _decoder.decode(line), _End):
                    if item.sha256 != digest.hexdigest():
                        raise Unreadable(f"{path}: the snapshot is damaged: its checksum differs.")
                    return
                digest.update(line)
                yield item
    except OSError as error:
        raise Unreadable(f"{path}: {error.strerror}.") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise Unreadable(f"{path}: the snapshot is damaged: {error}") from None
    raise Unreadable(f"{path}: the snapshot is cut short.")
