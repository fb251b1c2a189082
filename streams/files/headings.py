"""Reads a row of headings, and decides what each column holds."""

import re
from collections import Counter
from collections.abc import Mapping
from string import digits

from streams.errors import Unreadable
from streams.events.schema import KG_PER, Unit
from streams.events.words import UNITS
from streams.files.dates import date_within
from streams.files.header import TIERS, Header, Since, WeightColumn, heading_key
from streams.files.layouts import (
    CONTACTS,
    GIVEN_NAMES,
    LAYOUTS,
    METRICS,
    PLAIN,
    ROLES,
    SIGNALS,
    SURNAMES,
    VALUES,
    WEIGHTS,
    Layout,
)
from streams.files.options import ReadOptions
from streams.files.titles import is_other_measure, names_other_measure, stated_unit

_CONTACTS = ("name", "phone", "email")
MAPPABLE = (*ROLES, "weight", *(f"weight_{unit}" for unit in KG_PER), *_CONTACTS)
MAPPABLE += ("profile", "ignore")
_UNIT = "|".join(sorted(UNITS, key=len, reverse=True))
_WEIGHT = re.compile(
    rf"(?:{WEIGHTS.replace(' ', '|')})?(?:in)?"
    rf"(?:(?P<both>st(?:ones?)?(?:and|plus)?(?:lbs?|pounds))|(?P<unit>{_UNIT}))?"
)
# "Week 4", "weight_6_months" and "Baseline (kg)" head weights that are dated from the start.
_PERIOD = r"(?:weeks?|wk|w|months?|mo|m|days?|d)"
_SINCE_START = re.compile(
    rf"(?:weight|wt)?(?:at)?(?P<when>baseline|{_PERIOD}\d{{1,3}}|\d{{1,3}}{_PERIOD})"
    rf"(?:weight|wt)?(?P<unit>{_UNIT})?"
)
_BRACKETS = re.compile(r"[(\[][^(\[]*[)\]]")


def read_header(number: int, cells: list[str], options: ReadOptions) -> Header:
    keys = [heading_key(cell) for cell in cells]
    layout = next((each for each in LAYOUTS if _fits(each, cells, keys)), PLAIN)
    mapping = {**layout.columns, **_mapping(options.columns)}
    header = Header(number, cells, layout)
    mapped = {index: mapping[key] for index, key in enumerate(keys) if key in mapping}
    # A column that tells namesakes apart is still their group, or their phone.
    free = {at: key for at, key in enumerate(keys) if key and mapped.get(at) in (None, "namesake")}

    bare = {index: heading_key(_BRACKETS.sub("", cells[index])) for index in free}
    for role, tiers in TIERS.items():
        claims = [(-1, index) for index, given in mapped.items() if given == role]
        claims += [(tiers[bare[index]], index) for index in free if bare[index] in tiers]
        if claims := sorted(claims):
            header.at[role] = claims[0][1]
            if role != "namesake":
                free.pop(claims[0][1], None)
            if len(claims) > 1 and claims[0][0] == claims[1][0]:
                header.rivals.append((role, claims[0][1], claims[1][1]))
    _find_weights(header, mapped, free)
    _find_signal(header, keys, free)
    _find_metric(header, free)
    free = {at: key for at, key in free.items() if at not in header.signal.values()}
    if bare.get(header.at.get("participant_id", -1)) in GIVEN_NAMES:
        header.surname = next((index for index, key in free.items() if key in SURNAMES), None)

    dated = {index: day for index in free if (day := date_within(cells[index]))}
    # Beside "Weight 6 Jan 2026" may stand "Minutes 6 Jan 2026".
    repeats = Counter(dated.values())
    header.meetings = {
        at: day
        for at, day in dated.items()
        if not is_other_measure(cells[at].replace(day, ""))
        and not (repeats[day] > 1 and names_other_measure(cells[at]))
    }
    header.units = {at: unit for at in header.meetings if (unit := stated_unit(cells[at]))}
    if len(header.meetings) > 1 and (not cells[0] or keys[0] in ("date", "dates")):
        header.at.setdefault("participant_id", 0)
    header.described = [at for at, role in mapped.items() if role == "profile"]
    header.others = {i: cells[i] for i in (*free, *header.described) if i not in header.meetings}
    names = {
        at: CONTACTS.get(keys[at], "")
        for at in free
        if at in header.others and at != header.surname
    }
    names = {at: role for at, role in mapped.items() if role in _CONTACTS} | names
    first = {name: at for at, name in reversed(names.items()) if name}
    header.contacts = {at: name for name, at in first.items()}
    if header.kind == "entries":
        for column in header.weights:
            header.others.pop(column.at, None)
    elif header.kind == "participants":
        _find_weeks(header, free)
    return header


