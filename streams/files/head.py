"""Finds the header among a table's first rows, with what the rows around it add."""

import re
from collections.abc import Sequence
from itertools import accumulate

from streams.errors import Unreadable
from streams.events.words import UNITS, squeeze
from streams.files.dates import date_within
from streams.files.grids import Row
from streams.files.header import Header, WeightColumn
from streams.files.headings import read_header, weight_column
from streams.files.options import ReadOptions, Unclear
from streams.files.titles import stated_unit

MAX_HEAD = 200_000  # characters down to the header, which bounds the search for it
_BARE_WEIGHT = re.compile(r"\d{2,3}([.,]\d+)?( ?[a-z]{2,3})?")


def find_header(head: Sequence[Row], options: ReadOptions) -> Header | None:
    headers = [read_header(number, cells, options) for number, cells in _short(head)]
    usable = [header for header in headers if header.kind]
    # A title such as "Member, 5 Jan 2026" looks like a register of one meeting.
    header = min(
        usable,
        key=lambda h: (h.is_list, h.kind == "register" and len(h.meetings) < 2),
        default=None,
    )
    if header is None:
        first = head[0][1] if head else []
        if len(first) == 2 and date_within(first[0]) and _BARE_WEIGHT.fullmatch(first[1]):
            return read_header(0, ["date", "weight"], options)
        return None
    above = [cells for number, cells in head if number < header.number]
    below = next((row for row in head if row[0] > header.number), (0, []))
    titles = [cell for cells in above for cell in cells]
    if header.kind == "register":
        titles += [cell for cell in header.others.values() if "weigh" in cell.lower()]
        _take_labels_row(header, below)
        _take_names(header, [*above[-1:], below[1]], options)
    else:
        _take_units_row(header, below)
    if len(stated := {*map(stated_unit, titles)} - {None}) == 1:
        header.stated_unit = stated.pop()
    return header


def not_a_table(head: Sequence[Row]) -> Unreadable:
    widest = max((cells for _, cells in head), key=lambda cells: sum(map(bool, cells)))
    if any(map(date_within, head[0][1])) and any(map(_BARE_WEIGHT.fullmatch, head[0][1])):
        return Unreadable("it has no header. Add one, such as participant_id,date,weight_kg.")
    if any(re.fullmatch(r"\d\d?[ ./-](\d\d?|[A-Za-z]{3,9})", cell) for cell in widest[1:]):
        return Unreadable("the dates that head its columns have no year.")
    if sum(bool(date_within(cell)) for cell in head[0][1]) > 1:
        return Unclear(
            "dates head its columns, but none is headed Member or Name. Say which is the "
            "participant_id under [columns] in weighpoint.toml.",
            "columns",
            head[0][1],
        )
    return Unclear(
        f"its columns are {', '.join(widest)[:200]}. A table needs date with weight or status, or "
        "enrolled_on, or a column for each date. Name others under [columns] in weighpoint.toml.",
        "columns",
        widest,
    )


def _short(head: Sequence[Row]) -> list[Row]:
    sizes = accumulate(sum(map(len, cells)) + len(cells) for _, cells in head)
    return [row for row, size in zip(head, sizes, strict=True) if size <= MAX_HEAD]


def _take_units_row(header: Header, row: Row) -> None:
    """Some tables put the units on a row of their own, under the header."""
    number, cells = row
    units = {at: UNITS.get(squeeze(cell)) for at, cell in enumerate(cells)}
    if any(units.get(column.at) for column in header.weights) and not any(map(date_within, cells)):
        header.weights = [c._replace(unit=c.unit or units.get(c.at)) for c in header.weights]
        header.weights += [
            WeightColumn(column.at + 1, "lb")
            for column in header.weights
            if column.unit == "st" and _pounds_beside(column.at, header.cells, cells)
        ]
        header.number = number


def _take_labels_row(header: Header, row: Row) -> None:
    """A date may span several columns, which the next row labels: Weight and Paid, or st and lb."""
    number, cells = row
    meetings = {}
    for first, day in header.meetings.items():
        end = next(
            (at for at in range(first + 1, len(cells)) if any(header.cells[at : at + 1])), None
        )
        for at, label in enumerate(cells[first:end], first):
            if column := weight_column(at, label):
                meetings[at] = day
                if unit := column.unit:
                    header.units[at] = unit
                if unit == "st" and _pounds_beside(at, header.cells, cells):
                    header.pounds.add(at)
                break
    if meetings:
        header.meetings, header.number, header.labelled = meetings, number, True
        header.cells = header.cells + [""] * (len(cells) - len(header.cells))


def _pounds_beside(at: int, headings: list[str], labels: list[str]) -> bool:
    beside = slice(at + 1, at + 2)
    return not any(headings[beside]) and UNITS.get(squeeze("".join(labels[beside]))) == "lb"


def _take_names(header: Header, neighbours: list[list[str]], options: ReadOptions) -> None:
    """Dates may have a row to themselves, with Name and Group in the one above or below."""
    if header.cells[header.at["participant_id"]] and "date" not in header.at:
        return
    for cells in neighbours:
        other = read_header(0, cells[: min(header.meetings)], options)
        if "participant_id" in other.at:
            header.at, header.surname, header.contacts = other.at, other.surname, other.contacts
            header.cells = other.cells + header.cells[len(other.cells) :]
