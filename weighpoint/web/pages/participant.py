from fastapi import APIRouter, Request, Response

from weighpoint.web import commands, views, words
from weighpoint.web.desk import Desk
from weighpoint.web.guard import Posted, Staff, filled
from weighpoint.web.render import done, link, page
from weighpoint.web.site import TheSite
from weighpoint.web.timeline import timeline

router = APIRouter()


# The id is in the query because it may be any text, and a browser rewrites a path such as /..
@router.get("/participant")
def participant(
    request: Request, site: TheSite, who: Staff, id: str, all: bool = False
) -> Response:
    desk, rules = Desk(site, who), site.config.rules
    stored = desk.view(id)
    person = views.detail(stored, site.config)
    return page(
        request,
        "participant",
        p=person,
        today=site.today(stored.zone),
        every=all,
        coaches=desk.coaches(),
        rules=rules,
        standing=site.growth.standing(stored, site.engine),
        timeline=timeline(person, site.settings.display_unit),
    )


@router.post("/participant")
def act(request: Request, site: TheSite, who: Staff, id: str, form: Posted) -> Response:
    fields = filled(form)
    if fields.get("action") in words.ACTIONS:
        # Exactly the alerts that were on the screen: one that has opened since is still unseen.
        fields["alert_ids"] = form.getlist("alert_ids")
    if fields.get("days") in ("7", "30"):
        fields["days"] = int(fields["days"])
    if remark := fields.pop("remark", None):
        fields["reason"] = f"{fields['reason']}: {remark}" if "reason" in fields else remark
    desk, command = Desk(site, who), commands.read_command(fields)
    desk.do(id, command)
    after = site.people.find(id)
    then = link("/participant", id=id) if after and desk.sees(after) else "/"
    return done(request, words.DONE[command.action], then)
