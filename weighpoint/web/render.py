"""Templates and what they may use. Jinja escapes everything that a user typed."""

from collections.abc import Hashable
from datetime import datetime
from functools import lru_cache
from typing import Any
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from fastapi import Request
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from jinja2 import Environment, PackageLoader, StrictUndefined

from streams.delivery.wording import KINDS
from streams.events.schema import KG_PER
from streams.events.times import in_words
from streams.monitor.alerts import SAFETY_KINDS
from streams.monitor.rules import reason
from weighpoint.web import chart, views, words
from weighpoint.web.guard import csrf_form
from weighpoint.web.site import Site


@lru_cache(4096, typed=True)  # a worklist's row asks for the same link several times
def link(path: str, **query: Hashable) -> str:
    given = urlencode({name: value for name, value in query.items() if value is not None})
    return f"{path}?{given}" if given else path


_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(words=words, chart=chart, KINDS=KINDS, link=link, worded=reason)
_templates.globals.update(concerns=views.concerns, SAFETY_KINDS=SAFETY_KINDS)
_templates.filters.update(day=in_words, ago=words.ago, label=words.label, percent=words.percent)
_templates.filters["count"] = "{:,}".format


def page(request: Request, name: str, status: int = 200, **values: Any) -> HTMLResponse:
    site: Site = request.app.state.site
    unit, zone = values.get("unit", site.unit), ZoneInfo(site.config.rules.timezone)
    live = "x-live" in request.headers
    common = {
        "who": getattr(request.state, "who", None),
        "path": request.url.path,
        "demo": site.demo,
        "today": site.today(),
        "program_name": site.name,
        "unit": unit,
        "weight": lambda kg, in_unit=unit: f"{kg / KG_PER[in_unit]:.1f}",
        "moment": lambda at: f"{datetime.fromtimestamp(at, zone):%d %b %Y, %H:%M}".lstrip("0"),
        "csrf": csrf_form(request).csrf_token.current_token,
        "flash": None if live else request.session.pop("flash", None),
    }
    return HTMLResponse(_templates.get_template(f"{name}.html").render(common | values), status)


def done(request: Request, message: str, then: str) -> Response:
    """After a form. The page's script asks for JSON, to keep what is typed in other forms."""
    if request.headers.get("x-stay"):
        return JSONResponse({"message": message})
    request.session["flash"] = message
    return JSONResponse({"then": then}) if wants_json(request) else RedirectResponse(then, 303)


def is_api(request: Request) -> bool:
    return request.url.path.startswith("/api/")


def wants_json(request: Request) -> bool:
    return is_api(request) or request.headers.get("accept") == "application/json"
