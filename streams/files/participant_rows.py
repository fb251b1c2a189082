"""Tables with a row for each participant."""

from collections import Counter
from collections.abc import Iterator

from streams.events.parse import BadEvent
from streams.events.words import ATTENDANCE, squeeze
from streams.files.dates import OrderSurvey
from streams.files.options import Unclear
from streams.files.rows import TERM, Item, Table

_OWN = ("participant_id", *TERM, "coach", "group", "timezone", "source", "event_id")


def survey(table: Table, dates: OrderSurvey) -> None:
    header = table.header
    status = header.at.get("status")
    # Without a date column, a table of visits that has a Start Date passes for a roster.
    in_doubt = "enrolled_on" not in header.at and (header.weights or header.has_attendance)
    rows_of: Counter[str] = Counter()
    # Here a column such as Status describes the person, like any other.
    for role in [role for role in header.at if role not in _OWN]:
        at = header.at.pop(role)
        header.others[at] = header.cells[at]
    dated = [*(header.at[role] for role in TERM if role in header.at), *table.birth_columns]
    for _, cells in table.rows():
        dates.add([cells[at] for at in dated])
        if in_doubt and (who := table.cell(cells, "participant_id")):
            rows_of[who] += 1
            missed = status is not None and ATTENDANCE.get(squeeze(cells[status])) == "missed"
            if missed or rows_of[who] > 2:
                raise Unclear(
                    "its rows look like visits, but no column is their date. Say which is the "
                    "date under [columns] in weighpoint.toml.",
                    "columns",
                )


def read(table: Table) -> Iterator[Item]:
    for number, cells in table.rows():
        table.found.rows += 1
        try:
            table.check(cells)
            given = {role: table.cell(cells, role) or None for role in ("source", "event_id")}
            yield table.enrolment(cells, None, profile=table.profile(cells), **given)
        except BadEvent as error:
            if table.is_summary(cells):
                table.found.skipped += 1
            else:
                yield table.rejection(number, error)
