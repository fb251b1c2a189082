"""Finds a table's header among its first rows, and what each column holds."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from streams.errors import Unreadable
from streams.events.dates import date_within
from streams.events.grids import Row
from streams.events.layouts import (
    GIVEN_NAMES,
    LAYOUTS,
    PLAIN,
    ROLES,
    SURNAMES,
    VAGUE_IDS,
    WEIGHTS,
    Layout,
)
from streams.events.options import DateOrder, ReadOptions, Unclear
from streams.events.schema import KG_PER, Unit
from streams.events.words import UNITS, squeeze

Kind = Literal["entries", "participants", "register"]
MAPPABLE = (*ROLES, "weight", *(f"weight_{unit}" for unit in KG_PER), "ignore")

_TIERS = {
    role: {name: tier for tier, names in enumerate(tiers) for name in names.split()}
    for role, tiers in ROLES.items()
}
_UNIT = "|".join(sorted(UNITS, key=len, reverse=True))
_WEIGHT = re.compile(
    rf"(?P<name>{WEIGHTS.replace(' ', '|')})?(?:in)?"
    rf"(?:(?P<both>st(?:ones?)?(?:and|plus)?(?:lbs?|pounds))|(?P<unit>{_UNIT}))?"
)
_STATED_UNIT = re.compile(r"(?:\bin |\(|\bunits?:? )(kgs?|kilograms|lbs?|pounds|stones?)\b")
_BRACKETS = re.compile(r"[(\[][^(\[]*[)\]]")
_SIGNS = str.maketrans({"#": "no", "%": "percent", "+": "plus"})  # "Weight %" is not "Weight"
_BARE_WEIGHT = re.compile(r"\d{2,3}([.,]\d+)?( ?[a-z]{2,3})?")


class WeightColumn(NamedTuple):
    at: int
    unit: Unit | None
    with_pounds: bool = False


@dataclass
class Header:
    number: int  # of its row
    cells: list[str]
    layout: Layout = PLAIN
    at: dict[str, int] = field(default_factory=dict)  # each role's column
    weights: list[WeightColumn] = field(default_factory=list)
    meetings: dict[int, str] = field(default_factory=dict)  # columns headed by a date
    others: dict[int, str] = field(default_factory=dict)
    rivals: list[tuple[str, int, int]] = field(default_factory=list)  # a role claimed twice
    surname: int | None = None  # completes a first name that stands for an id
    stated_unit: Unit | None = None  # by a title above it

    @property
    def kind(self) -> Kind | None:
        has = self.at.keys()
        if "date" in has and (self.weights or has & {"status", "attended", "missed"}):
            return "entries"
        if self.meetings and "participant_id" in has:
            return "register"
        return "participants" if has & {"enrolled_on", "starts_on"} else None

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
        return at is not None and _key(self.cells[at]) in VAGUE_IDS

    @cached_property
    def in_utc(self) -> bool:
        headings = (self.cells[self.at[role]] for role in ("date", "time") if role in self.at)
        return any(re.search(r"\b(utc|gmt)\b(?![+-])", each.lower()) for each in headings)

    def check(self, options: ReadOptions) -> None:
        unused = ("weight", "date", "time", "status") if self.kind != "entries" else ()
        for role, one, other in self.rivals:
            if role not in unused:
                raise Unclear(
                    f"columns {one + 1} ({self.cells[one]}) and {other + 1} ({self.cells[other]}) "
                    f"could both be the {role}. Rename one, or say which under [columns] in "
                    "weighpoint.toml.",
                    "columns",
                )
        if "participant_id" not in self.at and not options.participant:
            raise Unclear(
                "it has no participant_id column. If it is one person's, give --participant.",
                "participant",
            )


def find_header(head: Sequence[Row], options: ReadOptions) -> Header | None:
    headers = [read_header(number, cells, options) for number, cells in head]
    usable = [header for header in headers if header.kind]
    # A title such as "Member, 5 Jan 2026" looks like a register of one meeting.
    header = min(usable, key=lambda h: h.kind == "register" and len(h.meetings) < 2, default=None)
    if header is None:
        first = head[0][1] if head else []
        if len(first) == 2 and date_within(first[0]) and _BARE_WEIGHT.fullmatch(first[1]):
            return read_header(0, ["date", "weight"], options)
        return None
    _take_units_row(header, next((row for row in head if row[0] > header.number), (0, [])))
    above = " ".join(" ".join(cells) for number, cells in head if number <= header.number)
    stated = {UNITS[word] for word in _STATED_UNIT.findall(above.lower())}
    titles_only = not any(_STATED_UNIT.search(cell.lower()) for cell in header.others.values())
    if len(stated) == 1 and (titles_only or header.kind == "register"):
        header.stated_unit = stated.pop()
    return header


def read_header(number: int, cells: list[str], options: ReadOptions) -> Header:
    keys = [_key(cell) for cell in cells]
    layout = next((each for each in LAYOUTS if _fits(each, cells, keys)), PLAIN)
    mapping = {**layout.columns, **_mapping(options.columns)}
    header = Header(number, cells, layout)
    mapped = {index: mapping[key] for index, key in enumerate(keys) if key in mapping}
    free = {index: key for index, key in enumerate(keys) if key and index not in mapped}

    bare = {index: _key(_BRACKETS.sub("", cells[index])) for index in free}
    for role, tiers in _TIERS.items():
        claims = [(-1, index) for index, given in mapped.items() if given == role]
        claims += [(tiers[bare[index]], index) for index in free if bare[index] in tiers]
        if claims := sorted(claims):
            header.at[role] = claims[0][1]
            free.pop(claims[0][1], None)
            if len(claims) > 1 and claims[0][0] == claims[1][0]:
                header.rivals.append((role, claims[0][1], claims[1][1]))
    _find_weights(header, mapped, free)
    if bare.get(header.at.get("participant_id", -1)) in GIVEN_NAMES:
        header.surname = next((index for index, key in free.items() if key in SURNAMES), None)

    header.meetings = {i: day for i in free if (day := date_within(cells[i]))}
    if len(header.meetings) > 1 and not cells[0]:
        header.at.setdefault("participant_id", 0)
    header.others = {i: cells[i] for i in free if i not in header.meetings}
    if header.kind == "entries":
        for column in header.weights:
            header.others.pop(column.at, None)
    return header


def not_a_table(head: Sequence[Row]) -> Unreadable:
    widest = max((cells for _, cells in head), key=lambda cells: sum(map(bool, cells)))
    if any(re.fullmatch(r"\d\d?[ ./-](\d\d?|[A-Za-z]{3,9})", cell) for cell in widest[1:]):
        return Unreadable("the dates that head its columns have no year.")
    if sum(bool(date_within(cell)) for cell in head[0][1]) > 1:
        return Unclear(
            "dates head its columns, but none is headed Member or Name. Say which is the "
            "participant_id under [columns] in weighpoint.toml.",
            "columns",
        )
    return Unclear(
        f"its columns are {', '.join(widest)[:200]}. A table needs date with weight or status, or "
        "enrolled_on, or a column for each date. Name others under [columns] in weighpoint.toml.",
        "columns",
    )


def _take_units_row(header: Header, row: Row) -> None:
    """Some tables put the units on a row of their own, under the header."""
    number, cells = row
    units = {at: UNITS.get(squeeze(cell)) for at, cell in enumerate(cells)}
    if any(units.get(column.at) for column in header.weights) and not any(map(date_within, cells)):
        header.weights = [c._replace(unit=c.unit or units.get(c.at)) for c in header.weights]
        header.number = number


def _find_weights(header: Header, mapped: Mapping[int, str], free: Mapping[int, str]) -> None:
    named, units_only, chosen = [], [], []
    for index, key in free.items():
        if match := _WEIGHT.fullmatch(key):
            unit = "st" if match["both"] else UNITS.get(match["unit"])
            if match["name"]:
                named.append(WeightColumn(index, unit, bool(match["both"])))
            elif unit:
                units_only.append(WeightColumn(index, unit, bool(match["both"])))
    for index, role in mapped.items():
        if role.startswith("weight"):
            in_heading = re.search(rf"[ (_\[]({_UNIT})\W*$", header.cells[index].lower())
            word = role.partition("_")[2] or (in_heading[1] if in_heading else "")
            chosen.append(WeightColumn(index, UNITS.get(word)))
    if any(column.unit == "st" for column in named):
        named += [column for column in units_only if column.unit == "lb"]
    header.weights = chosen or named or units_only
    by_unit: dict[Unit | None, int] = {}
    for column in header.weights:
        if (first := by_unit.setdefault(column.unit, column.at)) != column.at:
            header.rivals.append(("weight", first, column.at))


def _key(heading: str) -> str:
    return squeeze(heading[:200].translate(_SIGNS))


def _fits(layout: Layout, cells: list[str], keys: list[str]) -> bool:
    marked = all(any(key.startswith(mark) for key in keys) for mark in layout.marks.split())
    return marked and {*layout.spelled.split()} <= {*cells}


def _mapping(columns: Mapping[str, str]) -> dict[str, str]:
    """Either side of the setting may be the heading: `Mass = "weight"` or `weight = "Mass"`."""
    mapping = {}
    for left, right in columns.items():
        heading, role = (left, right) if right in MAPPABLE else (right, left)
        if role not in MAPPABLE:
            raise Unreadable(f"[columns] has {left} = {right}. Use one of {', '.join(MAPPABLE)}.")
        mapping[_key(heading)] = role
    return mapping
