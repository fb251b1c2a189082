"""Tables with a row for each weigh-in or appointment."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from streams.events.identity import event_id
from streams.events.parse import BadEvent
from streams.events.schema import (
    CLINIC,
    KG_PER,
    Appointment,
    BaseEvent,
    Event,
    Retracted,
    Unit,
    WeighIn,
)
from streams.events.sheets import NOT_WEIGHED
from streams.events.times import stamp
from streams.events.words import ANSWERS, ATTENDANCE, UNITS, squeeze
from streams.files.cells import (
    POUNDS_A_STONE,
    in_pounds,
    is_blank,
    read_minutes,
    read_number,
    read_weight,
)
from streams.files.dates import OrderSurvey, date_within
from streams.files.header import ATTENDANCE_ROLES
from streams.files.headings import read_header, weight_column
from streams.files.layouts import PLACEMENT, PLAIN
from streams.files.repeats import Repeats
from streams.files.rows import TERM, Item, Point, Table, distinct, second_table
from streams.files.signal_rows import signal_in, survey_marks
from streams.files.units import UnitSurvey

_QUALIFIER = re.compile(r" - | ?[(:]")  # as in "Cancelled - patient" and "No show (charged)"
_DETAILS = (*TERM, *PLACEMENT, "left_on")
_MOST_MINUTES = 7 * 24 * 60


def survey(table: Table, dates: OrderSurvey) -> None:
    """The first pass, for all that must be decided for a whole column."""
    header, units = table.header, UnitSurvey()
    columns = [(column.at, column.unit or table.unit) for column in header.weights]
    unowned = table.grid.sheet and columns and "participant_id" not in header.at
    statuses: dict[str, None] = {}
    for rows in table.chunks():
        for cells in distinct(rows, *table.dated):
            table.survey_dates(cells, dates)
        for cells in distinct(rows, header.at.get("status") if columns else None):
            statuses[table.cell(cells, "status")] = None
        for cells in distinct(rows, *header.signal.values()):
            survey_marks(table, cells)
        for at, unit in columns:
            in_doubt = unit in (None, "st")
            for cells in (
                distinct(rows, at, header.metric, header.at.get("unit")) if in_doubt else ()
            ):
                if header.metric is None or _is_weight_without_unit(cells[header.metric]):
                    units.add(cells[at], unit, bool(table.cell(cells, "unit")))
        for cells in rows if unowned else ():
            with suppress(BadEvent):
                if date_within(day := table.cell(cells, "date")):
                    table.unowned[day] = read_weight(cells[columns[0][0]], "kg")[0]
    units.check()
    # Beside weights, Status may be about the record ("final") or the person ("active").
    said = [*filter(None, statuses)]
    if said and not any(squeeze(each) in ATTENDANCE or each.lower() in ANSWERS for each in said):
        heading = header.cells[at := header.at.pop("status")]
        table.found.notes.append(f"{heading} is not read: {said[-1][:40]!r} is no attendance.")
        table.unread[at] = heading


def _is_weight_without_unit(metric: str) -> bool:
    column = weight_column(0, metric)
    return column is not None and column.unit is None


def points(table: Table) -> Iterator[Point]:
    for _, cells in table.rows():
        with suppress(BadEvent):
            ms, amount = stamp(time_in(table, cells)).ms, weight_in(table, cells)
            if amount or _status(table, cells, ""):
                yield Point(cells, ms, amount[0] * KG_PER[amount[1]] if amount else 0)


def read(table: Table) -> Iterator[Item]:
    found, at = table.found, table.header.at
    described = [*(at[role] for role in _DETAILS if role in at), *table.header.contacts]
    deleted: dict[tuple[str, str], Event] = {}
    live = set[tuple[str, str]]()
    first_with: dict[tuple[str, ...], tuple[str, int, list[str]]] = {}
    repeats = Repeats(table, time_in)
    for number, cells in table.rows():
        found.rows += 1
        if weigh_in := repeats.weigh_in(cells):
            yield weigh_in
            who, time = weigh_in.participant_id, weigh_in.time
        else:
            try:
                table.check(cells)
                who = table.who(cells)
                if table.only and squeeze(who) != squeeze(table.only):
                    found.skipped += 1
                    continue
                who, time = table.only or who, time_in(table, cells)
                fields = _common(table, cells)
                is_deleted = table.is_marked(cells, "deleted")
            except BadEvent as error:
                yield from _no_entry(table, number, cells, error)
                continue
            items = _entries(table, number, cells, who, time, fields)
            if "deleted" in at:
                named = {(who, event_id(e)): e for e in items if isinstance(e, BaseEvent)}
                if is_deleted:
                    found.skipped += bool(items)
                    deleted |= named
                    continue
                live.update(named)
            elif len(items) == 1 and isinstance(items[0], WeighIn):
                repeats.learn(cells, items[0])
            yield from items
        if described and any(details := [cells[at] for at in described if not is_blank(cells[at])]):
            key, row = (who, *details), (time, number, cells)
            first_with[key] = min(first_with.get(key, row), row)
    # An earlier copy of the file may have had a row before it was deleted.
    for who, id in sorted(deleted.keys() - live):
        day = min(deleted[who, id].time[:10], table.parser.iso_today)
        yield Retracted(participant_id=who, time=day, target_id=id)
    for time, number, cells in first_with.values():
        try:
            yield table.enrolment(cells, time)
            yield from table.departure(cells)
        except BadEvent as error:
            yield table.rejection(number, cells, error)


def _no_entry(table: Table, number: int, cells: list[str], error: BadEvent) -> Iterator[Item]:
    """A row that has no person or no date may be a title, a total or another table's header."""
    table.check_title(number, cells)
    other = read_header(number, cells, table.options)
    if table.is_summary(cells):
        table.found.skipped += 1
    elif other.kind == "entries" or {"participant_id", "enrolled_on"} <= other.at.keys():
        raise second_table(number)
    else:
        yield table.rejection(number, cells, error)


