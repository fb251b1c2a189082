"""Who is asking, and whether they may. Pages take a session and the API a token, never both."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.datastructures import FormData
from wtforms import Form
from wtforms.csrf.session import SessionCSRF

from weighpoint.web.accounts import Role, Who
from weighpoint.web.site import TheSite

DEMO_USER = Who("demo", "manager")
_bearer = HTTPBearer(auto_error=False, description="From `weighpoint token create`.")


class SignInNeeded(Exception):
    pass


def _token(*roles: Role) -> Callable[..., Awaitable[Who]]:
    async def check(
        site: TheSite, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
    ) -> Who:
        if (who := await site.bearer(given.credentials) if given else None) is None:
            message = "Send a valid token as `Authorization: Bearer TOKEN`."
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
        if who.role not in roles:
            raise HTTPException(403, f"This needs a token with the {' or '.join(roles)} role.")
        return who

    return check


def _staff(request: Request, site: TheSite) -> Who:
    who = DEMO_USER if site.demo else site.accounts.signed_in(request.session.get("id", ""))
    if who is None:
        raise SignInNeeded
    request.state.who = who
    return who


def _manager(who: Annotated[Who, Depends(_staff)]) -> Who:
    if who.role != "manager":
        raise HTTPException(403, "This page is for managers.")
    return who


def not_in_demo(site: TheSite) -> None:
    if site.demo:
        raise HTTPException(
            403, "The demo is open to anyone, so it takes no real data. Use `weighpoint serve`."
        )


def csrf_form(request: Request, posted: FormData | None = None) -> Any:
    meta = {
        "csrf": True,
        "csrf_class": SessionCSRF,
        "csrf_secret": request.app.state.site.accounts.signing_key.encode(),
        "csrf_context": request.session,
        "csrf_time_limit": None,  # it ends with the session
    }
    return Form(posted, meta=meta)


async def _posted(request: Request) -> FormData:
    form = await request.form(max_files=1, max_fields=3000)
    if not isinstance(form.get("csrf_token"), str) or not csrf_form(request, form).validate():
        raise HTTPException(403, "This form has expired. Reload the page, and send it again.")
    request.state.posted = form
    return form


def filled(form: FormData) -> dict[str, Any]:
    """The text that was typed. A browser sends an empty field for one that was left alone."""
    typed = {name: value.strip() for name, value in form.items() if isinstance(value, str)}
    if unlisted := typed.pop("new_coach", ""):
        typed["coach"] = unlisted
    return {name: value for name, value in typed.items() if value and name != "csrf_token"}


Feed = Annotated[Who, Depends(_token("ingest", "manager"))]
Client = Annotated[Who, Depends(_token("coach", "manager"))]
Staff = Annotated[Who, Depends(_staff)]
Manager = Annotated[Who, Depends(_manager)]
Posted = Annotated[FormData, Depends(_posted)]
