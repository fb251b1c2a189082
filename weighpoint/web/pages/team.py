"""Users, tokens and the record of who saw whom."""

import csv
import io
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count
from typing import Literal

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from streams.database import lists
from streams.errors import WeighpointError
from weighpoint.tables import cell
from weighpoint.web.accounts import INVITATION_DAYS, Role
from weighpoint.web.guard import Manager, Posted, filled, not_in_demo
from weighpoint.web.pages.worklist import PageNumber
from weighpoint.web.render import done, page
from weighpoint.web.site import Site, TheSite

_AUDIT_PAGE = 100
_AUDIT_AT_ONCE = 5000
router = APIRouter()


class _Grant(BaseModel):
    action: Literal["invite", "token", "reset", "remove", "revoke", "withdraw"]
    role: Role = "coach"
    coach: str | None = Field(None, max_length=200)
    name: str = Field("", max_length=200)


@router.get("/team")
def team(request: Request, site: TheSite, _: Manager) -> Response:
    return _team_page(request, site)


@router.post("/team", dependencies=[Depends(not_in_demo)])
def change_team(request: Request, site: TheSite, who: Manager, form: Posted) -> Response:
    grant, accounts = _Grant.model_validate(filled(form)), site.accounts
    coach, secret = grant.coach if grant.role == "coach" else None, ""
    match grant.action:
        case "invite":
            secret = f"{site.url}/join/{accounts.invite(grant.role, coach)}"
        case "reset":
            secret = f"{site.url}/join/{accounts.invite_again(grant.name)}"
        case "token":
            secret = accounts.create_token(grant.role, coach, grant.name)
        case "remove" if grant.name.casefold() == who.name.casefold():
            raise WeighpointError("You cannot remove yourself. Another manager can.")
        case "remove":
            accounts.remove(grant.name)
        case "revoke":
            accounts.revoke_token(grant.name)
        case "withdraw":
            accounts.invitations.delete(grant.name)
    whom = f"{grant.role} {coach or ''}" if grant.action in ("invite", "token") else grant.name
    site.audit.note(who, f"access: {grant.action} {whom.strip()}")
    if secret:  # shown in this answer alone, and never kept in a cookie
        return _team_page(request, site, secret, is_token=grant.action == "token")
    return done(request, "Their access has ended.", "/team")


@router.get("/audit")
def audit(request: Request, site: TheSite, _: Manager, number: PageNumber = 1) -> Response:
    entries = site.audit.latest(_AUDIT_PAGE + 1, (number - 1) * _AUDIT_PAGE)
    more = len(entries) > _AUDIT_PAGE
    return page(request, "audit", entries=entries[:_AUDIT_PAGE], number=number, more=more, query={})


@router.get("/audit.csv")
def audit_table(site: TheSite, who: Manager) -> Response:
    def chunks() -> Iterator[str]:
        yield "time,who,did,participant_id\r\n"
        for offset in count(0, _AUDIT_AT_ONCE):
            if not (entries := site.audit.latest(_AUDIT_AT_ONCE, offset)):
                return
            csv.writer(text := io.StringIO()).writerows(
                map(cell, (_utc(each.at), each.who, each.did, each.participant_id))
                for each in entries
            )
            yield text.getvalue()

    site.audit.note(who, "downloaded the access log")
    headers = {"Content-Disposition": 'attachment; filename="access-log.csv"'}
    return StreamingResponse(chunks(), media_type="text/csv", headers=headers)


def _team_page(request: Request, site: Site, secret: str = "", is_token: bool = False) -> Response:
    return page(
        request,
        "team",
        users=sorted(
            (user.who for user in site.accounts.users.all().values()), key=lambda w: w.name
        ),
        invitations=site.accounts.invitations.all(),
        tokens=site.accounts.tokens.all().values(),
        coaches=list(filter(None, lists.coaches(site.db))),
        secret=secret,
        is_token=is_token,
        days=INVITATION_DAYS,
    )


def _utc(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds")
