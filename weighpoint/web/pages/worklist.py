from hashlib import blake2b
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response

from streams.database import lists, roster
from streams.delivery.wording import KINDS
from streams.errors import WeighpointError
from streams.events.times import to_day
from streams.monitor import alerts
from streams.monitor.participant import states_of
from weighpoint.web import calendars, views, words
from weighpoint.web.commands import Move
from weighpoint.web.desk import Desk
from weighpoint.web.guard import Manager, Posted, Staff, filled
from weighpoint.web.render import done, link, page
from weighpoint.web.site import TheSite

PAGE_SIZE = 25
EVERY_COACH = "*"
# How many days ago an alert opened. One from a zone further east may have opened tomorrow.
AGES = {
    "0 to 2 days": range(-2, 3),
    "3 to 7 days": range(3, 8),
    "8 to 30 days": range(8, 31),
    "Over 30 days": range(31, 100_000),
}
_MENU_COACHES = 200
router = APIRouter()

Search = Annotated[str, Query(max_length=200)]
PageNumber = Annotated[int, Query(alias="page", ge=1, le=100_000)]


def _chosen(
    site: TheSite,
    who: Staff,
    coach: str = EVERY_COACH,
    status: roster.Standing | Literal[""] = "",
    group: str = "",
    program: str = "",
    q: Search = "",
) -> roster.Filters:
    scope = Desk(site, who).scope(None if coach == EVERY_COACH else coach)
    name = site.program_named(program) if program else None
    return roster.Filters(scope, status or None, group or None, q.strip(), name)


Chosen = Annotated[roster.Filters, Depends(_chosen)]


@router.get("/")
def worklist(
    request: Request,
    site: TheSite,
    who: Staff,
    filters: Chosen,
    kind: lists.Filter | None = None,
    age: str | None = None,
    number: PageNumber = 1,
) -> Response:
    desk, scope, program = Desk(site, who), filters.coach, filters.program
    if kind in alerts.KINDS and age in AGES and not filters.search:
        today, offset = to_day(site.today()), (number - 1) * PAGE_SIZE
        days = range(today - AGES[age][-1], today - AGES[age][0] + 1)
        ids = roster.opened_between(
            site.db, kind, scope, days, PAGE_SIZE + 1, offset, program=program
        )
        found, more = desk.page_of(ids, PAGE_SIZE)
    else:
        age, (found, more) = None, desk.page(kind or "worklist", filters, number, PAGE_SIZE)
    counts = lists.counts(site.db, scope, program=program)
    values: dict[str, Any] = {
        "query": _query(desk, filters) | {"kind": kind, "age": age},
        "number": number,
        "more": more,
        "total": counts["worklist"],
        "counts": {each: counts[each] for each in KINDS},
        "anyone": bool(found or lists.page(site.db, "roster", desk.scope(None), 1)),
        "coaches": _menu(desk, scope),
        "programs": desk.programs(),
        "warnings": site.warnings(who.coach),
        "reminders": calendars.reminders(site, scope),
        "url": site.url,
        "zone": site.config.rules.timezone,
    }
    # The page asks for itself every few seconds, and is written again only if it would differ.
    revision = site.people.last_situation.installation.version
    made_from = values, revision, site.today(), [each.id for each in found]
    headers = states_of(found).headers.tobytes()
    version = blake2b(repr(made_from).encode() + headers, digest_size=16).hexdigest()
    if request.headers.get("x-live") == version:
        return Response(status_code=204)
    return page(request, "worklist", rows=views.rows(found, desk), version=version, **values)


@router.get("/participants")
def participants(
    request: Request, site: TheSite, who: Staff, filters: Chosen, number: PageNumber = 1
) -> Response:
    desk = Desk(site, who)
    found, more = desk.roster(filters, number, PAGE_SIZE)
    return page(
        request,
        "roster",
        rows=views.rows(found, desk),
        query=_query(desk, filters),
        number=number,
        more=more,
        total=roster.count(site.db, filters),
        coaches=_menu(desk, filters.coach),
        programs=desk.programs(),
        heirs=desk.coaches(),
        groups=roster.groups(site.db, desk.scope(None)),
    )


@router.post("/participants")
def move(request: Request, site: TheSite, who: Manager, form: Posted, filters: Chosen) -> Response:
    """Those who are ticked, or everyone whom the filters find."""
    desk, fields, ids = Desk(site, who), filled(form), list(map(str, form.getlist("id")))
    if "all" in fields:
        ids = roster.page(site.db, filters, None)
        if str(len(ids)) != fields["all"]:
            raise WeighpointError("Nobody was moved, because this list has changed. Reload it.")
    if not ids or not fields.keys() & {"coach", "program", "group"}:
        raise WeighpointError("Tick whom to move, and choose where they go.")
    went_to = []
    if "program" in fields:
        went_to.append(name := site.program_named(fields["program"]))
        desk.move(ids, Move(action="move", program=name, keep_dates="keep_dates" in fields))
    if "group" in fields:
        went_to.append(group := desk.group_named(fields["group"]))
        desk.regroup(ids, group)
    if "coach" in fields:
        went_to.append(heir := desk.coach_named(fields["coach"]))
        desk.hand_over(ids, heir)
    message = f"{words.people(len(ids))} moved to {', '.join(went_to)}."
    return done(request, message, link("/participants", **_query(desk, filters)))


def _query(desk: Desk, filters: roster.Filters) -> dict[str, Any]:
    """What links to other pages of the same list have to carry."""
    return {
        "coach": filters.coach if desk.who.role == "manager" else None,
        "program": filters.program,
        "status": filters.status,
        "group": filters.group,
        "q": filters.search or None,
    }


def _menu(desk: Desk, chosen: str | None) -> list[str]:
    """More than a menu can hold are chosen on the Program page."""
    if desk.who.role != "manager":
        return []
    coaches = desk.site.coaches()
    shown = coaches if len(coaches) <= _MENU_COACHES else [lists.UNASSIGNED]
    return sorted({*shown} if chosen is None else {*shown, chosen})