def time_in(table: Table, cells: list[str]) -> str:
    header = table.header
    if not cells[header.at["date"]]:
        raise BadEvent("the date is empty")
    time = table.time(cells, "date", table.cell(cells, "time"))
    in_utc = header.in_utc and "T" in time and not any(sign in time[10:] for sign in "Z+-")
    return f"{time}Z" if in_utc else time


def weight_in(table: Table, cells: list[str]) -> tuple[float, Unit] | None:
    stated, columns = None, table.header.weights
    if table.header.metric is not None:
        column = weight_column(columns[0].at, cells[table.header.metric])
        columns = [column] if column else []
    if word := table.cell(cells, "unit"):
        stated = UNITS.get(word) or UNITS.get(squeeze(word))
    amounts = []
    for at, unit, with_pounds in columns:
        if is_blank(cells[at]):
            continue
        if word and not (stated or unit):
            raise BadEvent(f"unit {word[:40]!r} is not kg, lb, st or g")
        if stated and unit and stated != unit and len(table.header.weights) == 1:
            raise BadEvent(f"the unit is {word}, but the column is headed {table.header.cells[at]}")
        amounts.append(read_weight(cells[at], unit or stated or table.unit, with_pounds))
    if len(amounts) > 1:
        by_unit = {unit: weight for weight, unit in amounts}
        # Pounds beside stones are either the remainder, or the whole weight once more.
        if "st" in by_unit and "lb" in by_unit and by_unit["lb"] < 4 * POUNDS_A_STONE:
            return in_pounds(by_unit["st"], by_unit["lb"])
        amounts.sort(key=lambda amount: amount[1] == "st")
    return amounts[0] if amounts and amounts[0][0] != table.header.layout.missing else None


