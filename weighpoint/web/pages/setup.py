"""The program's name, unit and time zone, for a manager who has no settings file."""

from functools import cache
from typing import Literal
from zoneinfo import available_timezones

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, Field

from streams.database import settings as stored
from streams.errors import WeighpointError
from weighpoint.web.guard import Manager, Posted, filled, not_in_demo
from weighpoint.web.render import done, page
from weighpoint.web.site import Site, TheSite

_ORIGIN = "the page"
router = APIRouter()


class _Choices(BaseModel):
    name: str = Field("", max_length=60)
    unit: Literal["kg", "lb"] | None = None
    timezone: str | None = None


@router.get("/program/settings")
def settings_form(request: Request, site: TheSite, _: Manager) -> Response:
    zone = site.config.rules.timezone
    zones = {each: each.replace("_", " ") for each in sorted({zone, *_zones()})}
    return page(request, "setup", zone=zone, zones=zones, fixed=_fixed(site))


@router.post("/program/settings", dependencies=[Depends(not_in_demo)])
def save_settings(request: Request, site: TheSite, who: Manager, form: Posted) -> Response:
    fields = {name: text for name, text in filled(form).items() if name not in _fixed(site)}
    chosen = _Choices.model_validate(fields)
    if chosen.timezone not in (None, site.config.rules.timezone, *_zones()):
        raise WeighpointError("Choose a time zone from the list.")
    given = {"page.name": chosen.name, "page.unit": chosen.unit, "rules.timezone": chosen.timezone}
    values = {name: value for name, value in given.items() if value is not None}
    site.audit.note(who, "changed the program's settings")
    stored.store(site.db, stored.Stated(values, dict.fromkeys(values, _ORIGIN)))
    site.people.situation()
    return done(request, "Settings saved.", "/")


def _fixed(site: Site) -> set[str]:
    """What the server's own settings state would come back at its next start."""
    stated = {
        "unit": "display_unit" in site.settings.model_fields_set,
        "timezone": "timezone" in site.settings.stated_rules(),
    }
    return {name for name, is_stated in stated.items() if is_stated}


@cache
def _zones() -> set[str]:
    return {"UTC", *(z for z in available_timezones() if "/" in z and not z.startswith("Etc/"))}
