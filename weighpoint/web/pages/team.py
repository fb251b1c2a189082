"""Users, invitations and tokens."""

from typing import Literal
from uuid import uuid4

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, Field

from streams.database import lists
from streams.errors import WeighpointError
from weighpoint.web import words
from weighpoint.web.accounts import INVITATION_DAYS, Role, Who, may_hold
from weighpoint.web.desk import Desk
from weighpoint.web.guard import Manager, Posted, filled, not_in_demo
from weighpoint.web.render import done, page
from weighpoint.web.site import TheSite

_REMEMBERED = 10
router = APIRouter()


class _Grant(BaseModel):
    action: Literal["invite", "token", "reset", "remove", "role", "revoke", "withdraw"]
    role: Role = "coach"
    coach: str | None = Field(None, max_length=200)
    name: str = Field("", max_length=200)
    heir: str | None = Field(None, max_length=200)  # the coach who takes a leaver's people
    keep_feeds: bool = False
    shown: str = Field("", max_length=32)  # names the showing of the page that the form was on


@router.get("/team")
def team(request: Request, site: TheSite, who: Manager) -> Response:
    return _team_page(request, Desk(site, who))


@router.post("/team", dependencies=[Depends(not_in_demo)])
def change_team(request: Request, site: TheSite, who: Manager, form: Posted) -> Response:
    grant, accounts, desk = _Grant.model_validate(filled(form)), site.accounts, Desk(site, who)
    if grant.shown and grant.shown in request.session.get("granted", []):
        return done(request, "That was done already. Nothing new was made.", "/team")
    coach = None
    if grant.role == "coach" and grant.action in ("invite", "token", "role"):
        if not grant.coach:
            raise WeighpointError("Choose which coach this is for.")
        coach = desk.coach_named(grant.coach)
    secret, message = "", "Their access has ended."
    match grant.action:
        case "invite":
            secret = f"{site.url}/join/{accounts.invite(grant.role, coach, who.name)}"
        case "reset":
            secret = f"{site.url}/join/{accounts.invite_again(grant.name, who.name)}"
        case "token":
            secret = accounts.create_token(grant.role, coach, grant.name, who.name)
        case "remove":
            message += _remove(desk, grant)
        case "role":
            name = _another(desk, grant.name).name
            accounts.change_role(name, grant.role, coach, keep_feeds=grant.keep_feeds)
            message = f"{name} is now {f'coach {coach}' if coach else 'a manager'}."
        case "revoke":
            accounts.revoke_token(grant.name)
        case "withdraw":
            accounts.invitations.delete(grant.name)
    given = f"{grant.role} {coach or ''}"
    whom = {"invite": given, "token": given, "role": f"{grant.name}: {given}"}.get(
        grant.action, grant.name
    )
    site.audit.note(who, f"access: {grant.action} {whom.strip()}")
    if not secret:
        return done(request, message, "/team")
    # It is shown in this answer alone and never kept in a cookie, so a reload posts again.
    request.session["granted"] = [grant.shown, *request.session.get("granted", [])][:_REMEMBERED]
    return _team_page(request, desk, secret, is_token=grant.action == "token")


def _another(desk: Desk, name: str) -> Who:
    """So that there is always a manager left."""
    if (who := desk.site.accounts.user(name).who) == desk.who:
        raise WeighpointError("You cannot change your own access. Another manager can.")
    return who


def _remove(desk: Desk, grant: _Grant) -> str:
    """Says what became of their people."""
    leaver, heir = _another(desk, grant.name), grant.heir
    desk.site.accounts.remove(leaver.name, keep_feeds=grant.keep_feeds)
    if not leaver.coach or not heir or heir == leaver.coach:
        return ""
    desk.hand_over(theirs := lists.page(desk.site.db, "roster", leaver.coach, None), heir)
    return f" {words.people(len(theirs))} moved to {heir}."


def _team_page(request: Request, desk: Desk, secret: str = "", is_token: bool = False) -> Response:
    site = desk.site
    return page(
        request,
        "team",
        users=sorted(
            (user.who for user in site.accounts.users.all().values()), key=lambda w: w.name
        ),
        invitations=site.accounts.invitations.all(),
        tokens=site.accounts.tokens.all().values(),
        coaches=desk.coaches(),
        caseloads=lists.by_coach(site.db, "roster"),
        may_hold=may_hold,
        shown=uuid4().hex,
        secret=secret,
        is_token=is_token,
        days=INVITATION_DAYS,
    )
