"""What the readers of all tables share: a table's rows, and events made from their cells."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar, cast

from streams.errors import Unreadable
from streams.events.parse import BadEvent, Parser
from streams.events.pending import Departure
from streams.events.profile import slug
from streams.events.schema import (
    Appointment,
    BaseEvent,
    Enrolled,
    Event,
    Exited,
    Profile,
    Rejection,
    Unit,
    WeighIn,
)
from streams.events.times import to_date
from streams.events.words import ANSWERS, squeeze
from streams.files.cells import is_blank, profile_value, read_id
from streams.files.cohorts import Cohorts
from streams.files.dates import OrderSurvey, date_within, read_birth_date, read_time
from streams.files.grids import Grid, Misquoted, Row
from streams.files.header import Header
from streams.files.headings import read_header
from streams.files.layouts import BIRTH_DATES, LEFT, PLACEMENT
from streams.files.options import NOT_USED, DateOrder, Found, ReadOptions
from streams.files.titles import is_summary, stated_unit

TERM = ("enrolled_on", "starts_on", "ends_on")
_SPLIT = re.compile(r"\d{2,3},\d")
_CLOCK = re.compile(r"\d\d?[:.]\d\d(:\d\d)?\W*([ap]\.?m\.?)?", re.IGNORECASE)
COUNT = re.compile(r"-?\d{1,3}([.,]\d+)?")
OF_A_MEMBER = ("participant_id", "namesake", *TERM, *PLACEMENT, "left_on", "deleted", "timezone")
_DATED = ("date", *TERM, "left_on")
_UTC_MIDNIGHT = re.compile(r".*[T ]00:00(:00(\.0+)?)? ?(Z|UTC|\+00(:?00)?)")
_CHUNK = 20_000
Item = Event | Departure | Rejection
E = TypeVar("E", bound=BaseEvent)


class Point(NamedTuple):
    """A row's weight, or its visit, which has 0 kg."""

    cells: list[str]
    ms: int
    kg: float


