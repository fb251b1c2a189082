"""Tables with a row for each participant."""

from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta

from streams.events.parse import BadEvent
from streams.events.schema import Enrolled, WeighIn
from streams.events.times import add_months
from streams.events.words import ATTENDANCE, UNITS, squeeze
from streams.files.cells import is_blank, read_weight
from streams.files.dates import OrderSurvey
from streams.files.layouts import LEFT
from streams.files.options import Unclear
from streams.files.rows import OF_A_MEMBER, Item, Table
from streams.files.units import UnitSurvey

_LIST = "list"  # as a source
_OWN = (*OF_A_MEMBER, "source", "event_id")


def survey(table: Table, dates: OrderSurvey) -> None:
    header = table.header
    status = header.at.get("status")
    # Without a date column, a table of visits that has a Start Date passes for a roster.
    in_doubt = "enrolled_on" not in header.at and (header.weights or header.has_attendance)
    rows_of: Counter[str] = Counter()
    # Here a column such as Status describes the person, like any other.
    for role in [role for role in header.at if role not in (*_OWN, "unit" * bool(header.since))]:
        at = header.at.pop(role)
        header.others[at] = header.cells[at]
    table.uses |= dict.fromkeys(header.others, "profile")
    units, births = UnitSurvey(), table.birth_columns
    for _, cells in table.rows():
        table.survey_dates(cells, dates)
        dates.add([cells[at] for at in births])
        for at in header.since:
            if cells[at][:1].isdigit():
                unit = header.units.get(at, table.unit)
                units.add(cells[at], unit, bool(table.cell(cells, "unit")))
        if in_doubt and (who := table.cell(cells, "participant_id")):
            rows_of[who] += 1
            missed = status is not None and ATTENDANCE.get(squeeze(cells[status])) == "missed"
            if missed or rows_of[who] > 2:
                raise Unclear(
                    "its rows look like visits, but no column is their date. Say which is the "
                    "date under [columns] in weighpoint.toml.",
                    "columns",
                )
    units.check()


def read(table: Table) -> Iterator[Item]:
    statuses = [at for at, name in table.header.others.items() if "status" in name.lower()]
    for number, cells in table.rows():
        table.found.rows += 1
        try:
            table.check(cells)
            if table.header.is_list and (table.is_summary(cells) or sum(map(bool, cells)) == 1):
                raise BadEvent("the row has one cell, and is taken as a title or a remark")
            if table.is_marked(cells, "deleted"):
                table.found.skipped += 1
                continue
            given = {role: table.cell(cells, role) or None for role in ("source", "event_id")}
            seen = _first_listed(table, cells) if table.header.is_list else None
            given |= {"source": _LIST} if seen else {}
            yield (enrolment := table.enrolment(cells, seen, profile=table.profile(cells), **given))
            yield from _weights(table, number, cells, enrolment)
            said = (cells[at] for at in statuses if squeeze(cells[at]) in LEFT)
            yield from table.departure(cells, next(said, ""))
        except BadEvent as error:
            if table.is_summary(cells):
                table.found.skipped += 1
            else:
                yield table.rejection(number, cells, error)


def _first_listed(table: Table, cells: list[str]) -> str:
    """A list has no dates. Each copy gets the day of the first, and so corrects it."""
    earlier = table.cohorts.earlier.events_of(table.who(cells))
    return next((each.time for each in earlier if each.source == _LIST), table.parser.iso_today)


def _weights(table: Table, number: int, cells: list[str], person: Enrolled) -> Iterator[Item]:
    """Of a wide table, whose columns are so many weeks after each person's start."""
    header, start = table.header, person.starts_on or date.fromisoformat(person.time[:10])
    stated = UNITS.get(squeeze(table.cell(cells, "unit")))
    for at, since in header.since.items():
        try:
            if not is_blank(cells[at]):
                weight, unit = read_weight(cells[at], header.units.get(at, stated or table.unit))
                day = add_months(start, since.months) + timedelta(since.days)
                yield table.event(
                    WeighIn, person.participant_id, str(day), weight=weight, unit=unit
                )
        except BadEvent as error:
            yield table.rejection(number, cells, f"{header.cells[at]}: {error}")
