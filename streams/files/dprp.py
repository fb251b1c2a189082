"""The files that US programs submit to the CDC's Diabetes Prevention Recognition Program."""

from collections.abc import Iterator

from streams.events.parse import BadEvent
from streams.events.schema import CLINIC, Enrolled, Profile
from streams.events.words import squeeze
from streams.files import entry_rows
from streams.files.cells import profile_value
from streams.files.cohorts import Session
from streams.files.dates import OrderSurvey
from streams.files.entry_rows import minutes_in, time_in, weight_in
from streams.files.rows import Item, Table

_CORE_SESSIONS = 26  # higher numbers are codes that many sessions share
_IN_PERSON, _ONLINE = "1", "2"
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
    regular, renamed, make_ups = set[tuple[str, str]](), set[str](), []
    for number, cells in table.rows():
        table.found.rows += 1
        coded = dict.fromkeys(_USES, "")
        coded |= {name: str(profile_value(cells[at])).lower() for name, at in columns.items()}
        try:
            table.check(cells)
            given, day = table.who(cells), time_in(table, cells)[:10]
            who = table.cohorts.id_for(given, coded["orgcode"].lstrip("0"))
            table.event("appointment", who, day, status="attended")  # checks the id and the day
            details = {"coach": table.cell(cells, "coach"), "group": table.cell(cells, "group")}
            enrolment = table.event(
                "enrolled",
                who,
                day,
                profile=_profile(coded),
                **{name: value for name, value in details.items() if value},
            )
        except BadEvent as error:
            yield table.rejection(number, cells, error)
            continue
        assert isinstance(enrolment, Enrolled)
        id, made_up = coded["sessid"], coded["sesstype"].startswith("mu")
        core = int(id) if id.isdecimal() and len(id) < 3 and 0 < int(id) <= _CORE_SESSIONS else None
        in_class = not made_up and coded["dmode"] != _ONLINE
        table.cohorts.add(enrolment, Session(day, core, made_up, in_class))
        if not isinstance(hba1c := profile_value(coded["a1c"]), str) and 2 < hba1c < 20:
            yield table.event("measurement", who, day, kind="hba1c", value=hba1c)
        renamed |= {who} - {given}
        # Away from the classroom, people report their own weight.
        row = number, cells, who, day, CLINIC if coded["dmode"] in ("", _IN_PERSON) else None
        if made_up:
            make_ups.append(row)
        else:
            regular.add((who, day))
            yield from _attendance(table, *row)
    for row in make_ups:
        yield from _attendance(table, *row, is_second=row[2:4] in regular)
    if renamed:
        table.found.notes.append(
            f"{len(renamed):,} of its ids are taken under another ORGCODE. They are other people, "
            f"and get the code in front, as in {min(renamed)}."
        )


def _attendance(
    table: Table,
    number: int,
    cells: list[str],
    who: str,
    day: str,
    source: str | None,
    is_second: bool = False,
) -> Iterator[Item]:
    """They came, even if the weight or the minutes are mistyped."""
    minutes, fault = minutes_in(table, cells)
    # Without an id, a make-up could say just what that day's regular session says.
    id = f"make-up/{day}/{minutes}" if is_second else None
    visit = {"status": "attended", "source": CLINIC, "activity_minutes": minutes, "event_id": id}
    yield table.event("appointment", who, day, **visit)
    if fault:
        yield table.rejection(number, cells, fault)
    try:
        if amount := weight_in(table, cells):
            yield table.event("weigh_in", who, day, weight=amount[0], unit=amount[1], source=source)
    except BadEvent as error:
        yield table.rejection(number, cells, error)


def _profile(coded: dict[str, str]) -> Profile:
    profile: Profile = {
        name: coded[column] == "1"
        for column, name in _ANSWERS.items()
        if coded[column] in ("1", "2")
    }
    if organisation := coded["orgcode"].lstrip("0"):
        profile["orgcode"] = organisation
    if not isinstance(years := profile_value(coded["age"]), str) and 0 < years < 126:
        profile["age"] = years
    if coded["sex"] in _SEX:
        profile["sex"] = _SEX[coded["sex"]]
    if not isinstance(inches := profile_value(coded["height"]), str) and 30 <= inches < 99:
        profile["height_cm"] = round(inches * 2.54, 1)
    return profile