def minutes_in(table: Table, cells: list[str]) -> tuple[float | None, str | None]:
    """The minutes, or what is wrong with them. That does not cost the row its visit."""
    try:
        minutes = read_minutes(cell) if (cell := table.cell(cells, "activity_minutes")) else None
    except BadEvent as error:
        return None, str(error)
    if minutes is not None and not 0 <= minutes <= _MOST_MINUTES:
        return None, f"activity minutes {minutes:g} are outside 0-{_MOST_MINUTES:,}"
    return (None if minutes == table.header.layout.missing else minutes), None


def _common(table: Table, cells: list[str]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for role in ("source", "timezone", "event_id", "revision"):
        if role in table.header.at and (cell := table.cell(cells, role)):
            fields[role] = int(read_number(cell, role)) if role == "revision" else cell
    if fields.get("source", "").lower() == CLINIC:
        fields["source"] = CLINIC
    return fields


def _entries(
    table: Table, number: int, cells: list[str], who: str, time: str, fields: dict[str, Any]
) -> list[Item]:
    """A bad weight does not cost the row its attendance, nor the other way round."""
    events: list[Event] = []
    faults, header = [], table.header
    if header.signal and (header.metric is None or not weight_column(0, cells[header.metric])):
        try:
            signal = signal_in(table, cells, who, time, fields)
        except BadEvent as error:
            return [table.rejection(number, cells, error)]
        table.found.skipped += signal is None
        return [signal] if signal else []
    try:
        if amount := weight_in(table, cells):
            weight, unit = amount
            events.append(table.event(WeighIn, who, time, weight=weight, unit=unit, **fields))
    except BadEvent as error:
        faults.append(str(error))
    try:
        if status := _status(table, cells, time):
            if table.header.weights and "event_id" in fields:
                fields = fields | {"event_id": f"{fields['event_id']}/visit"}
            minutes, fault = minutes_in(table, cells)
            fields = fields | {"status": status, "activity_minutes": minutes}
            if table.header.weights and not (events or faults) and status != "attended":
                fields["sheet"] = (NOT_WEIGHED,)
            events.append(table.event(Appointment, who, time, **fields))
            faults += filter(None, [fault])
    except BadEvent as error:
        faults.append(str(error))
    if not events and not faults:
        # Scales write body fat or blood pressure on rows of their own.
        is_export = table.header.layout is not PLAIN or table.header.metric is not None
        if is_export or (
            table.header.weights and any(cells[at][:1].isdigit() for at in table.header.others)
        ):
            table.found.skipped += 1
        else:
            faults.append("the row has no weight or status")
    if faults:
        return [*events, table.rejection(number, cells, "; ".join(dict.fromkeys(faults)))]
    return [*events]


def _status(table: Table, cells: list[str], time: str) -> str | None:
    header = table.header
    for role in ATTENDANCE_ROLES:
        if role not in header.at or not (cell := table.cell(cells, role)):
            continue
        answer = ANSWERS.get(cell.lower())
        if role == "cancelled":
            if header.has_attendance and (
                ATTENDANCE.get(squeeze(cell)) == role or table.is_marked(cells, role)
            ):
                return role
            continue
        if status := ATTENDANCE.get(cell) or ATTENDANCE.get(squeeze(cell)):
            return status
        said = {ATTENDANCE.get(squeeze(part)) for part in _QUALIFIER.split(cell)} - {None}
        if said in ({"missed"}, {"cancelled"}):
            return said.pop()
        # Yes or 1 answers "Attended" and "No show", but says nothing under "Status".
        asks = role != "status" or squeeze(header.cells[header.at[role]]) == "attendance"
        if asks and answer is False and time[:10] > table.parser.iso_today:
            return "scheduled"  # nobody has come or stayed away yet
        if asks and answer is not None:
            return "attended" if answer == (role != "missed") else "missed"
        raise BadEvent(f"status {cell[:40]!r} is not scheduled, attended, missed or cancelled")
    return None
