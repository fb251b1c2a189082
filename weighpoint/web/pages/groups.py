"""Attendance for a whole group at once."""

from datetime import date
from uuid import uuid4

from fastapi import APIRouter, Request, Response

from streams.database import roster
from weighpoint.web import commands, sheet, words
from weighpoint.web.desk import Desk
from weighpoint.web.guard import Posted, Staff, filled
from weighpoint.web.render import done, link, page
from weighpoint.web.site import TheSite

MOST_MEMBERS = 500
_CELLS = {"status": "status", "weight": "weight", "was_status": "was", "was_weight": "weighed"}
router = APIRouter()


@router.get("/attendance")
def show(
    request: Request, site: TheSite, who: Staff, group: str | None = None, on: date | None = None
) -> Response:
    desk, on = Desk(site, who), on or site.today()
    groups = roster.groups(site.db, desk.scope(None))
    group = group or next(iter(groups), "")
    ids = roster.page(site.db, roster.Filters(desk.scope(None), group=group), MOST_MEMBERS)
    lines = _lines(desk, ids, group, on)
    desk.listing([line.person for line in lines])
    return page(
        request,
        "attendance",
        lines=lines,
        marks=sheet.MARKS,
        groups=groups,
        group=group,
        on=on,
        cut_at=len(ids) if len(ids) == MOST_MEMBERS else None,
    )


@router.post("/attendance")
def mark(
    request: Request, site: TheSite, who: Staff, group: str, on: date, form: Posted
) -> Response:
    desk, fields, rows = Desk(site, who), filled(form), dict[str, commands.Mark]()
    sheet_id = fields.get("request_id", uuid4().hex)[:40]
    common = {"on": on, "unit": site.unit, "anyway": "anyway" in fields}
    for number, id in enumerate(map(str, form.getlist("id"))):
        cells = {name: fields.get(f"{box}-{number}") for name, box in _CELLS.items()}
        row = commands.Mark.model_validate(cells | common | {"request_id": f"{sheet_id}-{number}"})
        if (row.status, row.weight) != (row.was_status, row.was_weight):
            rows[id] = row
    desk.change(list(rows.items()))

    message = f"Saved for {words.people(len(rows))}." if rows else "Nothing was changed."
    if held := [line.person for line in _lines(desk, list(rows), group, on) if line.held_because]:
        message += f" Check the held weight of {words.people(len(held))}."
    return done(request, message, link("/attendance", group=group, on=on))


def _lines(desk: Desk, ids: list[str], group: str, on: date) -> list[sheet.Line]:
    site = desk.site
    theirs = [each for each in site.people.whole(ids) if desk.sees(each)]
    return sheet.lines(theirs, group, on, site.config.rules, site.unit)
