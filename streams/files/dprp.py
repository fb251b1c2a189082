"""The files that US programs submit to the CDC's Diabetes Prevention Recognition Program."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from streams.events.parse import BadEvent
from streams.events.schema import CLINIC, Appointment, Enrolled, Measurement, Profile, WeighIn
from streams.events.words import squeeze
from streams.files import entry_rows
from streams.files.cells import profile_value
from streams.files.dates import OrderSurvey
from streams.files.entry_rows import minutes_in, time_in, weight_in
from streams.files.layouts import PLACEMENT
from streams.files.rows import Item, Table

_CORE_SESSIONS = 26  # higher numbers are codes that many sessions share
_DELIVERY = {"1": "in_person", "2": "online", "3": "distance"}
_TYPES = {"c": "core", "cm": "core_maintenance", "om": "ongoing_maintenance"}
_SEX = {"1": "male", "2": "female", "m": "male", "f": "female", "male": "male", "female": "female"}
_ANSWERS = {"gluctest": "blood_test", "gdm": "gestational_diabetes", "risktest": "risk_test"}
_USES = {
    **dict.fromkeys(("age", "sex", "height", *_ANSWERS), "profile"),
    "a1c": "HbA1c",
    "orgcode": "organisation",
    "dmode": "delivery mode",
    "sessid": "session number",
    "sesstype": "session type",
}


def survey(table: Table, dates: OrderSurvey) -> None:
    entry_rows.survey(table, dates)
    for at, heading in table.header.others.items():
        if use := _USES.get(squeeze(heading)):
            table.uses[at] = use
    if "group" not in table.header.at:
        table.found.notes.append("without COHORTID, missed sessions cannot be worked out.")


def read(table: Table) -> Iterator[Item]:
    columns = {squeeze(table.header.cells[at]): at for at in table.uses}
    regular, renamed, make_ups = set[tuple[str, str]](), set[str](), list[Appointment]()
    for number, cells in table.rows():
        table.found.rows += 1
        coded = dict.fromkeys(_USES, "")
        coded |= {name: str(profile_value(cells[at])).lower() for name, at in columns.items()}
        coded["orgcode"] = re.sub(r"^0+|[,. ](?=\d{3}\b)", "", coded["orgcode"])
        minutes, fault = minutes_in(table, cells)
        try:
            table.check(cells)
            given, day = table.who(cells), time_in(table, cells)[:10]
            who = table.cohorts.id_for(given, coded["orgcode"])
            placement = {role: table.cell(cells, role) or None for role in PLACEMENT}
            session = _session(coded) | {"activity_minutes": minutes, "cohort": placement["group"]}
            visit = table.event(Appointment, who, day, **session)
            enrolment = table.event(Enrolled, who, day, profile=_profile(coded), **placement)
        except BadEvent as error:
            yield table.rejection(number, cells, error)
            continue
        table.cohorts.add(enrolment, visit)
        renamed |= {who} - {table.cohorts.earlier.record_of(given)}
        if visit.make_up:
            make_ups.append(visit)
        else:
            regular.add((who, day))
            yield visit
        if not isinstance(hba1c := profile_value(coded["a1c"]), str) and 2 < hba1c < 20:
            yield table.event(Measurement, who, day, kind="hba1c", value=hba1c)
        # They came, even if the weight or the minutes are mistyped.
        if fault:
            yield table.rejection(number, cells, fault)
        try:
            if amount := weight_in(table, cells):
                # Away from the classroom, people report their own weight.
                source = CLINIC if coded["dmode"] in ("", "1") else None
                weight, unit = amount
                yield table.event(WeighIn, who, day, weight=weight, unit=unit, source=source)
        except BadEvent as error:
            yield table.rejection(number, cells, error)
    for visit in make_ups:
        # Without an id, a make-up could say just what that day's regular session says.
        id = f"make-up/{visit.time}/{visit.activity_minutes}"
        yield (
            replace(visit, event_id=id) if (visit.participant_id, visit.time) in regular else visit
        )
    if renamed:
        table.found.notes.append(
            f"{len(renamed):,} of its ids are taken under another ORGCODE. They are other people, "
            f"and get the code in front, as in {min(renamed)}."
        )


def _session(coded: dict[str, str]) -> dict[str, object]:
    id, kind = coded["sessid"], squeeze(coded["sesstype"])
    is_core = id.isdecimal() and len(id) < 3 and 0 < int(id) <= _CORE_SESSIONS
    return {
        "status": "attended",
        "source": CLINIC,
        "make_up": kind.startswith("mu"),
        "delivery": _DELIVERY.get(coded["dmode"]),
        "session_type": _TYPES.get(kind.removeprefix("mu")),
        "session_number": int(id) if is_core else None,
    }


def _profile(coded: dict[str, str]) -> Profile:
    profile: Profile = {
        name: coded[column] == "1"
        for column, name in _ANSWERS.items()
        if coded[column] in ("1", "2")
    }
    if organisation := coded["orgcode"]:
        profile["orgcode"] = organisation
    if not isinstance(years := profile_value(coded["age"]), str) and 0 < years < 126:
        profile["age"] = years
    if coded["sex"] in _SEX:
        profile["sex"] = _SEX[coded["sex"]]
    if not isinstance(inches := profile_value(coded["height"]), str) and 30 <= inches < 99:
        profile["height_cm"] = round(inches * 2.54, 1)
    return profile
