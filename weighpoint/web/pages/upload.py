"""A file is read and previewed first, and applied only on a second request."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, Field
from starlette.datastructures import UploadFile

from streams.database import imports
from streams.engine import importing
from streams.engine.preview import advice, compare, preview
from streams.engine.undo import undo
from streams.errors import Unreadable
from streams.events.schema import Event, Unit
from streams.files.dates import date_within
from streams.files.options import NOT_USED, DateOrder, ReadOptions, Unclear
from streams.files.reading import Reading
from streams.monitor.rules import PRESETS
from weighpoint.web import words
from weighpoint.web.audit import LISTED, UPLOADED
from weighpoint.web.guard import Manager, Posted, filled, not_in_demo
from weighpoint.web.render import done, page
from weighpoint.web.site import Site, TheSite
from weighpoint.web.uploads import Upload

router = APIRouter()

_IMPORTS_SHOWN, _MOST_MENUS, _ASKED_AT_ONCE = 30, 80, 50
# What a manager may make of a column.
_CHOICES = {
    "participant_id": "Who it is",
    "date": "Date",
    "time": "Time of day",
    "weight": "Weight",
    "weight_kg": "Weight in kilograms",
    "weight_lb": "Weight in pounds",
    "weight_st": "Weight in stones",
    "unit": "Unit of the weight",
    "status": "Attendance, in words",
    "attended": "Attended, yes or no",
    "missed": "Missed, yes or no",
    "cancelled": "Cancelled",
    "deleted": "Deleted",
    "activity_minutes": "Active minutes",
    "enrolled_on": "Date of enrolment",
    "starts_on": "Start date",
    "ends_on": "End date",
    "left_on": "Date of leaving",
    "namesake": "Tells namesakes apart",
    "coach": "Coach",
    "group": "Group",
    "program": "Program",
    "name": "Name",
    "phone": "Phone",
    "email": "Email",
    "profile": "Kept in the profile",
    "ignore": "Leave it out",
}
_USES = _CHOICES | {NOT_USED: "Not used", "meeting": "A meeting"}
# A reader's message ends with advice for the command line, which the form replaces.
_FOR_THE_TERMINAL = re.compile(r"(?:(?<=[.;]) |^)(?:(?![.;] ).)*(?:--[a-z]|weighpoint\.toml).*")
_SET_THE_PRESET = re.compile(r'Set program = "\w+" in weighpoint\.toml\.')


class _Answers(BaseModel):
    """What a file may not say about itself."""

    unit: Unit | None = None
    date_order: DateOrder | None = None
    timezone: str | None = None
    encoding: str | None = Field(default=None, pattern=r"^[\w -]+$")
    participant: str | None = None
    source: str | None = Field(default=None, max_length=200)
    program: str | None = Field(default=None, max_length=60)


@router.get("/upload")
def upload_form(request: Request, site: TheSite, _: Manager) -> Response:
    return _page(request, site, _Answers())


@router.post("/upload", dependencies=[Depends(not_in_demo)])
def upload(request: Request, site: TheSite, who: Manager, form: Posted) -> Response:
    fields, file = filled(form), form.get("file")
    answers, key = _Answers.model_validate(fields), fields.get("upload", "")
    if isinstance(file, UploadFile) and file.filename:
        key = site.uploads.add(who.name, file.filename[:200], file.file.read())
    if (waiting := site.uploads.get(key, who.name)) is None:
        return _page(
            request, site, answers, 400, error="Choose a file. One waits for half an hour."
        )
    if waiting.claimed:
        return done(request, f"{waiting.name} has been imported.", "/")
    shown: dict[str, Any] = {"key": key, "file_name": waiting.name}
    is_new = key != fields.get("upload")
    given = {} if is_new else fields
    mapping = {name: use for name, use in _menus(given, "use:").items() if use in _CHOICES}
    read = partial(_read, site, waiting, answers, people := _menus(given, "who:"))
    reading = read(mapping)
    if is_new and (mapping := imports.mapping_for(site.db, _headings(reading))):
        reading = read(mapping)
    uses = {} if isinstance(reading, Unreadable) else _uses(reading)
    columns = {each: uses.get(each) for each in _headings(reading)}
    shown |= {"columns": columns, "mapping": mapping, "people": people}
    if isinstance(reading, Unreadable):
        asked = reading.option if isinstance(reading, Unclear) else None
        error = _FOR_THE_TERMINAL.sub("", str(reading)) or str(reading)
        return _page(request, site, answers, 400, error=error, asked=asked, **shown)

    if "apply" not in fields or _has_questions(site, reading, "sure" in fields):
        result = preview(reading, site.people, site.config.rules)
        for line in advice(reading, site.people, site.programs):
            result.warnings.append(
                _SET_THE_PRESET.sub("Choose its program below, and preview it again.", line)
            )
        doubts = shown["doubts"] = result.doubts[:_ASKED_AT_ONCE]
        named = [*(each.participant_id for each in result.corrections), *(d.same for d in doubts)]
        site.audit.note_daily(who, LISTED, named)
        return _page(request, site, answers, reading=reading, preview=result, **shown)

    def note(batch: list[Event]) -> None:
        site.audit.note(who, UPLOADED, {event.participant_id for event in batch})

    if not site.uploads.claim(key):
        return done(request, f"{waiting.name} has been imported.", "/")
    try:
        outcomes = importing.apply(reading, site.engine, who.name, note)
    except Exception:
        site.uploads.give_back(key, waiting)  # so that they can try again
        raise
    imports.remember(site.db, _headings(reading), mapping)
    counts = [f"{count:,} {outcome}" for outcome, count in outcomes.items()]
    return done(
        request, f"Imported: {', '.join([*counts, f'{reading.rejected:,} rejected'])}.", "/"
    )


@router.post("/upload/undo", dependencies=[Depends(not_in_demo)])
def undo_import(request: Request, site: TheSite, who: Manager, form: Posted) -> Response:
    id = filled(form).get("import", "")
    site.audit.note(who, "undid an import", imports.people_in(site.db, id))
    people, removed = undo(site.engine, id, who.name)
    message = f"The import is undone. People changed: {len(people):,}. Removed: {removed:,}."
    return done(request, message, "/upload")


def _has_questions(site: Site, reading: Reading, sure: bool) -> bool:
    compared = compare(reading, site.db)
    needs_a_yes = compared.contradiction or compared.going_back
    return bool(reading.doubtful or compared.doubts or (needs_a_yes and not sure))


def _menus(fields: Mapping[str, str], kind: str) -> dict[str, str]:
    """Each is named after its heading, or its id."""
    return {name.removeprefix(kind): each for name, each in fields.items() if name.startswith(kind)}


def _headings(reading: Reading | Unreadable) -> list[str]:
    found: Sequence[str] = getattr(reading, "headings", ())
    if isinstance(reading, Reading):
        found = list(_uses(reading))
    # A sheet gains a column at each meeting, and is still the same sheet.
    return [each for each in dict.fromkeys(found) if each and not date_within(each)][:_MOST_MENUS]


def _uses(reading: Reading) -> dict[str, str]:
    pairs = (pair for found in reading.found for pair in found.columns)
    return {heading: _USES.get(use, words.label(use)) for heading, use in pairs}


def _read(
    site: Site, upload: Upload, answers: _Answers, people: dict[str, str], mapping: dict[str, str]
) -> Reading | Unreadable:
    columns = site.settings.columns | mapping
    options = ReadOptions(**answers.model_dump(), columns=columns, people=people)
    with TemporaryDirectory() as folder:
        (path := Path(folder, "upload")).write_bytes(upload.data)
        rules, now = site.config.rules, site.engine.clock()
        try:
            return importing.read_files([path], options, rules, now, upload.name, site.db)
        except Unreadable as error:
            return error


def _page(
    request: Request, site: Site, answers: _Answers, status: int = 200, **values: Any
) -> Response:
    blank = dict.fromkeys(("error", "asked", "key", "file_name", "reading", "preview", "columns"))
    common = {
        "answers": answers,
        "people": {},
        "programs": {name: name for name in (*site.programs.names, *PRESETS)},
        "most_mb": site.settings.max_body_mb,
        "choices": _CHOICES,
        "imports": imports.listed(site.db)[:_IMPORTS_SHOWN],
    }
    return page(request, "upload", status, **blank | common | values)
