"""Reports for managers: the page that the command writes, and its files."""

import io
import threading
from datetime import date
from typing import Annotated, Literal
from zipfile import ZIP_DEFLATED, ZipFile

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import BaseModel
from sqlalchemy import select

from streams.database import lists
from streams.database.tables import participants
from streams.errors import WeighpointError
from weighpoint.web.guard import Manager
from weighpoint.web.render import page
from weighpoint.web.site import Site, TheSite

# The report holds its own style and figures, and needs nothing else.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
_one_at_a_time = threading.Lock()  # it loads everyone, and Matplotlib is not safe across threads
router = APIRouter()


class _Wanted(BaseModel):
    kind: Literal["program", "share", "cdc", "outreach"] = "program"
    program: str | None = None
    group: str | None = None
    coach: str | None = None
    first: date | None = None
    last: date | None = None


def _wanted(request: Request) -> _Wanted:
    """A browser sends an empty field for one that was left alone."""
    return _Wanted.model_validate({k: v for k, v in request.query_params.items() if v})


Wanted = Annotated[_Wanted, Depends(_wanted)]


@router.get("/program/reports")
def choose(request: Request, site: TheSite, _: Manager) -> Response:
    group = participants.c.group  # a report is often about a group that has finished
    groups = site.db.column(select(group).where(group.is_not(None)).distinct().order_by(group))
    coaches = list(filter(None, lists.coaches(site.db)))
    programs = [site.programs.of(name) for name in lists.programs(site.db, None)]
    return page(
        request,
        "report_choice",
        groups=groups,
        coaches=coaches,
        programs=[each.name for each in programs],
        in_classes=any(each.program == "group" for each in programs),
    )


@router.get("/program/report")
def report(site: TheSite, who: Manager, wanted: Wanted) -> Response:
    (html,) = (text for name, text in _files(site, who, wanted).items() if name.endswith(".html"))
    return HTMLResponse(html, headers={"Content-Security-Policy": _POLICY})


@router.get("/program/report.zip")
def report_with_numbers(site: TheSite, who: Manager, wanted: Wanted) -> Response:
    packed = io.BytesIO()
    with ZipFile(packed, "w", ZIP_DEFLATED) as archive:
        for name, text in _files(site, who, wanted).items():
            archive.writestr(name, text)
    title = "program-to-share" if wanted.kind == "share" else wanted.kind
    download = {"Content-Disposition": f'attachment; filename="{title}-{site.today()}.zip"'}
    return Response(packed.getvalue(), headers=download, media_type="application/zip")


def _files(site: Site, who: Manager, wanted: _Wanted) -> dict[str, str]:
    # Imported here, so that a server loads pandas and Matplotlib only if someone asks.
    from trainers.reports.cdc import cdc_report
    from trainers.reports.choice import Choice
    from trainers.reports.outreach import outreach_report
    from trainers.reports.program import program_report
    from trainers.reports.sharing import shared_program_report
    from trainers.reports.source import Source
    from weighpoint.report_files import report_files

    choice = Choice(wanted.group, wanted.coach, wanted.first, wanted.last, wanted.program)
    if wanted.kind == "outreach" and choice != Choice(program=wanted.program):
        raise WeighpointError(
            "The outreach report is about whole programs. Clear the other choices."
        )
    with _one_at_a_time:
        people, programs = list(site.people.everyone()), site.programs
        source = Source(people, programs.default, lived=True, programs=programs)
        if wanted.kind == "outreach":
            document = outreach_report(source, wanted.program)
        elif wanted.kind == "cdc":
            site.audit.note(who, "read the CDC report, which lists people")
            document = cdc_report(source.only(wanted.program), site.settings.cdc, choice)
        else:
            write = shared_program_report if wanted.kind == "share" else program_report
            document = write(source.only(wanted.program), site.settings.train, choice)
        return {name: text for name, text in report_files(document).items() if text}
