"""A manager's view of the whole program, and enrolment."""

from fastapi import APIRouter, Request, Response

from streams.delivery import routes
from streams.delivery.health import health_of
from streams.errors import WeighpointError
from streams.events.schema import SIMULATED
from streams.monitor.alerts.decide import KINDS
from streams.store import lists, people, rejections
from weighpoint.web.guard import Manager, Posted, filled
from weighpoint.web.render import done, link, page
from weighpoint.web.site import Site, TheSite

AGES = {"0 to 2 days": 2, "3 to 7": 7, "8 to 30": 30, "Older": 100_000}
_REJECTIONS_SHOWN = 50
_PROFILE = ("name", "phone", "email", "sex")
_PROFILE_NUMBERS = {"age": range(1, 121), "height_cm": range(50, 251), "height_in": range(20, 99)}
router = APIRouter()


@router.get("/program")
def program(request: Request, site: TheSite, _: Manager) -> Response:
    store = site.store
    signing_in = {user.who.coach for user in site.accounts.users.all().values()}
    coaches = [
        {
            "coach": coach,
            "people": store.count(lists.of(lists.ROSTER, coach), lists.IN_PROGRAM),
            "to_contact": store.count(lists.of(lists.WORKLIST, coach)),
            "unacknowledged": store.count(lists.of(lists.having("unacknowledged"), coach)),
            "signs_in": coach in signing_in,
        }
        for coach in people.coaches(store)
    ]
    destinations = [
        (name, each, health_of(store, name), *store.backlog(routes.queue(name)))
        for name, each in site.settings.notify.items()
    ]
    return page(
        request,
        "program",
        coaches=coaches,
        ages=list(AGES),
        by_age={kind: _by_age(site, lists.having(kind)) for kind in KINDS},
        destinations=destinations,
        rejections=rejections.latest(store, _REJECTIONS_SHOWN),
        warnings=site.warnings(),
    )


@router.get("/enrol")
def enrol_form(request: Request, site: TheSite, _: Manager) -> Response:
    coaches, groups = people.coaches(site.store), people.groups(site.store, None)
    return page(request, "enrol", coaches=filter(None, coaches), groups=groups)


@router.post("/enrol")
def enrol(request: Request, site: TheSite, who: Manager, form: Posted) -> Response:
    fields = filled(form)
    id = fields.get("participant_id", "")
    if known := people.find(site.store, id):
        if known.listings.get(lists.ROSTER) == lists.IN_PROGRAM:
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
    zone = known.history.zone if known else None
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
    site.intake.enter([event])
    return done(request, "Enrolled.", link("/participant", id=id))


def _by_age(site: Site, name: str) -> list[int]:
    today = site.today().toordinal()
    within = [site.store.count(name, oldest - today) for oldest in AGES.values()]
    return [count - younger for count, younger in zip(within, [0, *within], strict=False)]
