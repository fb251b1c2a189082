"""Dates in a table's column, whose day and month order is decided for the column as a whole."""

import re
from collections.abc import Iterable

from streams.errors import Unreadable
from streams.events.options import DateOrder

_YEAR_LAST = re.compile(r"(\d{1,2})[./-](\d{1,2})[./-](\d{4}|\d{2})(?!\d)(.*)")


def date_order(cells: Iterable[str]) -> DateOrder:
    parts = [(int(m[1]), int(m[2]), m[0]) for m in map(_YEAR_LAST.match, cells) if m]
    day_first = next((cell for first, second, cell in parts if first > 12 >= second), None)
    month_first = next((cell for first, second, cell in parts if second > 12 >= first), None)
    advice = "Give --date-order dmy or --date-order mdy."
    if day_first and month_first:
        raise Unreadable(f"{day_first} has the day first and {month_first} the month. {advice}")
    unclear = next((cell for first, second, cell in parts if first != second), None)
    if unclear and not (day_first or month_first):
        raise Unreadable(f"{unclear} could have the day or the month first. {advice}")
    return "dmy" if day_first else "mdy"


def iso(cell: str, order: DateOrder) -> str:
    if not (match := _YEAR_LAST.match(cell)):
        return cell
    first, second, year, rest = match.groups()
    day, month = (first, second) if order == "dmy" else (second, first)
    return f"{year if len(year) == 4 else '20' + year}-{month:0>2}-{day:0>2}{rest}"
