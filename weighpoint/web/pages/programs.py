"""A manager makes and edits programs, except for what the settings file states."""

from fastapi import APIRouter, Depends, HTTPException, Request, Response

from streams.database import roster
from streams.database import settings as stored
from streams.errors import WeighpointError
from streams.monitor.alerts import KINDS
from streams.monitor.rules import PRESETS, Rules, rules_for
from weighpoint.web import program_form
from weighpoint.web.guard import Manager, Posted, filled, not_in_demo
from weighpoint.web.render import done, link, page
from weighpoint.web.site import Site, TheSite

router = APIRouter()


@router.get("/programs")
def programs(request: Request, site: TheSite, _: Manager) -> Response:
    listed = [
        (site.programs.of(name), roster.count(site.db, _members(name)))
        for name in site.program_names()
    ]
    return page(request, "programs", programs=listed, unknown=site.unknown_programs())


@router.post("/programs", dependencies=[Depends(not_in_demo)])
def create(request: Request, site: TheSite, who: Manager, form: Posted) -> Response:
    fields = filled(form)
    name, preset = " ".join(fields.get("name", "").split()), fields.get("preset")
    if not any(map(str.isalnum, name)) or preset not in PRESETS:
        raise WeighpointError("Give the program a name, and choose what kind it is.")
    if site.programs.knows(name) and (same := site.programs.of(name).name) in site.program_names():
        raise WeighpointError(f"There is already a program named {same}.")
    site.audit.note(who, f"made the program {name}")
    stored.store_program(site.db, name, {"preset": preset})
    site.people.situation()
    return done(request, "Program made. Check its rules.", link("/programs/edit", name=name))


@router.get("/programs/edit")
def edit_form(request: Request, site: TheSite, _: Manager, name: str) -> Response:
    rules = _rules(site, name)
    stated, fixed = stored.program_values(site.db, name), stored.fixed_in(site.db, name)
    return page(
        request,
        "program_edit",
        rules=rules,
        preset=rules_for(rules.program),
        stated=stated,
        fixed=fixed,
        is_from_file=bool(fixed - {"default"}),
        is_default=rules is site.programs.default,
        people=roster.count(site.db, _members(rules.name)),
        form=program_form,
        kinds=KINDS,
        unit=site.unit_of(name),
        usual_unit=site.unit,
    )


@router.post("/programs/edit", dependencies=[Depends(not_in_demo)])
def edit(request: Request, site: TheSite, who: Manager, name: str, form: Posted) -> Response:
    rules, fields = _rules(site, name), filled(form)
    if "remove" in fields:
        site.audit.note(who, f"removed the program {rules.name}")
        stored.remove_program(site.db, name)
        site.people.situation()
        return done(request, f"{rules.name} is removed.", "/programs")

    stated, fixed = stored.program_values(site.db, name), stored.fixed_in(site.db, name)
    fields["off"] = [kind for kind in KINDS if kind not in form.getlist("on")]
    values = program_form.read(fields, rules, stated, fixed)
    changed = sorted(n for n in {*values, *stated} - fixed if values.get(n) != stated.get(n))
    site.audit.note(who, f"saved the program {rules.name} ({', '.join(changed) or 'as it was'})")
    stored.store_program(site.db, name, values, default="default" in fields)
    site.people.situation()
    return done(
        request, f"{rules.name} is saved. Its people are being assessed again.", "/programs"
    )


def _rules(site: Site, name: str) -> Rules:
    if not site.programs.knows(name):
        raise HTTPException(404, "There is no such program. Someone may have removed it.")
    return site.programs.of(name)


def _members(name: str) -> roster.Filters:
    return roster.Filters(status="in_program", program=name)
