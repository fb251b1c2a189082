from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from streams.database import lists
from streams.delivery.wording import KINDS
from weighpoint.web import views
from weighpoint.web.desk import Desk
from weighpoint.web.guard import Staff
from weighpoint.web.render import page
from weighpoint.web.site import TheSite

PAGE_SIZE = 25
EVERY_COACH = "*"
_MENU_COACHES = 200
router = APIRouter()

Search = Annotated[str, Query(max_length=200)]
PageNumber = Annotated[int, Query(alias="page", ge=1, le=100_000)]


@router.get("/")
def worklist(
    request: Request,
    site: TheSite,
    who: Staff,
    coach: str = EVERY_COACH,
    kind: lists.Filter | None = None,
    q: Search = "",
    number: PageNumber = 1,
) -> Response:
    return _listing(
        request, Desk(site, who), "worklist", kind or "worklist", coach, kind, q.strip(), number
    )


@router.get("/participants")
def roster(
    request: Request,
    site: TheSite,
    who: Staff,
    coach: str = EVERY_COACH,
    q: Search = "",
    number: PageNumber = 1,
) -> Response:
    desk = Desk(site, who)
    return _listing(request, desk, "roster", "roster", coach, None, q.strip(), number)


def _listing(
    request: Request,
    desk: Desk,
    template: str,
    name: lists.List,
    coach: str,
    kind: lists.Filter | None,
    search: str,
    number: int,
) -> Response:
    site, scope = desk.site, desk.scope(None if coach == EVERY_COACH else coach)
    found, more = desk.page(name, scope, search, number, PAGE_SIZE)
    manager, config, counts = desk.who.role == "manager", site.config, lists.counts(site.db, scope)
    return page(
        request,
        template,
        rows=views.rows(found, config),
        query={"coach": scope if manager else None, "kind": kind, "q": search or None},
        number=number,
        more=more,
        total=counts["worklist"],
        counts={each: counts[each] for each in KINDS},
        anyone=bool(lists.page(site.db, "roster", desk.scope(None), 1)),
        coaches=_menu(site.coaches(), scope) if manager else [],
        warnings=site.warnings(desk.who.coach),
        notice=config.models.notice(config.rules.alert_on_starters),
        url=site.url,
    )


def _menu(coaches: list[str], chosen: str | None) -> list[str]:
    """More than a menu can hold are chosen on the Program page."""
    if len(coaches) <= _MENU_COACHES:
        return coaches
    return sorted({lists.UNASSIGNED, chosen or lists.UNASSIGNED})
