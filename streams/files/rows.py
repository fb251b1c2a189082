"""What the readers of all tables share: a table's rows, and events made from their cells."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from streams.errors import Unreadable
from streams.events.parse import BadEvent, Parser
from streams.events.schema import Event, Profile, Rejection, Unit
from streams.events.times import to_date
from streams.events.words import squeeze
from streams.files.cells import is_blank, profile_value, read_id
from streams.files.dates import read_birth_date, read_time
from streams.files.grids import Grid, Misquoted, Row
from streams.files.header import Header, read_header
from streams.files.layouts import BIRTH_DATES
from streams.files.options import DateOrder, Found, ReadOptions
from streams.files.titles import is_summary, stated_unit

TERM = ("enrolled_on", "starts_on", "ends_on")
_SPLIT = re.compile(r"\d{2,3},\d")
Item = Event | Rejection


@dataclass
class Table:
    grid: Grid
    header: Header
    options: ReadOptions
    parser: Parser
    found: Found
    order: DateOrder | None = None
    only: str | None = None  # the rest of a household's rows are skipped
    unowned_dates: set[str] = field(default_factory=set)  # of a sheet without a participant column

    @property
    def unit(self) -> Unit | None:
        """For weights whose cell, row and heading name none."""
        return self.header.layout.unit or self.header.stated_unit or self.options.unit

    @property
    def birth_columns(self) -> list[int]:
        return [at for at, name in self.header.others.items() if squeeze(name) in BIRTH_DATES]

    def rows(self) -> Iterator[Row]:
        """Those under the header, each at least as wide as it."""
        header, width = self.header, len(self.header.cells)
        at = header.at.get("date")
        ours = True
        for number, cells in self.grid.rows():
            if number <= header.number:
                continue
            if len(cells) < width:
                cells += [""] * (width - len(cells))
            if cells[:width] == header.cells:
                ours = True
            elif at is not None and cells[at] == header.cells[at]:
                self._pass_over(number, cells)
                ours = False
            elif ours:
                yield number, cells

    def _pass_over(self, number: int, cells: list[str]) -> None:
        """Fitbit puts tables of calories and sleep under the weights."""
        if read_header(number, cells, self.options).kind:
            raise second_table(number)
        if (note := f"the table that begins at row {number} is not read.") not in self.found.notes:
            self.found.notes.append(note)

    def check(self, cells: list[str]) -> None:
        if isinstance(cells, Misquoted):
            raise BadEvent(f"the row cannot be split into cells: {cells[0]}")
        width = len(self.header.cells)
        if (
            len(cells) > width
            and (
                any(cells[width:])
                # An unquoted decimal comma has pushed the last, empty cell out.
                or any(
                    _SPLIT.fullmatch(",".join(cells[c.at : c.at + 2])) for c in self.header.weights
                )
            )
        ):
            raise BadEvent("the row has more cells than the header")

    def check_title(self, number: int, cells: list[str]) -> None:
        """Further down, a title may bring in another unit."""
        if self.unit and len(filled := [*filter(None, cells)]) == 1:
            unit = stated_unit(filled[0])
            if unit and unit != self.unit and not any(c.unit for c in self.header.weights):
                raise Unreadable(
                    f"row {number} says {unit}, but the rows above it are read in {self.unit}. "
                    "Give each unit a file or sheet of its own."
                )

    def is_summary(self, cells: list[str]) -> bool:
        return is_summary(self.cell(cells, "participant_id") or next(filter(None, cells)))

    def cell(self, cells: list[str], role: str) -> str:
        at = self.header.at.get(role)
        return "" if at is None or is_blank(cells[at]) else cells[at]

    def who(self, cells: list[str]) -> str:
        at = self.header.at.get("participant_id")
        if at is None:
            return self.options.participant or ""
        surname = self.header.surname
        return read_id(cells[at] if surname is None else f"{cells[at]} {cells[surname]}".strip())

    def event(self, type: str, who: str, time: str, **fields: Any) -> Event:
        fields.update(type=type, participant_id=who, time=time, sheet=fields.get("sheet", ()))
        fields["timezone"] = fields.get("timezone") or self.options.timezone
        return self.parser.exact(fields)

    def enrolment(self, cells: list[str], seen: str | None = None, **fields: Any) -> Event:
        """Without a date of enrolment, it only gives their details as of the day `seen`."""
        term = {r: read_time(c, self.order) for r in TERM if (c := self.cell(cells, r))}
        time = term.get("enrolled_on") or term.get("starts_on")
        if not (time or seen):
            raise BadEvent("the date of enrolment is empty")
        for role in ("coach", "group", "timezone"):
            fields.setdefault(role, self.cell(cells, role) or None)
        fields |= {role: term[role][:10] for role in TERM[1:] if role in term}
        fields.setdefault("details_only", not time)
        return self.event("enrolled", self.who(cells), time or (seen or "")[:10], **fields)

    def profile(self, cells: list[str]) -> Profile:
        profile: Profile = {}
        for at, heading in self.header.others.items():
            name = re.sub(r"\W+", "_", heading.casefold()).strip("_")
            if squeeze(name) in BIRTH_DATES and not is_blank(cells[at]):
                profile[name] = read_birth_date(cells[at], self.order, to_date(self.parser.today))
            elif cells[at]:
                profile[name] = profile_value(cells[at])
        return profile

    def rejection(self, number: int, error: BadEvent, column: str = "") -> Rejection:
        return Rejection(self.found.file, number, f"{column}: {error}" if column else str(error))


def second_table(number: int) -> Unreadable:
    return Unreadable(f"another table begins at row {number}. Give it a file or sheet of its own.")
