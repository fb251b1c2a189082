"""Tables of weigh-ins, appointments or participants. The columns say which."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any

from streams.errors import Unreadable
from streams.events.dates import date_order, iso
from streams.events.options import ReadOptions
from streams.events.parse import BadEvent, Parser
from streams.events.schema import KG_PER, Event, Rejection
from streams.events.sheets import as_sheet

Row = dict[str, str]
_DATES = ("date", "enrolled_on", "starts_on", "ends_on")
_WEIGHTS = ("weight", *(f"weight_{unit}" for unit in KG_PER))
_COMMON = ("participant_id", "event_id", "source", "timezone")
_ENROLMENT = ("starts_on", "ends_on", "coach", "group")
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?")


def read_table(
    text: str, file: str, options: ReadOptions, parser: Parser
) -> list[Event | Rejection]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=_delimiter(text), strict=True)
    lines = [(reader.line_num, cells) for cells in reader if any(map(str.strip, cells))]
    if not lines:
        return []
    header = [re.sub(r"\W+", "_", cell.casefold()).strip("_") for cell in lines[0][1]]
    _check_header(header, options)

    rejections, rows = [], {}
    for number, cells in lines[1:]:
        if any(map(str.strip, cells[len(header) :])):
            rejections.append(Rejection(file, number, "the row has more cells than the header"))
        else:
            pairs = zip(header, map(str.strip, cells), strict=False)
            rows[number] = {name: cell for name, cell in pairs if name and cell}
    dates = (row[name] for row in rows.values() for name in _DATES if name in row)
    order = options.date_order or date_order(dates)

    events = []
    for number, row in rows.items():
        row.update({name: iso(row[name], order) for name in _DATES if name in row})
        try:
            events += [parser.record(record) for record in _records(row, options)]
        except BadEvent as error:
            rejections.append(Rejection(file, number, str(error)))
    return [*as_sheet(events), *sorted(rejections, key=lambda rejection: rejection.row)]


def _delimiter(text: str) -> str:
    return max(",;\t", key=text.lstrip().partition("\n")[0].count)


def _check_header(header: list[str], options: ReadOptions) -> None:
    if twice := next((name for name in header if name and header.count(name) > 1), None):
        raise Unreadable(f"there are two columns named {twice}.")
    entries = "date" in header and {*_WEIGHTS, "status"} & {*header}
    if not entries and "enrolled_on" not in header:
        raise Unreadable(
            f"its columns are {', '.join(header)[:200]}. A table needs date and weight_kg, "
            "weight_lb or status, or else enrolled_on."
        )
    if "participant_id" not in header and not options.participant:
        raise Unreadable("it has no participant_id column. For one person, give --participant.")
    if entries and "weight" in header and "unit" not in header and not options.unit:
        raise Unreadable("the weight column has no unit. Give --unit kg or --unit lb.")


def _records(row: Row, options: ReadOptions) -> Iterator[dict[str, Any]]:
    common = {"participant_id": options.participant, "timezone": options.timezone}
    common |= {name: row[name] for name in _COMMON if name in row}
    if not common["participant_id"]:
        raise BadEvent("participant_id is empty")
    if "enrolled_on" in row and "date" not in row:
        taken = {"enrolled_on", *_COMMON, *_ENROLMENT}
        profile = {name: _value(cell) for name, cell in row.items() if name not in taken}
        details = {name: row[name] for name in _ENROLMENT if name in row}
        yield (
            {"type": "enrolled", "time": row["enrolled_on"], "profile": profile} | common | details
        )
        return
    if "date" not in row:
        raise BadEvent("the date is empty")
    column = next((name for name in _WEIGHTS if name in row), None)
    if not column and "status" not in row:
        raise BadEvent("the row has no weight or status")
    if column:
        if not _NUMBER.fullmatch(row[column]):
            raise BadEvent(f"weight {row[column][:40]!r} is not a number")
        unit = column.partition("_")[2] or row.get("unit", options.unit)
        if not unit:
            raise BadEvent("the unit is empty")
        weight = float(row[column])
        yield {"type": "weigh_in", "time": row["date"], "weight": weight, "unit": unit} | common
    if "status" in row:
        yield {"type": "appointment", "time": row["date"], "status": row["status"]} | common


def _value(cell: str) -> str | int | float:
    if not _NUMBER.fullmatch(cell):
        return cell
    return float(cell) if "." in cell else int(cell)
