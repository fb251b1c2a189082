from fastapi import APIRouter, Request, Response
from starlette.datastructures import FormData

from streams.database import lists, log
from streams.events.identity import content_key
from streams.events.schema import Exited, Unit
from streams.events.times import in_words, to_date
from streams.monitor.participant import Participant, cohort_of
from streams.monitor.weight.readings import readings_of
from weighpoint.web import commands, profile, progress, risk, signals, views, words
from weighpoint.web.desk import Desk
from weighpoint.web.editor import SOURCE
from weighpoint.web.guard import Posted, Staff, filled
from weighpoint.web.pages.worklist import PageNumber
from weighpoint.web.render import done, link, page
from weighpoint.web.site import Site, TheSite
from weighpoint.web.timeline import timeline

_FEW, _MANY = 6, 100  # entries of each list, at first and on a page of all
router = APIRouter()


# The id is in the query because it may be any text, and a browser rewrites a path such as /..
@router.get("/participant")
def participant(
    request: Request, site: TheSite, who: Staff, id: str, all: bool = False, number: PageNumber = 1
) -> Response:
    desk = Desk(site, who)
    stored = desk.view(id)
    size, number = (_MANY, number) if all else (_FEW, 1)
    person = views.detail(stored, desk, number, size)
    return page(
        request,
        "participant",
        p=person,
        today=site.today(stored.zone),
        every=all,
        number=number,
        shown=size,
        coaches=desk.coaches(),
        groups=lists.groups(site.db, desk.scope(None)),
        programs=desk.programs(),
        rules=site.rules_of(stored),
        unit=person.unit,
        standing=site.growth.standing(stored, site.engine),
        timeline=timeline(stored, log.read(site.db, [id])[id], person.ends_on, person.unit),
        progress=progress.of_person(site, stored),
        risk=risk.course(stored, site.people.last_situation) if desk.shows_risk(stored) else None,
        signals=signals.lines(stored, site.today(stored.zone)),
        tokens=site.accounts.token_labels(),
        profile=profile.shown(person.profile, person.unit),
        height=profile.height(person.profile, person.unit),
    )


@router.post("/participant")
def act(request: Request, site: TheSite, who: Staff, id: str, form: Posted) -> Response:
    desk, command = Desk(site, who), _command(form, site)
    desk.do(id, command)
    message, then = words.DONE[command.action], "/"
    for after in filter(desk.sees, site.people.whole([id])):
        message, then = _outcome(command, after, site) or message, link("/participant", id=id)
    return done(request, message, then)


def _command(form: FormData, site: Site) -> commands.Response | commands.Change:
    fields = filled(form)
    if fields.get("action") in words.ACTIONS:
        # Exactly the alerts that were on the screen: one that has opened since is still unseen.
        fields["alert_ids"] = form.getlist("alert_ids")
    if fields.get("days") in ("7", "30"):
        fields["days"] = int(fields["days"])
    if remark := fields.pop("remark", None):
        fields["reason"] = f"{fields['reason']}: {remark}" if "reason" in fields else remark
    if fields.get("action") == "edit":
        # Only what was retyped, so that an old page does not undo someone else's edit.
        for name in ("name", "phone", "email", "height", "group"):
            typed, was = fields.pop(name, ""), fields.pop(f"was_{name}", "")
            if typed != was:
                fields[name] = typed
        # The program's unit may have changed since the form was shown.
        unit: Unit = "lb" if fields.pop("unit", site.unit) == "lb" else "kg"
        if (height := fields.pop("height", None)) is not None:
            fields["height_cm"] = height and profile.typed_height_cm(height, unit)
    return commands.read_command(fields)


def _outcome(
    command: commands.Response | commands.Change, after: Participant, site: Site
) -> str | None:
    """Read back from the record, so that it says what was saved and not what was asked."""
    if isinstance(command, commands.Snooze):
        until = next(a.until for a in after.actions if a.id == command.request_id)
        return f"Snoozed until {in_words(until)}." if until else None
    if isinstance(command, commands.Reject):
        exits = (each for each in after.history.entries if isinstance(each, Exited))
        return "Exit undone." if command.target in {content_key(e).hex() for e in exits} else None
    if isinstance(command, commands.Weigh | commands.Correct):
        cohort = cohort_of([after], site.rules_of(after))
        for each in readings_of(cohort.pasts[0].readings, after.history.entries):
            if each.event.event_id == f"{SOURCE}-{command.request_id}-1":
                saved = f"{words.DONE[command.action][:-1]} for {in_words(to_date(each.day))}"
                if why := each.held_because(site.unit_of(after.program)):
                    return f"{saved}, but held: {why}. It counts once you accept it."
                return f"{saved}."
    return None
