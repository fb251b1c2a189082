"""Files of JSON: lines of any size, one document, or Fitbit's export."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import msgspec
from msgspec import Struct

from streams.errors import Unreadable
from streams.events import messages
from streams.events.messages import MAX_MESSAGE_BYTES, named_in
from streams.events.parse import BAD_JSON, Parser
from streams.events.pending import Deletion, Undated
from streams.events.schema import BaseEvent, Event, Rejection
from streams.files.cohorts import Cohorts
from streams.files.grids import Grid, Opener, lines_of, text_of
from streams.files.options import Found, ReadOptions
from streams.files.tables import read_tables

_FIRST_LINES = 20
_FITBIT = ["logId", "date", "time", "weight"]


class _Link(Struct):
    relation: str = ""


class _Bundle(Struct):
    link: list[_Link] = []


def read(
    opener: Opener, name: str, encoding: str, options: ReadOptions, parser: Parser, cohorts: Cohorts
) -> Iterator[Found | Event | Undated | Deletion | Rejection]:
    # Bytes that are not text pass through, so that they cost only their own line.
    with text_of(opener, encoding, "surrogateescape") as text:
        lines = (
            each.encode(errors="surrogateescape") for each in lines_of(text, MAX_MESSAGE_BYTES)
        )
        first = list(islice(lines, _FIRST_LINES))
        every, filled = chain(first, lines), [line for line in first if line.strip()]
        start = b"".join(first)[:10_000]
        is_one_line = len(filled) == 1 and filled[0] is first[0] and len(first) < _FIRST_LINES
        if is_one_line and messages.is_json(first[0]):
            whole = first[0]
        elif filled and messages.spans_lines(filled) and not _cut_lines(name, filled):
            whole = _document(every)
        else:
            whole = None
        if whole and b'"logId"' in start and b'"participant_id"' not in start:
            yield from read_tables([_as_grid(whole, name)], options, parser, cohorts)
            return
        items = messages.document(whole, parser) if whole else messages.lines(every, parser)
        found = Found(name, "FHIR R4" if b'"resourceType"' in start else "JSON events")
        if whole and _has_next_page(whole):
            found.notes.append(
                "it links to a next page. Pages are missing unless you load them all."
            )
        yield found
        last = 0
        for row, item in items:
            found.rows += row != last
            last = row
            if item is None:
                found.skipped += 1
            elif isinstance(item, messages.Bad):
                yield Rejection(name, row, item.reason, next(iter(named_in(item.text)), None))
            elif options.timezone and isinstance(item, BaseEvent) and not item.timezone:
                yield msgspec.structs.replace(item, timezone=options.timezone)
            else:
                yield item


def _has_next_page(document: bytes) -> bool:
    try:
        links = msgspec.json.decode(document, type=_Bundle).link
    except BAD_JSON:
        return False
    return any(link.relation == "next" for link in links)


def _cut_lines(name: str, first_lines: list[bytes]) -> bool:
    """A file that is named as lines stays lines, even if its first ones are all damaged."""
    opening = first_lines[0].strip()
    return name.lower().endswith((".jsonl", ".ndjson")) and opening not in (b"{", b"[")


def _document(lines: Iterable[bytes]) -> bytes:
    whole = bytearray()
    for line in lines:
        whole += line
        if len(whole) > MAX_MESSAGE_BYTES:
            raise Unreadable(
                f"one JSON document may have {MAX_MESSAGE_BYTES:,} bytes. JSON lines have no limit."
            )
    try:
        msgspec.json.decode(whole, type=msgspec.Raw)
    except BAD_JSON as error:
        raise Unreadable(f"it is not valid JSON: {error}") from None
    return bytes(whole)


def _as_grid(document: bytes, name: str) -> Grid:
    """An array of objects is a table."""
    try:
        records = msgspec.json.decode(document, type=list[dict[str, Any]])
    except BAD_JSON as error:
        raise Unreadable(f"it is not Fitbit's array of weights: {error}") from None
    rows = [_FITBIT, *([str(each.get(name, "")) for name in _FITBIT] for each in records)]
    return Grid(name, lambda: enumerate(map(list, rows)))