def _find_signal(header: Header, keys: list[str], free: Mapping[int, str]) -> None:
    """Beside weights or visits, a column such as Activity is only a remark."""
    if "date" not in header.at or header.weights:
        return
    for type, fields in SIGNALS.items():
        found = {
            name: at
            for name, headings in fields.items()
            for at, key in enumerate(keys)
            if key in headings.split() and (at in free or header.at.get(name) == at)
        }
        complete = next(iter(fields)) in found and ("value" in found) == ("value" in fields)
        # An appointment book may name the drug too, but not its supply.
        if complete and (not header.has_attendance or found.keys() & {"dose_mg", "days_supply"}):
            header.signal_type, header.signal = type, found
            header.at.pop("status", None)
            return


def _find_metric(header: Header, free: dict[int, str]) -> None:
    metric, value = (
        next((at for at, key in free.items() if key in names), None) for names in (METRICS, VALUES)
    )
    if "date" in header.at and not header.weights and metric is not None and value is not None:
        header.metric, header.weights = metric, [WeightColumn(value, None)]
        del free[metric]


def _find_weeks(header: Header, free: Mapping[int, str]) -> None:
    matches = {at: match for at, key in free.items() if (match := _SINCE_START.fullmatch(key))}
    if len(matches) < 2:  # a lone baseline describes the person
        return
    for at, match in matches.items():
        count, period = int(re.sub(r"\D", "", match["when"]) or 0), match["when"].strip(digits)[0]
        days = count * {"w": 7, "d": 1}.get(period, 0)
        header.since[at] = Since(days, count * (period == "m"))
        if match["unit"]:
            header.units[at] = UNITS[match["unit"]]
        del header.others[at]


def weight_column(at: int, heading: str) -> WeightColumn | None:
    """Of a heading such as `Weight`, `Weight (kg)` or `lb`."""
    match = _WEIGHT.fullmatch(heading_key(heading))
    if not (match and match[0]):
        return None
    return WeightColumn(
        at, "st" if match["both"] else UNITS.get(match["unit"]), bool(match["both"])
    )


def _find_weights(header: Header, mapped: Mapping[int, str], free: Mapping[int, str]) -> None:
    columns = [column for at in free if (column := weight_column(at, header.cells[at]))]
    named = [column for column in columns if free[column.at].startswith(tuple(WEIGHTS.split()))]
    units_only = [column for column in columns if column.unit and column not in named]
    chosen = []
    for index, role in mapped.items():
        if role.startswith("weight"):
            in_heading = re.search(rf"[ (_\[]({_UNIT})\W*$", header.cells[index].lower())
            word = role.partition("_")[2] or (in_heading[1] if in_heading else "")
            chosen.append(WeightColumn(index, UNITS.get(word)))
    after_stones = {column.at + 1 for column in named if column.unit == "st"}
    named += [column for column in units_only if column.unit == "lb" and column.at in after_stones]
    header.weights = chosen or named or units_only
    by_unit: dict[Unit | None, int] = {}
    for column in header.weights:
        if (first := by_unit.setdefault(column.unit, column.at)) != column.at:
            header.rivals.append(("weight", first, column.at))


def _fits(layout: Layout, cells: list[str], keys: list[str]) -> bool:
    marked = all(any(key.startswith(mark) for key in keys) for mark in layout.marks.split())
    if layout.personal and any(key in TIERS["participant_id"] and key != "id" for key in keys):
        return False
    return marked and {*layout.spelled.split()} <= {*cells}


def _mapping(columns: Mapping[str, str]) -> dict[str, str]:
    """Either side of the setting may be the heading: `Mass = "weight"` or `weight = "Mass"`."""
    mapping = {}
    for left, right in columns.items():
        # In `participant_id = "email"`, both sides could be a use.
        forwards = right in MAPPABLE and not (left in ROLES and right in _CONTACTS)
        heading, role = (left, right) if forwards else (right, left)
        if role not in MAPPABLE:
            raise Unreadable(f"[columns] has {left} = {right}. Use one of {', '.join(MAPPABLE)}.")
        mapping[heading_key(heading)] = role
    return mapping
