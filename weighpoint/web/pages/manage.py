"""A manager's view of the whole program, and enrolment."""

from fastapi import APIRouter, Request, Response

from streams.database import lists, outbox, refusals, roster
from streams.delivery import routes
from streams.delivery.health import health_of
from streams.errors import WeighpointError
from streams.events.schema import SIMULATED, Profile, Unit
from streams.events.times import to_date, to_day
from streams.monitor.alerts import KINDS
from weighpoint.web import profile
from weighpoint.web.desk import Desk
from weighpoint.web.guard import Manager, Posted, filled
from weighpoint.web.pages.worklist import AGES
from weighpoint.web.render import done, link, page
from weighpoint.web.site import Site, TheSite

_REJECTIONS_SHOWN = 50
_COUNTED: tuple[lists.List, ...] = ("roster", "worklist", "unacknowledged")
_PROFILE = ("name", "phone", "email", "sex")
_HEIGHTS: dict[str, Unit] = {"height_cm": "kg", "height_in": "lb"}
router = APIRouter()


@router.get("/program")
def program(request: Request, site: TheSite, _: Manager) -> Response:
    db, backlogs = site.db, outbox.backlogs(site.db)
    signing_in = {user.who.coach for user in site.accounts.users.all().values()}
    people, to_contact, unacknowledged = (lists.by_coach(db, name) for name in _COUNTED)
    waiting = roster.unanswered(db)
    coaches = [
        {
            "coach": coach,
            "people": people[coach],
            "to_contact": to_contact[coach],
            "unanswered": waiting[coach].people if coach in waiting else 0,
            "oldest": to_date(waiting[coach].oldest) if coach in waiting else None,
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
    desk = Desk(site, who)
    return page(
        request,
        "enrol",
        coaches=desk.coaches(),
        groups=lists.groups(site.db, None),
        programs=desk.programs(),
        units=set(map(site.unit_of, site.program_names())),
    )


@router.post("/enrol")
def enrol(request: Request, site: TheSite, who: Manager, form: Posted) -> Response:
    fields = filled(form)
    id = fields.get("participant_id", "")
    if known := site.people.find(id):
        if known.in_program:
            raise WeighpointError(f"{id} is already in the program.")
        if "again" not in fields:
            raise WeighpointError(f"{id} took part before. If it is they, tick “Coming back”.")
    about: Profile = {name: fields[name] for name in _PROFILE if name in fields}
    if age := fields.get("age"):
        if not (age.isdecimal() and len(age) < 4 and 1 <= int(age) <= 120):
            raise WeighpointError("The age must be a whole number from 1 to 120.")
        about["age"] = int(age)
    for name, unit in _HEIGHTS.items():
        if name in fields:
            about["height_cm"] = profile.typed_height_cm(fields[name], unit)
    if "coach" in fields:
        fields["coach"] = Desk(site, who).coach_named(fields["coach"])
    if "group" in fields:
        fields["group"] = Desk(site, who).group_named(fields["group"])
    if "program" in fields:
        fields["program"] = site.program_named(fields["program"])
    zone = known.zone if known else None
    record = {
        "type": "enrolled",
        "participant_id": id,
        "time": site.now(zone).isoformat(timespec="milliseconds"),
        "source": SIMULATED if site.demo else "coach",
        "profile": about,
    }
    details = ("coach", "group", "program", "starts_on", "ends_on", "timezone")
    event = site.intake.parsed(record | {name: fields[name] for name in details if name in fields})
    site.audit.note(who, "enrolled", [id])
    site.intake.enter([event], who.name)
    return done(request, "Enrolled.", link("/participant", id=id))


def _by_age(site: Site) -> dict[str, dict[str, int]]:
    today, counts = to_day(site.today()), {str(kind): dict.fromkeys(AGES, 0) for kind in KINDS}
    for kind, opened_on, number in lists.pending_by_day(site.db):
        for age, days in AGES.items():
            counts[kind][age] += number * (today - opened_on in days)
    return counts
