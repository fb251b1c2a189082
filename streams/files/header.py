"""A table's header: what each column holds."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from streams.errors import Unreadable
from streams.events.schema import Unit
from streams.events.words import squeeze
from streams.files.layouts import DESCRIPTIONS, PLACEMENT, PLAIN, ROLES, VAGUE_IDS, Layout
from streams.files.options import DateOrder, ReadOptions, Unclear

Kind = Literal["entries", "participants", "register"]
ATTENDANCE_ROLES = ("cancelled", "status", "attended", "missed")  # the first to tell decides
TIERS = {
    role: {name: tier for tier, names in enumerate(tiers) for name in names.split()}
    for role, tiers in ROLES.items()
}
_AN_ID = re.compile("(id|identifier|no|num|number|code|ref|mrn|particip|email|address)$")
_SIGNS = str.maketrans({"#": "no", "%": "percent", "+": "plus"})  # "Weight %" is not "Weight"


class WeightColumn(NamedTuple):
    at: int
    unit: Unit | None
    with_pounds: bool = False


class Since(NamedTuple):
    """How long after a participant's start."""

    days: int
    months: int


@dataclass
class Header:
    number: int  # of its row
    cells: list[str]
    layout: Layout = PLAIN
    at: dict[str, int] = field(default_factory=dict)  # each role's column
    weights: list[WeightColumn] = field(default_factory=list)
    meetings: dict[int, str] = field(default_factory=dict)  # columns headed by a date
    units: dict[int, Unit] = field(default_factory=dict)  # of meetings that state their own
    pounds: set[int] = field(default_factory=set)  # meetings in stones, with a column beside them
    labelled: bool = False  # the next row says which column under each date is the weight
    since: dict[int, Since] = field(default_factory=dict)  # weights headed by a week or a month
    contacts: dict[int, str] = field(default_factory=dict)  # names, phones and email addresses
    metric: int | None = None  # says what each row measures
    signal_type: str = ""  # the type of its events, if they are neither weights nor visits
    signal: dict[str, int] = field(default_factory=dict)  # the column of each of their fields
    others: dict[int, str] = field(default_factory=dict)
    described: list[int] = field(default_factory=list)  # columns that were mapped to the profile
    rivals: list[tuple[str, int, int]] = field(default_factory=list)  # a role claimed twice
    surname: int | None = None  # completes a first name that stands for an id
    stated_unit: Unit | None = None  # by a title above it

    @property
    def kind(self) -> Kind | None:
        has = self.at.keys()
        if "date" in has and (self.weights or self.has_attendance or self.signal):
            return "entries"
        if self.meetings and "participant_id" in has:
            return "register"
        return "participants" if has & {"enrolled_on", "starts_on"} or self.is_list else None

    @property
    def is_list(self) -> bool:
        """Of people, with no date. Any unknown column could be the date, so there may be none."""
        has = self.at.keys()
        return (
            "participant_id" in has
            and has <= {"participant_id", "namesake", *PLACEMENT, "timezone"}
            and bool(self.contacts or has & {*PLACEMENT})
            and not (self.weights or self.meetings)
            and all(
                at in (*self.contacts, *self.described, self.surname, self.at.get("namesake"))
                or heading_key(heading) in DESCRIPTIONS
                for at, heading in self.others.items()
            )
        )

    @property
    def has_attendance(self) -> bool:
        return any(role in self.at for role in ATTENDANCE_ROLES[1:])

    @property
    def name_column(self) -> int | None:
        """The participant's name, where another column is taken as their id."""
        ids = TIERS["participant_id"].keys() - {"email", "emailaddress"}
        return next(
            (at for at, heading in self.others.items() if heading_key(heading) in ids), None
        )

    @property
    def date_order(self) -> DateOrder | None:
        """As its layout has it, or a heading such as `Date (dd/mm/yyyy)`."""
        text = squeeze(" ".join(self.cells))
        if ("ddmmyy" in text) != ("mmddyy" in text):
            return "dmy" if "ddmmyy" in text else "mdy"
        return self.layout.date_order

    @property
    def vague_ids(self) -> bool:
        at = self.at.get("participant_id")
        return at is not None and heading_key(self.cells[at]) in VAGUE_IDS

    @property
    def by_name(self) -> bool:
        """Its people may be known only by their names, which two of them can share."""
        at = self.at.get("participant_id")
        return at is not None and not _AN_ID.search(heading_key(self.cells[at]))

    @cached_property
    def in_utc(self) -> bool:
        headings = (self.cells[self.at[role]] for role in ("date", "time") if role in self.at)
        stated = any(re.search(r"\b(utc|gmt)\b(?![+-])", each.lower()) for each in headings)
        return stated or self.layout.in_utc

    def check(self, options: ReadOptions) -> None:
        if any("\0" in cell for cell in self.cells):
            raise Unclear(
                "it looks like UTF-16. Give --encoding utf-16-le or utf-16-be.", "encoding"
            )
        unused = ("weight", "date", "time", "status") if self.kind != "entries" else ()
        for role, one, other in self.rivals:
            if role not in unused:
                raise Unclear(
                    f"columns {one + 1} ({self.cells[one]}) and {other + 1} ({self.cells[other]}) "
                    f"could both be the {role}. Rename one, or say which under [columns] in "
                    "weighpoint.toml.",
                    "columns",
                )
        people = (self.at.get("participant_id"), self.name_column)
        if self.kind == "register" and any(
            at and min(self.meetings) < at < max(self.meetings) for at in people
        ):
            raise Unreadable("two tables stand side by side. Give each a file or sheet of its own.")
        if "participant_id" not in self.at and not options.participant:
            raise Unclear(
                "it has no participant_id column. If it is one person's, give --participant.",
                "participant",
            )


def heading_key(heading: str) -> str:
    return squeeze(re.sub("(?i)^#(?=date)", "", heading[:200]).translate(_SIGNS))
