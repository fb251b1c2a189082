"""The group leader's sheet: a row for each person, and a column for each meeting."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from itertools import groupby
from typing import NamedTuple

from streams.events.parse import BadEvent
from streams.events.schema import CLINIC, KG_PER, Appointment, Attendance, Exited, Unit, WeighIn
from streams.events.sheets import NOT_WEIGHED
from streams.events.times import stamp
from streams.events.words import ANSWERS, ATTENDANCE, UNITS, squeeze
from streams.files.cells import is_blank, read_weight
from streams.files.dates import OrderSurvey, date_within, read_time
from streams.files.header import Header
from streams.files.headings import read_header
from streams.files.layouts import PLACEMENT
from streams.files.rows import Item, Point, Table, second_table
from streams.files.titles import is_section
from streams.files.units import UnitSurvey

_MARKS: dict[str, Attendance] = {
    **ATTENDANCE,
    **dict.fromkeys(("p", "nw", "notweighed", "noweigh"), "attended"),
    # Made up on a day that the sheet does not give: neither a miss nor activity on this one.
    **dict.fromkeys(("e", "exc", "h", "hol", "mu", "madeup", "makeup"), "cancelled"),
}
_ZERO = re.compile(r"0+([.,]0*)?")
_JOINED_LATE = (
    "blanks before someone's first entry count as missed. If they joined late, add a Joined column."
)


class Member(NamedTuple):
    number: int
    cells: list[str]
    meetings: dict[int, str]
    units: dict[int, Unit]
    group: tuple[int, str]  # the row of their block's header, and their group within it


def survey(table: Table, dates: OrderSurvey) -> None:
    units = UnitSurvey()
    for member in _members(table):
        dates.add(member.meetings.values())
        table.survey_dates(member.cells, dates)
        has_unit = bool(table.cell(member.cells, "unit"))
        for at in member.meetings:
            if _is_weight(cell := member.cells[at]):
                units.add(cell, member.units.get(at, table.unit), has_unit)
    units.check()


def read(table: Table) -> Iterator[Item]:
    members = list(_members(table))
    # Where nobody has an entry, the meeting was called off or is still to come.
    met = {(m.group, at) for m in members for at in m.meetings if _came(m.cells[at])}
    weighed = any(_is_weight(m.cells[at]) for m in members for at in m.meetings)
    remarks = _remarks(members)
    first_rows: dict[tuple[str, tuple[int, str]], Member] = {}
    for member in members:
        table.found.rows += 1
        try:
            if member.number in remarks:
                raise BadEvent("the row has no entries, and is taken as a title or a remark")
            table.check(member.cells)
            who = table.who(member.cells)
            if table.is_marked(member.cells, "deleted"):
                table.found.skipped += 1
                continue
            _check_namesake(member, first_rows.setdefault((who, member.group), member))
            days = {at: read_time(day, table.order) for at, day in member.meetings.items()}
            details = table.enrolment(member.cells, min(days.values()))
        except BadEvent as error:
            yield table.rejection(member.number, member.cells, error)
            continue
        try:
            left = table.departure(member.cells, table.cell(member.cells, "status"))
        except BadEvent as error:
            left = []
            yield table.rejection(member.number, member.cells, error)
        placed = any(getattr(details, role) for role in PLACEMENT)
        if placed or details.ends_on or details.profile or not details.details_only:
            yield details
        yield from left
        first = str(details.starts_on or details.time)[:10]
        last = min(str(details.ends_on or date.max), table.parser.iso_today)
        filled = {day for at, day in days.items() if not is_blank(member.cells[at])}
        for each in left:
            last = min(last, each.time if isinstance(each, Exited) else max(filled, default=""))
        for at, day in days.items():
            try:
                if not is_blank(member.cells[at]):
                    yield from _entry(table, member, at, who, day, weighed)
                elif (member.group, at) in met and first <= day[:10] <= last and day not in filled:
                    yield table.event(Appointment, who, day, status="missed", source=CLINIC)
                    table.found.blanks += 1
                    may_be_late = details.details_only and day < min(filled, default="")
                    if may_be_late and _JOINED_LATE not in table.found.notes:
                        table.found.notes.append(_JOINED_LATE)
            except BadEvent as error:
                yield table.rejection(member.number, member.cells, f"{day}: {error}")


def points(table: Table) -> Iterator[Point]:
    for member in _members(table):
        for at, day in member.meetings.items():
            with suppress(BadEvent):
                if _is_weight(member.cells[at]):
                    weight, unit = _weight(table, member, at)
                    ms = stamp(read_time(day, table.order)).ms
                    yield Point(member.cells, ms, weight * KG_PER[unit])


def _members(table: Table) -> Iterator[Member]:
    """One sheet often has several groups, each under a header of its own."""
    header = block = table.header
    for number, cells in table.grid.rows():
        if number <= header.number:
            continue
        cells += [""] * (len(header.cells) - len(cells))
        table.check_title(number, cells)
        if _is_heading(cells, header, block):
            again = read_header(number, cells, table.options)
            if again.meetings:
                same_ids = again.at.get("participant_id") in (None, header.at["participant_id"])
                # Labels under the first header say nothing of this one's columns.
                if not same_ids or header.labelled:
                    raise second_table(number)
                block = again
                header.cells += [""] * (len(cells) - len(header.cells))
        elif not table.is_summary(cells):
            for at in block.pounds:
                if _is_weight(cells[at]):
                    cells[at] += f"st {cells[at + 1]}"
            group = squeeze(table.cell(cells, "group"))
            yield Member(number, cells, block.meetings, block.units, (block.number, group))


def _is_heading(cells: list[str], header: Header, block: Header) -> bool:
    at = header.at["participant_id"]
    if header.cells[at] and cells[at].casefold() == header.cells[at].casefold():
        return True
    filled = [cells[at] for at in block.meetings if cells[at]]
    # Grams look like a spreadsheet's serial dates.
    dates = all(not cell.isdigit() and date_within(cell) for cell in filled)
    return dates and len(filled) > (1 if cells[at] else 0)


def _check_namesake(member: Member, first: Member) -> None:
    pairs = ((member.cells[at], first.cells[at]) for at in member.meetings)
    if any(ours != theirs and _is_weight(ours) and _is_weight(theirs) for ours, theirs in pairs):
        raise BadEvent(f"row {first.number} has the same participant and other weights")


def _remarks(members: list[Member]) -> set[int]:
    """Lone cells that name a section, or follow a block's people and an empty row."""
    remarks: set[int] = set()
    for _, block in groupby(members, lambda member: member.group[0]):
        trailing: list[int] = []
        previous = None
        for member in block:
            lone = sum(map(bool, member.cells)) == 1
            if lone and is_section("".join(member.cells)):
                remarks.add(member.number)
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
    sheet = (NOT_WEIGHED,) if weighed and status == "cancelled" else ()
    yield table.event(Appointment, who, day, status=status, source=CLINIC, sheet=sheet)
    if _is_weight(cell):
        weight, unit = _weight(table, member, at)
        yield table.event(WeighIn, who, day, weight=weight, unit=unit, source=CLINIC)


def _weight(table: Table, member: Member, at: int) -> tuple[float, Unit]:
    word = table.cell(member.cells, "unit")
    stated = UNITS.get(squeeze(word)) if word else member.units.get(at, table.unit)
    return read_weight(member.cells[at], stated)


def _is_weight(cell: str) -> bool:
    return cell[:1].isdigit() and cell not in ANSWERS and not _ZERO.fullmatch(cell)


def _came(cell: str) -> bool:
    return (
        _is_weight(cell)
        or _MARKS.get(squeeze(cell)) == "attended"
        or ANSWERS.get(cell.lower(), squeeze(cell) == "x")
    )


def _mark(cell: str, weighed: bool) -> Attendance:
    if (answer := ANSWERS.get(cell.lower())) is not None:
        return "attended" if answer else "missed"
    if _ZERO.fullmatch(cell):
        return "missed"
    word = squeeze(cell)
    if word in _MARKS:
        return _MARKS[word]
    if word == "x" and not weighed:
        return "attended"
    if word == "a" and weighed:  # whoever attended has a weight instead
        return "missed"
    raise BadEvent(f"{cell[:40]!r} is not a weight, or a word such as attended or absent")
