"""The group leader's sheet: a row for each person, and a column for each meeting."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple
from unicodedata import normalize

from streams.events.cells import is_blank, names_unit, read_weight
from streams.events.dates import OrderSurvey, read_time
from streams.events.entry_rows import NO_UNIT
from streams.events.header import read_header
from streams.events.options import Unclear
from streams.events.parse import BadEvent
from streams.events.rows import TERM, Item, Table
from streams.events.schema import CLINIC, Attendance, Enrolled
from streams.events.times import to_date
from streams.events.words import ANSWERS, ATTENDANCE, UNITS, squeeze

_MARKS: dict[str, Attendance] = {
    **ATTENDANCE,
    **dict.fromkeys(("p", "nw", "notweighed", "noweigh"), "attended"),
    # Made up on a day that the sheet does not give: neither a miss nor activity on this one.
    **dict.fromkeys(("e", "exc", "h", "hol", "mu", "madeup", "makeup"), "cancelled"),
}


class Member(NamedTuple):
    number: int
    cells: list[str]
    meetings: dict[int, str]
    group: tuple[int, str]  # the row of their block's header, and their group within it


def survey(table: Table, dates: OrderSurvey) -> None:
    dated = [table.header.at[role] for role in TERM if role in table.header.at]
    weighed = has_unit = False
    for member in _members(table):
        dates.add([*member.meetings.values(), *(member.cells[at] for at in dated)])
        weights = [cell for at in member.meetings if _is_weight(cell := member.cells[at])]
        weighed = weighed or bool(weights)
        has_unit = (
            has_unit or any(map(names_unit, weights)) or bool(table.cell(member.cells, "unit"))
        )
    if weighed and not (has_unit or table.unit):
        raise Unclear(NO_UNIT, "unit")


def read(table: Table) -> Iterator[Item]:
    members = list(_members(table))
    # Where nobody has an entry, the meeting was called off or is still to come.
    met = {(m.group, at) for m in members for at in m.meetings if _came(m.cells[at])}
    weighed = any(_is_weight(m.cells[at]) for m in members for at in m.meetings)
    remarks = _remarks(members)
    for member in members:
        table.found.rows += 1
        try:
            if member.number in remarks:
                raise BadEvent(
                    "the row stands apart and has no entries, so it is taken as a remark"
                )
            table.check(member.cells)
            who = table.who(member.cells)
            days = {at: read_time(day, table.order) for at, day in member.meetings.items()}
            details = table.enrolment(member.cells, min(days.values()))
        except BadEvent as error:
            yield table.rejection(member.number, error)
            continue
        assert isinstance(details, Enrolled)
        if details.coach or details.group or details.ends_on or not details.details_only:
            yield details
        today = to_date(table.parser.today)
        first = str(details.starts_on or details.time)[:10]
        last = str(min(details.ends_on or today, today))
        filled = {day for at, day in days.items() if not is_blank(member.cells[at])}
        for at, day in days.items():
            try:
                if not is_blank(member.cells[at]):
                    yield from _entry(table, member, at, who, day, weighed)
                elif (member.group, at) in met and first <= day[:10] <= last and day not in filled:
                    yield table.event("appointment", who, day, status="missed", source=CLINIC)
            except BadEvent as error:
                yield table.rejection(member.number, error, day)


def _members(table: Table) -> Iterator[Member]:
    """One sheet often has several groups, each under a header of its own."""
    block, at = table.header, table.header.at["participant_id"]
    for number, cells in table.grid.rows():
        if number <= table.header.number:
            continue
        cells += [""] * (len(block.cells) - len(cells))
        if (
            cells[at] == block.cells[at]
            and (again := read_header(number, cells, table.options)).meetings
        ):
            block = again
            table.header.cells += [""] * (len(cells) - len(table.header.cells))
        elif not table.is_summary(cells):
            cells += [""] * (len(table.header.cells) - len(cells))
            group = squeeze(normalize("NFKC", table.cell(cells, "group")))
            yield Member(number, cells, block.meetings, (block.number, group))


def _remarks(members: list[Member]) -> set[int]:
    """Lone cells after a block's people and an empty row: a footnote, or the next block's title."""
    remarks: set[int] = set()
    for _, block in groupby(members, lambda member: member.group[0]):
        trailing: list[int] = []
        previous = None
        for member in block:
            lone = sum(map(bool, member.cells)) == 1
            apart = previous is not None and member.number > previous + 1
            trailing = [*trailing, member.number] if lone and (apart or trailing) else []
            previous = member.number
        remarks.update(trailing)
    return remarks


def _entry(
    table: Table, member: Member, at: int, who: str, day: str, weighed: bool
) -> Iterator[Item]:
    cell = member.cells[at]
    status = "attended" if _is_weight(cell) else _mark(cell, weighed)
    yield table.event("appointment", who, day, status=status, source=CLINIC)
    if _is_weight(cell):
        word = table.cell(member.cells, "unit")
        weight, unit = read_weight(cell, UNITS.get(squeeze(word)) if word else table.unit)
        yield table.event("weigh_in", who, day, weight=weight, unit=unit, source=CLINIC)


def _is_weight(cell: str) -> bool:
    return cell[:1].isdigit() and cell not in ANSWERS


def _came(cell: str) -> bool:
    return (
        _is_weight(cell)
        or _MARKS.get(squeeze(cell)) == "attended"
        or ANSWERS.get(cell.lower(), squeeze(cell) == "x")
    )


def _mark(cell: str, weighed: bool) -> Attendance:
    if (answer := ANSWERS.get(cell.lower())) is not None:
        return "attended" if answer else "missed"
    word = squeeze(cell)
    if word in _MARKS:
        return _MARKS[word]
    if word == "x" and not weighed:
        return "attended"
    if word == "a" and weighed:  # whoever attended has a weight instead
        return "missed"
    raise BadEvent(f"{cell[:40]!r} is not a weight, or a word such as attended or absent")
