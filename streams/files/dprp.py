"""The files that US programs submit to the CDC's Diabetes Prevention Recognition Program.

They have a row for each session attended, so misses are worked out from the rest of the cohort.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import NamedTuple

from streams.events.parse import BadEvent
from streams.events.schema import CLINIC, Profile
from streams.events.words import squeeze
from streams.files.cells import profile_value
from streams.files.entry_rows import minutes_in, time_in, weight_in
from streams.files.rows import Item, Table

_CORE_SESSIONS = 26  # higher numbers are codes that many sessions share
_MADE_UP_EARLY = timedelta(days=31)
_IN_PERSON, _ONLINE = "1", "2"
_SEX = {"1": "male", "2": "female", "m": "male", "f": "female", "male": "male", "female": "female"}


class Session(NamedTuple):
    day: str
    number: int | None
    made_up: bool


@dataclass
class Member:
    first: tuple[str, int, list[str]]  # their earliest row: its day, number and cells
    sessions: list[Session] = field(default_factory=list)


def read(table: Table) -> Iterator[Item]:
    columns = {squeeze(name): at for at, name in table.header.others.items()}

    def coded(cells: list[str], name: str) -> str:
        return str(profile_value(cells[columns[name]])).lower() if name in columns else ""

    members: dict[tuple[str, str], Member] = {}
    meetings: defaultdict[str, dict[str, int | None]] = defaultdict(dict)
    organisations: dict[str, str] = {}
    for number, cells in table.rows():
        table.found.rows += 1
        try:
            table.check(cells)
            who, day = table.who(cells), time_in(table, cells)[:10]
            organisation, mode = coded(cells, "orgcode").lstrip("0"), coded(cells, "dmode")
            if organisation and organisations.setdefault(who, organisation) != organisation:
                raise BadEvent(f"{who} is also an id under another ORGCODE")
            # Away from the classroom, people report their own weight.
            source = CLINIC if mode in ("", _IN_PERSON) else None
            table.event("appointment", who, day, status="attended")  # checks the id and the day
        except BadEvent as error:
            yield table.rejection(number, error)
            continue
        yield from _attendance(table, number, cells, who, day, source)

        id = coded(cells, "sessid")
        core = int(id) if id.isdecimal() and len(id) < 3 and 0 < int(id) <= _CORE_SESSIONS else None
        session = Session(day, core, coded(cells, "sesstype").startswith("mu"))
        cohort = f"{organisations.get(who)}/{table.cell(cells, 'group')}"
        member = members.setdefault((who, cohort), Member((day, number, cells)))
        member.first = min(member.first, (day, number, cells))
        member.sessions.append(session)
        if table.cell(cells, "group") and not session.made_up and mode != _ONLINE:
            meetings[cohort][day] = core

    if "group" not in table.header.at:
        table.found.notes.append("without COHORTID, missed sessions cannot be worked out.")
    # Someone who moves to another cohort misses nothing more in the one that they left.
    joined = defaultdict(list)
    for (who, _), member in members.items():
        joined[who].append(member.first[0])
    for (who, cohort), member in members.items():
        first, number, cells = member.first
        left = min((day for day in joined[who] if day > first), default="9999")
        held = {day: core for day, core in meetings[cohort].items() if first < day < left}
        for day, status in _absences(member.sessions, held).items():
            yield table.event("appointment", who, day, status=status, source=CLINIC)
        try:
            profile = _profile(coded(cells, "age"), coded(cells, "sex"), coded(cells, "height"))
            yield table.enrolment(cells, first, profile=profile, details_only=False)
        except BadEvent as error:
            yield table.rejection(number, error)


def _attendance(
    table: Table, number: int, cells: list[str], who: str, day: str, source: str | None
) -> Iterator[Item]:
    """They came, even if the weight or the minutes are mistyped."""
    visit = {"status": "attended", "source": CLINIC}
    try:
        yield table.event(
            "appointment", who, day, activity_minutes=minutes_in(table, cells), **visit
        )
    except BadEvent as error:
        yield table.event("appointment", who, day, **visit)
        yield table.rejection(number, error)
    try:
        if amount := weight_in(table, cells):
            yield table.event("weigh_in", who, day, weight=amount[0], unit=amount[1], source=source)
    except BadEvent as error:
        yield table.rejection(number, error)


def _absences(sessions: list[Session], meetings: dict[str, int | None]) -> dict[str, str]:
    """A session that was made up is `cancelled`, which corrects a miss from an earlier file."""
    came = {session.day for session in sessions}
    covered = {session.number for session in sessions} - {None}
    away = {
        day: "cancelled" if number in covered else "missed"
        for day, number in sorted(meetings.items())
        if day not in came
    }
    # A make-up that names no session stands for the latest miss before it, or one just ahead.
    for day in sorted(s.day for s in sessions if s.made_up and s.number is None):
        soon = (date.fromisoformat(day) + _MADE_UP_EARLY).isoformat()
        missed = [each for each, status in away.items() if status == "missed" and each <= soon]
        if missed:
            away[max((each for each in missed if each < day), default=missed[0])] = "cancelled"
    return away


def _profile(age: str, sex: str, height: str) -> Profile:
    profile: Profile = {}
    if not isinstance(years := profile_value(age), str) and 0 < years < 126:
        profile["age"] = years
    if sex in _SEX:
        profile["sex"] = _SEX[sex]
    if not isinstance(inches := profile_value(height), str) and 30 <= inches < 99:
        profile["height_cm"] = round(inches * 2.54, 1)
    return profile
