"""The program report, for managers: the page that the command writes, and its files."""

import io
import threading
from zipfile import ZIP_DEFLATED, ZipFile

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from weighpoint.web.guard import Manager
from weighpoint.web.site import Site, TheSite

# The report holds its own style and figures, and needs nothing else.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
_one_at_a_time = threading.Lock()  # it loads everyone, and Matplotlib is not safe across threads
router = APIRouter()


@router.get("/program/report")
def report(site: TheSite, _: Manager) -> Response:
    return HTMLResponse(_files(site)["program.html"], headers={"Content-Security-Policy": _POLICY})


@router.get("/program/report.zip")
def report_with_numbers(site: TheSite, _: Manager) -> Response:
    packed = io.BytesIO()
    with ZipFile(packed, "w", ZIP_DEFLATED) as archive:
        for name, text in _files(site).items():
            archive.writestr(name, text)
    download = {"Content-Disposition": f'attachment; filename="program-{site.today()}.zip"'}
    return Response(packed.getvalue(), headers=download, media_type="application/zip")


def _files(site: Site) -> dict[str, str]:
    # Imported here, so that a server loads pandas and Matplotlib only if someone asks.
    from trainers.reports.program import program_report
    from trainers.reports.source import Source
    from weighpoint.report_files import report_files

    with _one_at_a_time:
        source = Source(list(site.people.everyone()), site.config.rules, lived=True)
        files = report_files(program_report(source, site.settings.train))
    return {name: text for name, text in files.items() if text}
