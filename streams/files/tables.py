"""From grids of cells to events. The header says which kind of table each is."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import combinations, islice
from typing import NamedTuple

from streams.errors import Unreadable
from streams.events.parse import Parser
from streams.files import dprp, entry_rows, participant_rows, register
from streams.files.cohorts import Cohorts
from streams.files.dates import OrderSurvey
from streams.files.grids import DELIMITERS, HEAD_ROWS, Grid, Opener, Row, delimited
from streams.files.head import find_header, not_a_table
from streams.files.header import Header
from streams.files.layouts import DPRP, PLAIN
from streams.files.options import NOT_USED, Found, ReadOptions, Unclear
from streams.files.rows import Item, Table
from streams.files.titles import is_other_measure

_CHANGES_MEANING = re.compile(r"delet|void|invalid|cancel|withdr|dropped|\bleft\b", re.IGNORECASE)


class Reader(NamedTuple):
    name: str
    survey: Callable[[Table, OrderSurvey], None]
    read: Callable[[Table], Iterator[Item]]


def text_grid(opener: Opener, name: str, encoding: str, options: ReadOptions) -> Grid:
    """Split by the delimiter that gives a header; failing that, the most regular rows."""

    def fitness(grid: Grid) -> tuple[int, int]:
        head: list[Row] = []
        with suppress(Unreadable):  # raised again in reading, if this delimiter is the one
            head.extend(islice(grid.rows(), HEAD_ROWS))
        header = find_header(head, options)
        widths = Counter(len(cells) for _, cells in head if len(cells) > 1)
        return len(header.at) if header else 0, max(widths.values(), default=0)

    return max(
        (Grid(name, partial(delimited, opener, encoding, d)) for d in DELIMITERS), key=fitness
    )


def read_tables(
    grids: Sequence[Grid], options: ReadOptions, parser: Parser, cohorts: Cohorts
) -> Iterator[Found | Item]:
    """Reads twice: first for what concerns whole columns, and then row by row."""
    tables, strangers, others = [], [], []
    dates = OrderSurvey()
    for grid in grids:
        head = grid.head()
        header = find_header(head, options)
        if header and header.kind == "register" and is_other_measure(grid.sheet):
            others.append(grid)
        elif header:
            found = Found(grid.name, "table", is_table=True)
            tables.append(table := Table(grid, header, options, parser, found, cohorts))
            try:
                header.check(options)
                _reader(header).survey(table, dates)
            except Unclear as error:
                sheet = f"in sheet {grid.sheet}, " if grid.sheet else ""
                raise error.within(sheet, header.cells) from None
        elif head:
            strangers.append((grid, head))
    if others and not tables:
        raise Unreadable(f"by its name, sheet {others[0].sheet} holds no weights. Else, rename it.")
    if strangers and not tables:
        raise not_a_table(strangers[0][1])
    if not tables:
        yield Found(grids[0].name if grids else "", "empty file", notes=["it has no cells."])
    _refuse_to_merge(tables)

    for table in tables:
        table.order = dates.decide(options.date_order, table.header.date_order)
        table.found.layout, table.found.date_order = _reader(table.header).name, table.order
        table.found.columns = table.columns()
        table.found.notes += [
            f"its column {heading} is not used. Does it change what a row means?"
            for heading, use in table.found.columns
            if use == NOT_USED and _CHANGES_MEANING.search(heading)
        ]
        yield table.found
        yield from _reader(table.header).read(table)
    for grid, head in strangers:
        yield Found(grid.name, "not read", notes=[f"not read: {not_a_table(head)}"])
    for grid in others:
        yield Found(grid.name, "not read", notes=["not read: by its name, it holds no weights."])


def _refuse_to_merge(tables: list[Table]) -> None:
    """One person may keep a sheet a month, or a copy. Other weights are another's."""
    for one, other in combinations([table for table in tables if table.header.weights], 2):
        differing = [
            day for day, cell in one.unowned.items() if other.unowned.get(day, cell) != cell
        ]
        if len(differing) * 2 > min(len(one.unowned), len(other.unowned)):
            raise Unreadable(
                f"sheets {one.grid.sheet} and {other.grid.sheet} have other weights on the same "
                "dates, so they may be two people's. Give each a participant_id column."
            )


def plain_rows(grid: Grid) -> list[dict[str, str]]:
    """Any table by its own headings, which are in the first row that is nearly as full as any."""
    filled = [(sum(map(bool, cells)), number, cells) for number, cells in grid.head()]
    most = max(filled, default=(0,))[0]
    for count, first, headings in filled:
        if count > most / 2 and count >= most - 1:
            if twice := [name for name, n in Counter(headings).items() if name and n > 1]:
                raise Unreadable(f"there are two columns named {twice[0]}.")
            rows = []
            for number, cells in grid.rows():
                if number > first and (type(cells) is not list or any(cells[len(headings) :])):
                    raise Unreadable(f"the cells of row {number} do not line up with the header.")
                if number > first:
                    cells += [""] * (len(headings) - len(cells))
                    rows.append({k: v for k, v in zip(headings, cells, strict=False) if k})
            return rows
    return []


def _reader(header: Header) -> Reader:
    if header.kind == "register":
        return Reader("group leader's sheet", register.survey, register.read)
    if header.kind == "participants":
        name = "table of participants" + " and weights" * bool(header.since)
        return Reader(name, participant_rows.survey, participant_rows.read)
    if header.layout is DPRP:
        return Reader(DPRP.name, dprp.survey, dprp.read)
    holds = " and ".join(
        ["weigh-ins"] * bool(header.weights) + ["appointments"] * header.has_attendance
    )
    holds = f"{header.signal_type} events" if header.signal else holds
    name = f"table of {holds}" if header.layout is PLAIN else header.layout.name
    return Reader(name, entry_rows.survey, entry_rows.read)
