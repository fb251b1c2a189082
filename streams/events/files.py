"""The one way from a file to events."""

import csv
from collections.abc import Iterator
from pathlib import Path

import charset_normalizer
import msgspec

from streams.errors import Unreadable
from streams.events.fhir import Patient
from streams.events.messages import read_message
from streams.events.options import Found, ReadOptions
from streams.events.parse import Parser
from streams.events.schema import Event, Rejection
from streams.events.tables import read_table

# Left to choose among all encodings, the detector mistakes short Excel files for Baltic ones.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_file(path: Path, options: ReadOptions, parser: Parser) -> list[Event | Rejection]:
    """Raises Unreadable, naming the file and the cause, rather than guess."""
    try:
        text = _text(path.read_bytes(), options.encoding)
        if path.suffix.lower() in (".jsonl", ".ndjson") or text.lstrip().startswith("{"):
            parsed = read_message(text.encode(), parser, str(path))
            items: list[Event | Rejection] = [*parsed.events, *parsed.rejections]
            return [_with_zone(item, options.timezone) for item in items]
        return read_table(text, str(path), options, parser)
    except OSError as error:
        raise Unreadable(f"{path}: {error.strerror}.") from None
    except (Unreadable, csv.Error, LookupError, UnicodeError) as error:
        raise Unreadable(f"{path}: {error}") from None


def _text(data: bytes, encoding: str | None) -> str:
    if encoding:
        return data.decode(encoding).removeprefix("\ufeff")
    found = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1).best()
    if found is None:
        raise Unreadable("it is not text in UTF-8, UTF-16 or Windows-1252. Give --encoding.")
    return str(found)


def _with_zone(item: Event | Rejection, zone: str | None) -> Event | Rejection:
    if zone is None or isinstance(item, Rejection) or item.timezone:
        return item
    return msgspec.structs.replace(item, timezone=zone)


def scan(
    path: Path, name: str, options: ReadOptions, parser: Parser
) -> Iterator[Found | Event | Patient | Rejection]:
    items = read_file(path, options, parser)
    yield Found(name, "events", rows=len(items))
    yield from items