@dataclass
class Table:
    grid: Grid
    header: Header
    options: ReadOptions
    parser: Parser
    found: Found
    cohorts: Cohorts
    order: DateOrder | None = None
    only: str | None = None  # the rest of a household's rows are skipped
    unowned: dict[str, float] = field(default_factory=dict)  # weights by date, if nobody is named
    uses: dict[int, str] = field(default_factory=dict)  # of columns that have no role
    unread: dict[int, str] = field(default_factory=dict)  # columns that do not fit their heading
    decimal_marks: set[str] = field(default_factory=set)  # that its measurements show
    timed: set[int] = field(default_factory=set)  # columns with more than midnights in UTC
    marks: dict[str, int] = field(default_factory=dict)  # the column that tells namesakes apart

    @property
    def unit(self) -> Unit | None:
        """For weights whose cell, row and heading name none."""
        return self.header.layout.unit or self.header.stated_unit or self.options.unit

    @cached_property
    def birth_columns(self) -> list[int]:
        return [at for at, name in self.header.others.items() if squeeze(name) in BIRTH_DATES]

    @cached_property
    def dated(self) -> list[int]:
        return [self.header.at[role] for role in _DATED if role in self.header.at]

    def survey_dates(self, cells: list[str], dates: OrderSurvey) -> None:
        dates.add([cells[at] for at in self.dated])
        if "left_on" in self.header.at:
            cell = self.cell(cells, "left_on")
            if COUNT.fullmatch(cell) and cell not in ANSWERS:  # sessions left, or pounds
                at = self.header.at.pop("left_on")
                self.header.others[at] = self.header.cells[at]
        for at in self.dated:
            if at not in self.timed and date_within(cells[at]):
                self.timed |= set() if _UTC_MIDNIGHT.fullmatch(cells[at]) else {at}

    def time(self, cells: list[str], role: str, clock: str = "") -> str:
        """A database writes plain dates as midnight in UTC, which in the west is a day early."""
        cell = cells[at := self.header.at[role]]
        if at not in self.timed and _UTC_MIDNIGHT.fullmatch(cell):
            cell = read_time(cell, self.order)[:10]
        return read_time(cell, self.order, clock)

    def is_marked(self, cells: list[str], role: str) -> bool:
        """Under a heading such as Cancelled, a yes, a tick, a date or that word."""
        if not (cell := self.cell(cells, role)):
            return False
        if (answer := ANSWERS.get(cell.lower())) is not None:
            return answer
        heading = self.header.cells[self.header.at[role]]
        if squeeze(cell)[:4] not in ("x", squeeze(heading)[:4], role[:4]):
            try:
                read_time(cell, self.order)
            except BadEvent:
                if not date_within(cell):
                    raise BadEvent(f"{heading} is {cell[:40]!r}, not yes, no or a date") from None
        return True

    def rows(self) -> Iterator[Row]:
        """Those under the header, each at least as wide as it."""
        header, width = self.header, len(self.header.cells)
        at = header.at.get("date")
        ours, day, first = True, "", header.cells[0]
        for number, cells in self.grid.rows():
            if number <= header.number:
                continue
            if len(cells) < width:
                cells += [""] * (width - len(cells))
            if cells[0] == first and cells[:width] == header.cells:
                ours = True
            elif at is not None and cells[at] == header.cells[at]:
                self._pass_over(number, cells)
                ours = False
            elif ours and at is not None and header.layout.dated_above:
                if _CLOCK.fullmatch(cells[at]):
                    cells[at] = f"{day} {cells[at]}"
                elif not any(cells[column.at] for column in header.weights):
                    day = " ".join(cells[at].split())
                    continue
                yield number, cells
            elif ours:
                yield number, cells

    def chunks(self) -> Iterator[list[list[str]]]:
        rows = map(itemgetter(1), self.rows())
        return iter(lambda: list(islice(rows, _CHUNK)), [])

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
        if len(cells) > width:
            # An unquoted decimal comma may have pushed the last, empty cell out.
            pairs = (",".join(cells[c.at : c.at + 2]) for c in self.header.weights)
            if any(cells[width:]) or any(map(_SPLIT.fullmatch, pairs)):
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
        name = read_id(cells[at] if surname is None else f"{cells[at]} {cells[surname]}".strip())
        return self.with_mark(name, cells, self.marks[name]) if name in self.marks else name

    def with_mark(self, name: str, cells: list[str], at: int) -> str:
        if is_blank(mark := " ".join(cells[at].split())):
            return name
        return f"{name} ({self._born(mark) if at in self.birth_columns else mark})"

    def _born(self, cell: str) -> str:
        return read_birth_date(cell, self.order, to_date(self.parser.today))

    def event(self, kind: type[E], who: str, time: str, /, **fields: Any) -> E:
        tag = kind.__struct_config__.tag
        fields.update(type=tag, participant_id=who, time=time, sheet=fields.get("sheet", ()))
        fields["timezone"] = fields.get("timezone") or self.options.timezone
        if self.options.source and kind in (WeighIn, Appointment):
            fields["source"] = self.options.source
        return cast(E, self.parser.exact(fields))

    def enrolment(self, cells: list[str], seen: str | None = None, **fields: Any) -> Enrolled:
        """Without a date of enrolment, it only gives their details as of the day `seen`."""
        term = {role: self.time(cells, role) for role in TERM if self.cell(cells, role)}
        time = term.get("enrolled_on") or term.get("starts_on")
        if not (time or seen):
            raise BadEvent("the date of enrolment is empty")
        for role in (*PLACEMENT, "timezone"):
            fields.setdefault(role, self.cell(cells, role) or None)
        fields |= {role: term[role][:10] for role in TERM[1:] if role in term}
        fields.setdefault("details_only", not time)
        reach = {
            name: cells[at] for at, name in self.header.contacts.items() if not is_blank(cells[at])
        }
        fields["profile"] = fields.get("profile", {}) | reach
        return self.event(Enrolled, self.who(cells), time or (seen or "")[:10], **fields)

    def departure(self, cells: list[str], status: str = "") -> list[Item]:
        """By a date of leaving, or else by a mark or a status that gives none."""
        reason = status if squeeze(status) in LEFT else None
        if not (self.is_marked(cells, "left_on") or reason):
            return []
        who, today = self.who(cells), self.parser.iso_today
        cell = self.cell(cells, "left_on")
        if date_within(cell) or (cell[:5].isdigit() and len(cell) > 4):
            day = self.time(cells, "left_on")[:10]
            # A leaving date that is still to come is only a plan.
            return [self.event(Exited, who, day, reason=reason)] if day <= today else []
        return [Departure(self.event(Exited, who, today, reason=reason))]

    def profile(self, cells: list[str]) -> Profile:
        profile: Profile = {}
        for at, heading in self.header.others.items():
            name = slug(heading)
            if squeeze(name) in BIRTH_DATES and not is_blank(cells[at]):
                profile[name] = self._born(cells[at])
            elif cells[at] and at not in self.header.contacts:
                profile[name] = profile_value(cells[at])
        return profile

    def rejection(self, number: int, cells: list[str], error: BadEvent | str) -> Rejection:
        who = None
        with suppress(BadEvent):
            who = self.who(cells)
        return Rejection(self.found.file, number, str(error), who or None)

    def columns(self) -> list[tuple[str, str]]:
        """Each heading, with what its column became."""
        header = self.header
        read = (*OF_A_MEMBER, "unit", "status") if header.kind == "register" else header.at
        roles = {at: role for role, at in header.at.items() if role in read}
        uses = self.uses | header.contacts | roles
        uses |= {at: name.replace("kind", header.signal_type) for name, at in header.signal.items()}
        uses |= dict.fromkeys(header.meetings, "meeting") | dict.fromkeys(header.since, "weight")
        if header.kind == "entries" and not header.signal:
            uses |= {c.at: f"weight_{c.unit}" if c.unit else "weight" for c in header.weights}
        for at, use in ((header.surname, "participant_id"), (header.metric, "metric")):
            uses = uses if at is None else {at: use} | uses
        return [(each, uses.get(at, NOT_USED)) for at, each in enumerate(header.cells) if each]


def distinct(rows: list[list[str]], *columns: int | None) -> Iterable[list[str]]:
    """One row for each set of cells that these columns have."""
    if not (present := [at for at in columns if at is not None]):
        return ()
    return dict(zip(map(itemgetter(*present), rows), rows, strict=True)).values()


def second_table(number: int) -> Unreadable:
    return Unreadable(f"another table begins at row {number}. Give it a file or sheet of its own.")
