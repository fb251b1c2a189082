"""From grids of cells to events. The header says which kind of table each is."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import combinations, islice
from typing import NamedTuple

from streams.errors import Unreadable
from streams.events.parse import Parser
from streams.events.words import ANSWERS
from streams.files import dprp, entry_rows, participant_rows, people, register
from streams.files.cohorts import Cohorts
from streams.files.dates import OrderSurvey, date_within
from streams.files.grids import DELIMITERS, HEAD_ROWS, Grid, Opener, Row, delimited
from streams.files.head import find_header, not_a_table
from streams.files.header import Header
from streams.files.layouts import CHANGES_MEANING, DPRP, PLAIN
from streams.files.options import Found, ReadOptions, Unclear
from streams.files.rows import COUNT, Item, Table, distinct
from streams.files.titles import is_other_measure

_STATE = re.compile("stat(e|us)|flag|action", re.IGNORECASE)
_REMARK = re.compile(r"reason|note|comment|policy|\bby\b", re.IGNORECASE)


class Reader(NamedTuple):
    name: str
    survey: Callable[[Table, OrderSurvey], None]
    read: Callable[[Table], Iterator[Item]]
    points: people.Points = lambda _: ()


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
            with _asking_about(table):
                header.check(options)
                _reader(header).survey(table, dates)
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
        found, reader = table.found, _reader(table.header)
        with _asking_about(table):
            people.settle(table, reader.points)
        found.layout, found.date_order, found.columns = reader.name, table.order, table.columns()
        found.by_name, found.doubtful = table.header.by_name, _doubtful(table)
        yield found
        yield from reader.read(table)
    for grid, head in strangers:
        yield Found(grid.name, "not read", notes=[f"not read: {not_a_table(head)}"])
    for grid in others:
        yield Found(grid.name, "not read", notes=["not read: by its name, it holds no weights."])


@contextmanager
def _asking_about(table: Table) -> Iterator[None]:
    try:
        yield
    except Unclear as error:
        sheet = f"in sheet {table.grid.sheet}, " if table.grid.sheet else ""
        raise error.within(sheet, table.header.cells) from None


def _doubtful(table: Table) -> list[str]:
    """Columns without a use, whose heading or cells speak of deleting, cancelling or leaving."""
    header, found = table.header, dict[int, str]()
    unused = {
        at: heading
        for at, heading in (header.others | table.unread).items()
        if at not in (*header.described, *header.contacts, *header.signal.values())
        and not _REMARK.search(heading)
    }
    headed = {at for at in unused if CHANGES_MEANING.search(unused[at].replace("_", " "))}
    # A roster's status is read already.
    states = {at for at in unused if _STATE.search(unused[at]) and header.kind != "participants"}
    for rows in table.chunks() if headed or states else ():
        for at in headed | states:
            for cell in (cells[at] for cells in distinct(rows, at) if cells[at] != unused[at]):
                if CHANGES_MEANING.search(cell) or (at in headed and _is_a_yes(cell)):
                    found[at] = unused[at]
                elif COUNT.fullmatch(cell) and cell not in ANSWERS:
                    headed, states = headed - {at}, states - {at}  # it counts or measures
    return [heading for at, heading in found.items() if at in headed | states]


def _is_a_yes(cell: str) -> bool:
    return bool(ANSWERS.get(cell.lower(), cell.lower() == "x") or date_within(cell))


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
        return Reader("group leader's sheet", register.survey, register.read, register.points)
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
    return Reader(name, entry_rows.survey, entry_rows.read, entry_rows.points)
