"""A class as a whole: its attendance sheet, its calendar and its progress."""

from bisect import bisect_left
from datetime import date
from functools import partial
from statistics import mode
from uuid import uuid4

from fastapi import APIRouter, HTTPException, Request, Response

from streams.database import calendars as stored
from streams.database import roster
from streams.engine.batch import Batch
from streams.engine.classes import take_stock
from streams.events.schema import Unit
from streams.events.times import to_date, to_day
from streams.monitor.participant import Participant
from weighpoint.web import calendars, commands, progress, sheet, words
from weighpoint.web.desk import Desk
from weighpoint.web.guard import Posted, Staff, filled
from weighpoint.web.render import done, link, page
from weighpoint.web.site import Site, TheSite

# For each cell of a row, the field that says what the sheet showed in it.
_SHOWN = {"status": "was", "weight": "weighed", "minutes": "timed", "make_up": "made_up"}
router = APIRouter()


@router.get("/attendance")
def show(
    request: Request, site: TheSite, who: Staff, group: str | None = None, on: date | None = None
) -> Response:
    desk = Desk(site, who)
    scope = desk.scope(None)
    groups = [*dict.fromkeys(roster.groups(site.db, scope) + stored.former_groups(site.db, scope))]
    group, due = calendars.sheet_due(site, [group] if group else groups, scope)
    on, ids = on or due, stored.members(site.db, group, scope)
    lines, unit = _lines(desk, ids[: sheet.MOST_MEMBERS], group, on)
    desk.listing([line.person for line in lines])
    sessions = list(map(to_date, calendars.calendar_of(site, group).sessions if ids else ()))
    nearest = bisect_left(sessions, on)
    return page(
        request,
        "attendance",
        lines=lines,
        unit=unit,
        marks=sheet.MARKS,
        groups=groups,
        group=group,
        on=on,
        sessions=sessions,
        nearby=sessions[max(nearest - 1, 0) : nearest + 2],
        reminders=[each for each in calendars.reminders(site, scope) if each != (group, [on])],
        cut_at=sheet.MOST_MEMBERS if len(ids) > sheet.MOST_MEMBERS else None,
    )


@router.post("/attendance")
def mark(
    request: Request, site: TheSite, who: Staff, group: str, on: date, form: Posted
) -> Response:
    desk, fields, rows = Desk(site, who), filled(form), dict[str, commands.Mark]()
    sheet_id = fields.get("request_id", uuid4().hex)[:40]
    blank = dict.fromkeys(_SHOWN) | {"make_up": False}
    common = {"on": on, "unit": fields.get("unit", site.unit), "anyway": "anyway" in fields}
    for number, id in enumerate(map(str, form.getlist("id"))):
        now = {cell: fields.get(f"{cell}-{number}", blank[cell]) for cell in _SHOWN}
        was = {f"was_{c}": fields.get(f"{box}-{number}", blank[c]) for c, box in _SHOWN.items()}
        row = commands.Mark.model_validate(
            {**now, **was, **common, "request_id": f"{sheet_id}-{number}"}
        )
        if any(getattr(row, cell) != getattr(row, f"was_{cell}") for cell in _SHOWN):
            rows[id] = row
    desk.change(list(rows.items()))
    if rows and calendars.calendar_of(site, group).sessions:
        _follow_calendar(site, group)

    message = f"Saved for {words.people(len(rows))}." if rows else "Nothing was changed."
    lines, _ = _lines(desk, list(rows), group, on)
    if held := [line for line in lines if line.held_because]:
        message += f" Check the held weight of {words.people(len(held))}."
    return done(request, message, link("/attendance", group=group, on=on))


@router.get("/class")
def show_class(request: Request, site: TheSite, who: Staff, group: str) -> Response:
    desk = Desk(site, who)
    members, calendar = _members(desk, group), calendars.calendar_of(site, group)
    seen = {each.id for each in desk.listing([m for m in members if m.details.group == group])}
    theirs = [each for each in progress.of_class(site, members) if each.member.id in seen]

    awaited = calendars.awaited(calendar, desk.scope(None))

    def standing(day: int) -> str:
        if day in calendar.entered:
            return "Partly entered" if day in awaited else "Entered"
        if day not in awaited:
            return "Nobody expected"
        return "Not entered" if day < to_day(site.today()) else ""

    met = calendars.days_met(members, group)
    return page(
        request,
        "class",
        group=group,
        sessions={to_date(day): standing(day) for day in calendar.sessions},
        met=[to_date(day) for day in met if day not in calendar.sessions],
        progress=sorted(theirs, key=lambda each: (not each.nearly_there, each.who.casefold())),
    )


@router.post("/class")
def edit_calendar(
    request: Request, site: TheSite, who: Staff, group: str, form: Posted
) -> Response:
    desk = Desk(site, who)
    members = _members(desk, group)
    # The calendar decides who has missed a session, so it is for those who run the class now.
    if not desk.runs(group):
        raise HTTPException(403, "None of your people is in this class now. Ask a manager.")
    met = calendars.days_met(members, group)
    edit = calendars.read_edit(filled(form))
    change = partial(calendars.edited, edit=edit, met=met, today=site.today())
    stored.change(site.db, group, change, site.engine.clock())
    site.audit.note(who, f"changed the calendar of {group}")
    _follow_calendar(site, group)
    return done(request, "The calendar is saved.", link("/class", group=group))


def _lines(desk: Desk, ids: list[str], group: str, on: date) -> tuple[list[sheet.Line], Unit]:
    """A class shares one scale, so the unit is that of most members' program."""
    site = desk.site
    theirs = [each for each in site.people.whole(ids) if desk.sees(each)]
    unit = site.unit_of(mode(each.program for each in theirs) if theirs else None)
    return sheet.lines(theirs, group, on, site.programs, unit), unit


def _members(desk: Desk, group: str) -> list[Participant]:
    """All of them, if any is this user's."""
    db = desk.site.db
    if not stored.members(db, group, desk.scope(None)):
        raise HTTPException(404, "There is no such class among yours.")
    return desk.site.people.whole(stored.members(db, group)[: sheet.MOST_MEMBERS])


def _follow_calendar(site: Site, group: str) -> None:
    """The survey would do this too, but the next page should show it."""
    take_stock(site.people, site.engine.clock(), [group])
    site.engine.apply(Batch(ids=stored.members(site.db, group)[: sheet.MOST_MEMBERS]))
