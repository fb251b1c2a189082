"""A manager's view of the whole program, and enrolment."""

from bisect import bisect_left

from fastapi import APIRouter, Request, Response

from streams.database import lists, outbox, refusals
from streams.delivery import routes
from streams.delivery.health import health_of
from streams.errors import WeighpointError
from streams.events.schema import SIMULATED
from streams.events.times import to_day
from streams.monitor.alerts import KINDS
from weighpoint.web.desk import Desk
from weighpoint.web.guard import Manager, Posted, filled
from weighpoint.web.render import done, link, page
from weighpoint.web.site import Site, TheSite

AGES = {"0 to 2 days": 2, "3 to 7": 7, "8 to 30": 30, "Older": 100_000}
_REJECTIONS_SHOWN = 50
_COUNTED: tuple[lists.List, ...] = ("roster", "worklist", "unacknowledged")
_PROFILE = ("name", "phone", "email", "sex")
_PROFILE_NUMBERS = {"age": range(1, 121), "height_cm": range(50, 251), "height_in": range(20, 99)}
router = APIRouter()


@router.get("/program")
def program(request: Request, site: TheSite, _: Manager) -> Response:
    db, backlogs = site.db, outbox.backlogs(site.db)
    signing_in = {user.who.coach for user in site.accounts.users.all().values()}
    people, to_contact, unacknowledged = (lists.by_coach(db, name) for name in _COUNTED)
    coaches = [
        {
            "coach": coach,
            "people": people[coach],
            "to_contact": to_contact[coach],
            "unacknowledged": unacknowledged[coach],
            "signs_in": coach in signing_in,
        }
        for coach in lists.coaches(db)
    ]
    destinations = [
        (name, each, health_of(db, name), *backlogs.get(routes.queue(name), (0, None)))
        for name, each in site.settings.notify.items()
    ]
    return page(
        request,
        "program",
        coaches=coaches,
        ages=list(AGES),
        by_age=_by_age(site),
        destinations=destinations,
        rejections=refusals.rejections(db, _REJECTIONS_SHOWN),
        warnings=site.warnings(),
    )


@router.get("/enrol")
def enrol_form(request: Request, site: TheSite, who: Manager) -> Response:
    coaches, groups = Desk(site, who).coaches(), lists.groups(site.db, None)
    return page(request, "enrol", coaches=coaches, groups=groups)


@router.post("/enrol")
def enrol(request: Request, site: TheSite, who: Manager, form: Posted) -> Response:
    fields = filled(form)
    id = fields.get("participant_id", "")
    if known := site.people.find(id):
        if known.in_program:
            raise WeighpointError(f"{id} is already in the program.")
        if "again" not in fields:
            raise WeighpointError(f"{id} took part before. If it is they, tick “Coming back”.")
    profile = {name: fields[name] for name in _PROFILE if name in fields}
    for name, allowed in _PROFILE_NUMBERS.items():
        if text := fields.get(name):
            if not (text.isdecimal() and len(text) < 4 and int(text) in allowed):
                raise WeighpointError(f"{name} is a whole number, {allowed[0]} to {allowed[-1]}.")
            profile[name] = int(text)
    if "height_in" in profile:
        profile["height_cm"] = round(2.54 * profile.pop("height_in"))
    if "coach" in fields:
        fields["coach"] = Desk(site, who).coach_named(fields["coach"])
    zone = known.zone if known else None
    record = {
        "type": "enrolled",
        "participant_id": id,
        "time": site.now(zone).isoformat(timespec="milliseconds"),
        "source": SIMULATED if site.demo else "coach",
        "profile": profile,
    }
    details = ("coach", "group", "starts_on", "ends_on", "timezone")
    event = site.intake.parsed(record | {name: fields[name] for name in details if name in fields})
    site.audit.note(who, "enrolled", [id])
    site.intake.enter([event], who.name)
    return done(request, "Enrolled.", link("/participant", id=id))


def _by_age(site: Site) -> dict[str, list[int]]:
    today, counts = to_day(site.today()), {str(kind): [0] * len(AGES) for kind in KINDS}
    for kind, opened_on, number in lists.pending_by_day(site.db):
        counts[kind][bisect_left(list(AGES.values()), today - opened_on)] += number
    return counts
