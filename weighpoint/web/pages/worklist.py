from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from streams.delivery.wording import KINDS
from streams.store import lists, people
from weighpoint.web import views
from weighpoint.web.desk import Desk
from weighpoint.web.guard import Staff
from weighpoint.web.render import page
from weighpoint.web.site import TheSite

PAGE_SIZE = 25
COUNTED = 1000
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
    desk, name = Desk(site, who), lists.having(kind) if kind else lists.WORKLIST
    return _listing(request, desk, "worklist", name, coach, kind, q.strip(), number)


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
    return _listing(request, desk, "roster", lists.ROSTER, coach, None, q.strip(), number)


def _listing(
    request: Request,
    desk: Desk,
    template: str,
    name: str,
    coach: str,
    kind: lists.Filter | None,
    search: str,
    number: int,
) -> Response:
    site, scope = desk.site, desk.scope(None if coach == EVERY_COACH else coach)
    found, more = desk.page(name, scope, search, number, PAGE_SIZE)

    def count(name: str) -> int:
        return people.count_up_to(site.store, lists.of(name, scope), COUNTED)

    manager, rules = desk.who.role == "manager", site.engine.rules
    return page(
        request,
        template,
        rows=views.rows(found, rules, site.models),
        query={"coach": scope if manager else None, "kind": kind, "q": search or None},
        number=number,
        more=more,
        counted=COUNTED,
        total=count(lists.WORKLIST),
        counts={each: count(lists.having(each)) for each in KINDS},
        anyone=bool(site.store.listed(lists.of(lists.ROSTER, desk.scope(None)), limit=1)),
        partial_search=bool(search)
        and bool(site.store.listed(lists.of(lists.ROSTER, scope), limit=1, offset=people.SEARCHED)),
        coaches=_menu(site.coaches(), scope) if manager else [],
        warnings=site.warnings(desk.who.coach),
        notice=site.models.notice(rules.alert_on_starters),
        url=site.url,
    )


def _menu(coaches: list[str], chosen: str | None) -> list[str]:
    """More than a menu can hold are chosen on the Program page."""
    if len(coaches) <= _MENU_COACHES:
        return coaches
    return sorted({lists.UNASSIGNED, chosen or lists.UNASSIGNED})
