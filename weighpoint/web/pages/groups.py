"""Attendance for a whole group at once."""

from datetime import date
from uuid import uuid4

from fastapi import APIRouter, Request, Response

from streams.database import lists
from streams.errors import WeighpointError
from streams.events.times import to_day
from streams.monitor.history.entries import KINDS
from streams.monitor.participant import Participant, cohort_of
from streams.monitor.rules import Rules
from weighpoint.web import commands
from weighpoint.web.desk import Desk
from weighpoint.web.guard import Posted, Staff, filled
from weighpoint.web.render import done, link, page
from weighpoint.web.site import TheSite

MOST_MEMBERS = 500
router = APIRouter()


@router.get("/attendance")
def sheet(
    request: Request, site: TheSite, who: Staff, group: str | None = None, on: date | None = None
) -> Response:
    desk, on = Desk(site, who), on or site.today()
    groups = lists.groups(site.db, desk.scope(None))
    group = group or next(iter(groups), None)
    found = lists.members(site.db, group, desk.scope(None), MOST_MEMBERS) if group else []
    members = desk.listing(site.people.some(found))
    marked = _marked(members, site.config.rules, on)
    members.sort(key=lambda each: (each.details.name or each.id).casefold())
    return page(
        request,
        "attendance",
        members=members,
        marked=marked,
        groups=groups,
        group=group,
        on=on,
        most=MOST_MEMBERS,
    )


@router.post("/attendance")
def mark(
    request: Request, site: TheSite, who: Staff, group: str, on: date, form: Posted
) -> Response:
    fields, changes = filled(form), list[tuple[str, commands.Change]]()
    sheet_id = fields.get("request_id", uuid4().hex)[:40]
    for row, id in enumerate(map(str, form.getlist("id"))):
        status, weight = fields.get(f"status-{row}"), fields.get(f"weight-{row}")
        if weight and status not in (None, "attended"):
            raise WeighpointError(f"{id} is marked as {status}, but has a weight.")
        if status := status or (weight and "attended"):
            visit = {"action": "attendance", "status": status, "request_id": f"{sheet_id}-a{row}"}
            if status != fields.get(f"was-{row}"):
                changes.append((id, commands.Attend.model_validate(visit | {"on": on})))
        if weight:
            reading = {"action": "weigh", "weight": weight, "unit": site.settings.display_unit}
            reading |= {"on": on, "staff_measured": True, "request_id": f"{sheet_id}-w{row}"}
            changes.append((id, commands.Weigh.model_validate(reading)))
    Desk(site, who).change(changes)
    count = len({id for id, _ in changes})
    message = f"Saved for {count} {'person' if count == 1 else 'people'}."
    return done(request, message, link("/attendance", group=group, on=on))


def _marked(members: list[Participant], rules: Rules, on: date) -> dict[str, str]:
    if not members:
        return {}
    visits = cohort_of(members, rules).visits
    that_day = visits.days.day == to_day(on)
    marks = zip(visits.days.owner[that_day].tolist(), visits.status[that_day].tolist(), strict=True)
    return {members[owner].id: KINDS[status] for owner, status in marks}
