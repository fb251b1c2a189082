"""Two records are shown side by side, and merged only on a second request."""

from fastapi import APIRouter, Depends, Request, Response

from streams.database import lists
from streams.engine.merge import merge
from weighpoint.web import views
from weighpoint.web.desk import Desk
from weighpoint.web.guard import Manager, Posted, filled, not_in_demo
from weighpoint.web.render import done, link, page
from weighpoint.web.site import TheSite

router = APIRouter()

_FOUND = 20


@router.get("/merge")
def choose(
    request: Request, site: TheSite, who: Manager, id: str, other: str = "", q: str = ""
) -> Response:
    desk = Desk(site, who)
    records = map(desk.view, dict.fromkeys([id, other or id]))
    pair = [views.detail(each, desk) for each in records]
    ids = lists.search(site.db, "roster", None, q[:200], _FOUND) if q.strip() else []
    found = desk.listing(site.people.some([each for each in ids if each != id]))
    return page(request, "merge", pair=pair, q=q, found=found)


@router.post("/merge", dependencies=[Depends(not_in_demo)])
def merge_them(request: Request, site: TheSite, who: Manager, form: Posted) -> Response:
    ids, kept = [str(each) for each in form.getlist("id")], filled(form).get("kept", "")
    other = next((id for id in ids if id != kept), kept) if kept in ids else kept
    if site.people.situation().aliases.get(other) != kept:  # else it is a double click
        site.audit.note(who, "merged", [other, kept])
        merge(site.engine, other, kept, who.name)
    return done(request, f"{other} is now part of this record.", link("/participant", id=kept))
