"""Puts the routes together, with what every answer shares: limits, headers and errors."""

import logging
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any
from urllib.parse import urlsplit

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware.sessions import SessionMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from streams.errors import Unavailable, WeighpointError
from weighpoint.web import api, probes, words
from weighpoint.web.body_limit import BodyLimit
from weighpoint.web.desk import NotYours
from weighpoint.web.guard import SignInNeeded
from weighpoint.web.pages import (
    access_log,
    groups,
    manage,
    merge,
    models,
    participant,
    programs,
    report,
    setup,
    signin,
    team,
    upload,
    worklist,
)
from weighpoint.web.render import is_api, link, page, wants_json
from weighpoint.web.site import Site
from weighpoint.web.slips import Doubt, RowsRefused

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",  # a clinic's computers are shared
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
log = logging.getLogger(__name__)


def create_app(site: Site) -> FastAPI:
    # Swagger's and ReDoc's pages load from a CDN, so only the schema is served.
    app = FastAPI(title="Weighpoint", version=version("weighpoint"), docs_url=None, redoc_url=None)
    app.state.site = site
    app.include_router(api.router)
    app.include_router(probes.router)
    for each in (
        signin,
        worklist,
        participant,
        groups,
        manage,
        models,
        merge,
        programs,
        report,
        setup,
        upload,
        team,
        access_log,
    ):
        app.include_router(each.router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[(__name__.rpartition(".")[0], "static")]))

    app.add_middleware(
        SessionMiddleware,
        secret_key=site.accounts.signing_key,
        # Browsers share cookies among a host's ports.
        session_cookie=f"weighpoint-{urlsplit(site.url).port or 'session'}",
        max_age=None,
        https_only=site.url.startswith("https://"),
    )
    app.add_middleware(BodyLimit, site.settings.max_body_mb)
    app.add_middleware(_Headers)
    for kind in (HTTPException, RequestValidationError, ValidationError, WeighpointError):
        app.add_exception_handler(kind, _refuse)
    app.add_exception_handler(SignInNeeded, _to_sign_in)
    return app


class _Headers:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await self._app(scope, receive, with_headers)


def _refuse(request: Request, error: Exception) -> Response:
    headers: Mapping[str, str] = {}
    match error:
        case HTTPException():
            status, message, headers = error.status_code, error.detail, error.headers or {}
        case RequestValidationError() | ValidationError() if not is_api(request):
            status, message = 422, words.plain_fault(error.errors()[0])
        case RequestValidationError() | ValidationError():
            status, message = 422, f"{'; '.join(map(_fault, error.errors()))}."
        case NotYours():
            status, message = 404, str(error)
        case Unavailable():
            log.warning("%s", error)  # it names servers, which are not the caller's business
            status, message = 503, "Weighpoint cannot reach its data just now. Try again shortly."
            headers = {"Retry-After": "5"}
        case _:
            status, message = 400, str(error)
    more: dict[str, Any] = {}
    if isinstance(error, RowsRefused):
        more = {"rows": error.rows, "doubt": error.doubt}
    elif isinstance(error, Doubt):
        more = {"doubt": True}
    if wants_json(request):
        return JSONResponse({"detail": message} | more, status, headers)
    again = request.state.posted.multi_items() if more.get("doubt") else None
    response = page(request, "error", status, message=message, again=again)
    response.headers.update(headers)
    return response


def _fault(error: Mapping[str, Any]) -> str:
    field = next((part for part in reversed(error["loc"]) if isinstance(part, str)), "action")
    return f"{field}: {error['msg']}"


def _to_sign_in(request: Request, _: Exception) -> Response:
    if wants_json(request) or "x-live" in request.headers:
        return JSONResponse({"detail": "You are signed out, so this was not saved."}, 401)
    here = request.url.path + f"?{request.url.query}" * bool(request.url.query)
    wanted = here if request.method == "GET" and here != "/" else None
    return RedirectResponse(link("/login", next=wanted), 303)
