"""JSON in any shape that senders use: events, arrays, lines, FHIR and CloudEvents."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import msgspec

from streams.events import fhir
from streams.events.fhir_shapes import tidy
from streams.events.parse import BAD_JSON, BadEvent, Parser
from streams.events.pending import RESOURCES, Deletion, Departure, Owners, Patient, Undated
from streams.events.schema import Event, Rejection

MAX_MESSAGE_BYTES = 64_000_000
MAX_ENVELOPES = 8  # arrays, bundles and CloudEvents inside each other
_EXCERPT_BYTES = 10_000
_NAMED = re.compile(rb'"participant_id"\s*:\s*("(?:[^"\\]|\\.)*"|\d+)|"Patient/([^"/]+)')
_whole = msgspec.json.Decoder(msgspec.Raw)


@dataclass(frozen=True, slots=True)
class Bad:
    reason: str
    text: bytes


# None stands for something well-formed that is none of our business, such as a blood pressure.
Item = Event | Undated | Deletion | Bad | None


@dataclass(slots=True)
class Parsed:
    """A row is a line's number, or a place in the array or Bundle, counted from 1."""

    events: list[Event] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)  # one for each event
    rejections: list[Rejection] = field(default_factory=list)
    texts: list[bytes] = field(default_factory=list)  # how each rejected row begins
    skipped: int = 0


def read_message(body: bytes, parser: Parser, place: str = "message") -> Parsed:
    """A Kafka message or an HTTP body. Never raises: what is not an event is a rejection."""
    if event := parser.native(body):
        return Parsed([event], [1], [], [])
    parsed, undated, deletions = Parsed(), [], []
    for row, item in items(body.removeprefix(b"\xef\xbb\xbf"), parser):
        if item is None:
            parsed.skipped += 1
        elif isinstance(item, Bad):
            parsed.rejections.append(Rejection(place, row, item.reason))
            parsed.texts.append(item.text)
        elif isinstance(item, Patient | Departure):
            undated.append((row, item))
        elif isinstance(item, Deletion):
            deletions.append((row, item.target_id))
        else:
            parsed.events.append(item)
            parsed.rows.append(row)
    if b'"resourceType"' in body:
        _retract(parsed, deletions, parser, place)
    if undated:
        theirs = defaultdict(list)
        for event in parsed.events:
            theirs[event.participant_id].append(event)
        for row, each in undated:
            parsed.events.append(each.dated(theirs[each.event.participant_id]))
            parsed.rows.append(row)
    return parsed


def _retract(parsed: Parsed, deletions: list[tuple[int, str]], parser: Parser, place: str) -> None:
    owners = Owners()
    rows = dict(zip((e.event_id for e in parsed.events), parsed.rows, strict=True))
    for event in parsed.events:
        owners.add(event)
    for row, name in deletions:
        owners.deleted.add(name)
        if not owners.knows(name):
            reason = f"DELETE {name} names no patient; send the resource as entered-in-error"
            parsed.rejections.append(Rejection(place, row, reason))
            parsed.texts.append(name.encode())
    for retraction in owners.retractions(parser.iso_today):
        parsed.events.append(retraction)
        parsed.rows.append(rows[retraction.target_id])


def named_in(text: bytes) -> list[str]:
    """The participants whom a message names, though it may be no event, nor even whole JSON."""
    ids = []
    for given, patient in _NAMED.findall(text):
        with suppress(msgspec.DecodeError, UnicodeError):
            ids.append(str(msgspec.json.decode(given) if given else patient.decode()).strip())
    return ids


def items(body: bytes, parser: Parser) -> Iterable[tuple[int, Item]]:
    if len(body) > MAX_MESSAGE_BYTES:
        return [(1, _bad(f"a message may have at most {MAX_MESSAGE_BYTES:,} bytes", body))]
    if not body.strip():
        return [(1, _bad("the message is empty", body))]
    if is_json(body) or spans_lines(body.lstrip()[:_EXCERPT_BYTES].splitlines()):
        return document(body, parser)
    return lines(body.splitlines(), parser)


