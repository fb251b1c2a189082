"""A whole store as JSON lines, which any store and any later version can read back."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import msgspec
from msgspec import Struct

from streams.engine import BATCH, Engine
from streams.errors import Unreadable
from streams.events.schema import Event, Rejection
from streams.events.sheets import as_sheet
from streams.format import FORMAT, check_format
from streams.monitor.participant import Alert, Participant
from streams.store import rejections
from streams.store.contract import Store
from streams.store.people import everyone

FILE = "snapshot.jsonl"


class Header(Struct):
    format: int
    rejections: list[Rejection] = []


class Person(Struct):
    id: str
    events: list[Event]
    alerts: list[Alert]


def portable_events(participant: Participant) -> list[Event]:
    """Their events, such that loading them in any order corrects nothing further."""
    events = participant.history.events()
    rows = iter(as_sheet([event for event in events if event.sheet is not None]))
    return [event if event.sheet is None else next(rows) for event in events]


def lines(store: Store) -> Iterator[bytes]:
    yield msgspec.json.encode(Header(FORMAT, rejections.latest(store))) + b"\n"
    count = 0
    for count, each in enumerate(everyone(store), start=1):  # noqa: B007
        yield msgspec.json.encode(Person(each.id, portable_events(each), each.alerts)) + b"\n"
    yield b'{"participants":%d}\n' % count


def check(path: Path) -> int:
    """Reads it through, so that a damaged snapshot is refused before any of it is applied."""
    return sum(isinstance(item, Person) for item in _read(path))


def restore(engine: Engine, path: Path) -> Iterator[int]:
    """Merges it into the store, yielding each batch's size. Its alerts are not sent again."""
    items = _read(path)
    header = next(items)
    assert isinstance(header, Header)
    engine.store.put(*rejections.as_records(header.rejections, engine.clock()))
    while batch := list(islice(items, BATCH // 8)):
        _merge(engine, (person for person in batch if isinstance(person, Person)))
        yield len(batch)


def _merge(engine: Engine, people: Iterable[Person]) -> None:
    saved = {person.id: person for person in people}

    def merge(participant: Participant) -> None:
        person = saved[participant.id]
        for event in person.events:
            participant.history.add(event)
        known = {alert.id for alert in participant.alerts}
        # What the store has open is newer knowledge than what the snapshot has open.
        taken = {alert.kind for alert in participant.open_alerts}
        participant.alerts[:0] = [
            msgspec.structs.replace(alert)
            for alert in person.alerts
            if alert.id not in known and (alert.resolved_on or alert.kind not in taken)
        ]

    engine.update(saved, merge)


def _read(path: Path) -> Iterator[Header | Person]:
    try:
        with path.open("rb") as file:
            header = msgspec.json.decode(file.readline(), type=Header)
            check_format(header.format)
            yield header
            for count, line in enumerate(file):
                if line.strip() == b'{"participants":%d}' % count:
                    return
                yield msgspec.json.decode(line, type=Person)
    except OSError as error:
        raise Unreadable(f"{path}: {error.strerror}.") from None
    except msgspec.DecodeError as error:
        raise Unreadable(f"{path}: the snapshot is damaged: {error}") from None
    raise Unreadable(f"{path}: the snapshot is cut short.")
