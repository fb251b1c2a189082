"""A file is read and previewed first, and applied only on a second request."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, Field
from starlette.datastructures import UploadFile

from streams.engine import importing
from streams.errors import Unreadable
from streams.events.schema import Event, Unit
from streams.files.options import DateOrder, ReadOptions, Unclear
from streams.files.reading import Reading
from weighpoint.web.audit import LISTED
from weighpoint.web.guard import Manager, Posted, filled, not_in_demo
from weighpoint.web.render import done, page
from weighpoint.web.site import Site, TheSite
from weighpoint.web.uploads import Upload

router = APIRouter()


class _Answers(BaseModel):
    """What a file may not say about itself."""

    unit: Unit | None = None
    date_order: DateOrder | None = None
    timezone: str | None = None
    encoding: str | None = Field(default=None, pattern=r"^[\w -]+$")
    participant: str | None = None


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
    shown = {"key": key, "file_name": waiting.name}
    try:
        reading = _read(site, waiting, answers)
    except Unreadable as error:
        asked = error.option if isinstance(error, Unclear) else None
        return _page(request, site, answers, 400, error=str(error), asked=asked, **shown)

    if "apply" not in fields:
        preview = importing.preview(reading, site.people, site.config.rules)
        site.audit.note_daily(who, LISTED, [each.participant_id for each in preview.corrections])
        return _page(request, site, answers, reading=reading, preview=preview, **shown)

    def note(batch: list[Event]) -> None:
        site.audit.note(who, "uploaded", {event.participant_id for event in batch})

    outcomes = importing.apply(reading, site.engine, who.name, note)
    site.uploads.drop(key)
    counts = [f"{count:,} {outcome}" for outcome, count in outcomes.items()]
    return done(
        request, f"Imported: {', '.join([*counts, f'{reading.rejected:,} rejected'])}.", "/"
    )


def _read(site: Site, upload: Upload, answers: _Answers) -> Reading:
    options = ReadOptions(**answers.model_dump(), columns=site.settings.columns)
    with TemporaryDirectory() as folder:
        (path := Path(folder, "upload")).write_bytes(upload.data)
        rules, now = site.config.rules, site.engine.clock()
        return importing.read_files([path], options, rules, now, name=upload.name)


def _page(
    request: Request, site: Site, answers: _Answers, status: int = 200, **values: Any
) -> Response:
    blank = dict.fromkeys(("error", "asked", "key", "file_name", "reading", "preview"))
    most_mb = site.settings.max_body_mb
    return page(request, "upload", status, answers=answers, most_mb=most_mb, **blank | values)
