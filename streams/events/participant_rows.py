"""Tables with a row for each participant."""

from collections.abc import Iterator

from streams.events.dates import OrderSurvey
from streams.events.parse import BadEvent
from streams.events.rows import TERM, Item, Table

_OWN = ("participant_id", *TERM, "coach", "group", "timezone", "source", "event_id")


def survey(table: Table, dates: OrderSurvey) -> None:
    header = table.header
    # Here a column such as Status describes the person, like any other.
    for role in [role for role in header.at if role not in _OWN]:
        at = header.at.pop(role)
        header.others[at] = header.cells[at]
    dated = [*(header.at[role] for role in TERM if role in header.at), *table.birth_columns]
    for _, cells in table.rows():
        dates.add([cells[at] for at in dated])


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
