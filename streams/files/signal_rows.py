"""Rows that are an activity, a measurement or a supply of a drug."""

from typing import Any

from streams.events.parse import BadEvent
from streams.events.schema import Event
from streams.files.cells import decimal_mark, is_blank, read_amount
from streams.files.rows import Table

_NUMBERS = {"value", "dose_mg", "days_supply"}


def survey_marks(table: Table, cells: list[str]) -> None:
    numbers = (cells[at] for name, at in table.header.signal.items() if name in _NUMBERS)
    table.decimal_marks.update(filter(None, map(decimal_mark, numbers)))


def signal_in(
    table: Table, cells: list[str], who: str, time: str, fields: dict[str, Any]
) -> Event | None:
    """None for a measurement that has no value."""
    said: dict[str, Any] = {
        name: cells[at] for name, at in table.header.signal.items() if not is_blank(cells[at])
    }
    for name in said.keys() & _NUMBERS:
        said[name] = read_amount(said[name], name, table.decimal_marks)
    if table.header.signal_type == "medication":
        said.setdefault("status", "dispensed")
    elif "kind" not in said:
        raise BadEvent(f"the {table.header.signal_type} is empty")
    elif table.header.signal_type == "measurement" and "value" not in said:
        return None
    common = {"participant_id": who, "time": time, "timezone": table.options.timezone, "sheet": ()}
    return table.parser.record({"type": table.header.signal_type} | common | fields | said)
