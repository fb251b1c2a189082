"""Apple Health's export.xml, which often runs to gigabytes, read as a stream."""

from collections.abc import Iterator
from xml.parsers import expat

from streams.errors import Unreadable
from streams.events.parse import BadEvent, Parser
from streams.events.schema import Event, Rejection
from streams.events.words import UNITS
from streams.files.cells import read_weight
from streams.files.dates import read_time
from streams.files.grids import Opener
from streams.files.options import Found, ReadOptions

MAX_DEPTH = 100
MAX_TAG_BYTES = 10_000_000
_BODY_MASS = "HKQuantityTypeIdentifierBodyMass"
_CHUNK = 1 << 20
# XML forbids them, but iOS copies them from other apps' notes.
_CONTROLS = bytes({*range(32)} - {*b"\t\n\r"})


def read(
    opener: Opener, name: str, options: ReadOptions, parser: Parser
) -> Iterator[Found | Event | Rejection]:
    found = Found(name, "Apple Health export")
    yield found
    for line, record in _body_masses(opener, found):
        who = options.owner()
        try:
            if (unit := record.get("unit", "")) not in UNITS:
                raise BadEvent(f"unit {unit[:40]!r} is not kg, lb, st or g")
            weight, unit = read_weight(record.get("value", ""), UNITS[unit])
            time = read_time(record.get("startDate", ""), None)
            fields = {"weight": weight, "unit": unit, "timezone": options.timezone}
            yield parser.exact({"type": "weigh_in", "participant_id": who, "time": time} | fields)
        except BadEvent as error:
            yield Rejection(name, line, str(error), who)


def _body_masses(opener: Opener, found: Found) -> Iterator[tuple[int, dict[str, str]]]:
    xml = expat.ParserCreate("utf-8")
    records: list[tuple[int, dict[str, str]]] = []
    depth = fed = 0

    def begin(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > MAX_DEPTH:
            raise Unreadable(f"its elements are nested more than {MAX_DEPTH} deep.")
        if tag == "Record":
            found.rows += 1
            if attributes.get("type") == _BODY_MASS:
                records.append((xml.CurrentLineNumber, attributes))
            else:
                found.skipped += 1

    def end(_: str) -> None:
        nonlocal depth
        depth -= 1

    xml.StartElementHandler, xml.EndElementHandler = begin, end
    with opener() as file:
        # The DTD is passed over: some versions of iOS write an invalid one, and without it no
        # entity can be declared, let alone expanded.
        prolog, root, rest = file.read(_CHUNK).partition(b"<HealthData")
        if not root:
            raise Unreadable("it is XML or HTML, but not Apple Health's export.xml in UTF-8.")
        chunk = b"\n" * prolog.count(b"\n") + root + rest
        try:
            while chunk:
                chunk = chunk.translate(None, _CONTROLS)
                xml.Parse(chunk, False)
                fed += len(chunk)
                if fed - xml.CurrentByteIndex > MAX_TAG_BYTES:
                    raise Unreadable(f"one tag is longer than {MAX_TAG_BYTES:,} bytes.")
                yield from records
                records.clear()
                chunk = file.read(_CHUNK)
            xml.Parse(b"", True)
        except expat.ExpatError as error:
            raise Unreadable(f"it is damaged or cut short: {error}.") from None
    yield from records
