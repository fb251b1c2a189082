import math

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from streams.errors import WeighpointError
from weighpoint.web.accounts import PASSWORD_LENGTHS, Invitation, User, Who
from weighpoint.web.guard import Posted
from weighpoint.web.render import page
from weighpoint.web.site import Site, TheSite

router = APIRouter()


@router.get("/login")
def login_form(request: Request, site: TheSite, next: str = "/") -> Response:
    return RedirectResponse("/", 303) if site.demo else _login_page(request, site, next)


@router.post("/login")
def login(request: Request, site: TheSite, form: Posted) -> Response:
    name, then = str(form.get("name", "")).strip()[:100], str(form.get("next", "/"))
    address = _address(request)
    if wait := math.ceil(site.by_address.attempt(address) or site.by_name.attempt(name.casefold())):
        error = f"Too many attempts. Try again in {wait} seconds."
        response = _login_page(request, site, then, 429, name, error)
        response.headers["Retry-After"] = str(wait)
        return response
    user = site.accounts.check_password(name, str(form.get("password", "")))
    if user is None:
        return _login_page(request, site, then, 401, name, "The user name or password is wrong.")
    return _enter(request, site, user, then)


@router.post("/logout")
def logout(request: Request, site: TheSite, _: Posted) -> Response:
    site.accounts.close_session(request.session.get("id", ""))
    request.session.clear()
    return RedirectResponse("/login", 303)


@router.get("/join/{secret}")
def join_form(request: Request, site: TheSite, secret: str) -> Response:
    """Looking does not use the link up, since mail scanners look at every link."""
    return _join_page(request, _invitation(site, secret).who)


@router.post("/join/{secret}")
def join(request: Request, site: TheSite, secret: str, form: Posted) -> Response:
    invited, name = _invitation(site, secret).who, str(form.get("name", ""))
    try:
        user = site.accounts.join(secret, name, str(form.get("password", "")))
    except WeighpointError as error:
        return _join_page(request, invited, 400, name, str(error))
    return _enter(request, site, user, "/")


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


def _invitation(site: Site, secret: str) -> Invitation:
    if (invitation := site.accounts.invitation(secret)) is None:
        raise HTTPException(404, "This link has been used or has expired. Ask for a new one.")
    return invitation


def _enter(request: Request, site: Site, user: User, then: str) -> Response:
    site.by_address.succeeded(_address(request))
    site.by_name.succeeded(user.who.name.casefold())
    site.accounts.close_session(request.session.get("id", ""))
    # Someone who signs in again can still send the forms that they have open in other tabs.
    if request.session.get("user") != user.who.name:
        request.session.clear()
    request.session["user"] = user.who.name
    request.session["id"] = site.accounts.open_session(user, site.settings.session_hours)
    site.audit.note(user.who, "signed in")
    # Browsers read //host and /\host as another site.
    ours = then.startswith("/") and not then.startswith(("//", "/\\")) and then.isprintable()
    return RedirectResponse(then if ours else "/", 303)


def _login_page(
    request: Request, site: Site, then: str, status: int = 200, name: str = "", error: str = ""
) -> Response:
    fresh = not site.accounts.has_manager()
    return page(request, "login", status, next=then, name_typed=name, error=error, fresh=fresh)


def _join_page(
    request: Request, invited: Who, status: int = 200, name: str = "", error: str = ""
) -> Response:
    least = PASSWORD_LENGTHS[0]
    return page(request, "join", status, invited=invited, name_typed=name, error=error, least=least)
