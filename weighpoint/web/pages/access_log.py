"""The record of who saw and changed whom."""

import csv
import io
from collections.abc import Iterator
from datetime import date, datetime
from typing import Literal
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from streams.events.times import midnight, to_day
from weighpoint.tables import cell
from weighpoint.web import audit
from weighpoint.web.guard import Manager
from weighpoint.web.pages.worklist import PageNumber, Search
from weighpoint.web.render import page
from weighpoint.web.site import TheSite

_PAGE = 100
_AT_ONCE = 5000
router = APIRouter()


@router.get("/audit")
def access_log(
    request: Request,
    site: TheSite,
    _: Manager,
    q: Search = "",
    by: str = "",
    on: date | Literal[""] = "",
    number: PageNumber = 1,
) -> Response:
    labels, text, zone = site.accounts.token_labels(), q.strip(), site.config.rules.timezone
    tokens = [name for name, label in labels.items() if text.casefold() in label.casefold()]
    search = audit.Search(text, tokens, by or None)
    if on:
        day = min(to_day(on), to_day(site.today()) + 1)  # the calendar's last day has no next
        search = search._replace(since=midnight(day, zone), before=midnight(day + 1, zone))
    entries = site.audit.find(search, _PAGE + 1, (number - 1) * _PAGE)
    users = sorted(user.who.name for user in site.accounts.users.all().values())
    return page(
        request,
        "audit",
        entries=entries[:_PAGE],
        number=number,
        more=len(entries) > _PAGE,
        query={"q": text or None, "by": by or None, "on": on or None},
        actors={"": "Anyone"} | {name: name for name in users} | labels,
        zone=zone,
    )


@router.get("/audit.csv")
def access_table(site: TheSite, who: Manager) -> Response:
    zone = ZoneInfo(site.config.rules.timezone)

    def row(entry: audit.Entry) -> Iterator[object]:
        at = datetime.fromtimestamp(entry.at, zone).isoformat(timespec="seconds")
        return map(cell, (at, *entry[1:]))

    def chunks() -> Iterator[str]:
        yield "time,who,did,participant_id\r\n"
        for entries in site.audit.pages(_AT_ONCE):
            csv.writer(text := io.StringIO()).writerows(map(row, entries))
            yield text.getvalue()

    site.audit.note(who, "downloaded the access log")
    headers = {"Content-Disposition": 'attachment; filename="access-log.csv"'}
    return StreamingResponse(chunks(), media_type="text/csv", headers=headers)