def is_json(text: bytes) -> bool:
    try:
        _whole.decode(text)
    except BAD_JSON:
        return False
    return True


def spans_lines(first_lines: list[bytes]) -> bool:
    """Tells one indented document from JSON lines, even if the first of those is damaged."""
    first = first_lines[0].strip()
    if first.startswith(b"["):
        return not is_json(first)
    return first == b"{" or not any(
        line.lstrip().startswith((b"{", b"[")) and is_json(line) for line in first_lines
    )


def lines(texts: Iterable[bytes], parser: Parser) -> Iterator[tuple[int, Item]]:
    for row, line in enumerate(texts, start=1):
        if event := parser.native(line):
            yield row, event
        elif line.strip():
            for _, item in document(line, parser):
                yield row, item


def document(text: bytes, parser: Parser) -> Iterator[tuple[int, Item]]:
    try:
        value = msgspec.json.decode(text)
    except BAD_JSON as error:
        yield 1, _bad(f"not valid JSON: {error}", text)
    else:
        yield from _unwrap(value, {}, parser, MAX_ENVELOPES, text)


def _unwrap(
    value: Any, aliases: fhir.Aliases, parser: Parser, depth: int, text: bytes | None = None
) -> Iterator[tuple[int, Item]]:
    try:
        if not depth:
            raise BadEvent(f"more than {MAX_ENVELOPES} arrays and envelopes are nested")
        if isinstance(value, dict) and "resourceType" in value and "specversion" not in value:
            value = tidy(value)
            if value["resourceType"] == "Bundle":
                value, aliases = _open_bundle(value)
        if isinstance(value, Deletion):
            yield 1, value
        elif isinstance(value, list):
            for row, member in enumerate(value, start=1):
                for _, item in _unwrap(member, aliases, parser, depth - 1):
                    yield row, item
        elif isinstance(value, dict) and "specversion" in value:
            yield from _unwrap(_open_cloud_event(value), aliases, parser, depth - 1, text)
        elif isinstance(value, dict) and "resourceType" in value:
            found: list[Item] = [*fhir.read_resource(value, aliases, parser)]
            yield from ((1, each) for each in found or [None])
        else:
            yield 1, parser.json(text if text and depth == MAX_ENVELOPES else _encoded(value))
    except BadEvent as error:
        yield 1, _bad(str(error), text or _encoded(value))


def _open_bundle(bundle: dict[str, Any]) -> tuple[list[Any], fhir.Aliases]:
    entries = bundle.get("entry", [])
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise BadEvent("Bundle: entry is not a list of objects")
    resources = []
    aliases: dict[str, str | None] = {}
    for entry in entries:
        resource, url = entry.get("resource", {"resourceType": None}), entry.get("fullUrl")
        if isinstance(resource, dict) and isinstance(url, str):
            aliases[url] = None
            if resource.get("resourceType") == "Patient":
                # In a transaction, a new resource has no id yet.
                aliases[url] = str(resource.setdefault("id", url.removeprefix("urn:uuid:")))
        resources.append(_deletion(entry) or resource)
    return resources, aliases


def _deletion(entry: dict[str, Any]) -> Deletion | None:
    request = entry.get("request")
    if not (isinstance(request, dict) and request.get("method") == "delete"):
        return None
    name = "/".join(str(request.get("url"))[:500].partition("/_history")[0].split("/")[-2:])
    return Deletion(name[:200]) if name.startswith(RESOURCES) else None


def _open_cloud_event(envelope: dict[str, Any]) -> Any:
    if "data" in envelope and not isinstance(envelope["data"], str):
        return envelope["data"]
    try:
        return msgspec.json.decode(
            envelope.get("data") or base64.b64decode(envelope["data_base64"])
        )
    except (KeyError, TypeError, ValueError, msgspec.MsgspecError, RecursionError):
        raise BadEvent("the CloudEvent has no JSON in data or data_base64") from None


def _encoded(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value)
    except RecursionError:
        return b"..."


def _bad(reason: str, text: bytes) -> Bad:
    return Bad(reason, text[:_EXCERPT_BYTES])
