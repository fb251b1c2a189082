"""People's progress toward the CDC's outcomes, as of today."""

from collections.abc import Sequence

from streams.database import calendars
from streams.events.times import to_day
from streams.monitor.participant import Participant, by_program
from streams.monitor.programs import Only
from trainers.reports.progress import Progress, progress_of
from trainers.reports.source import Source
from weighpoint.web.site import Site

_LARGEST_CLASS = 200  # a person's page reads every classmate's log


def of_class(site: Site, members: Sequence[Participant]) -> list[Progress]:
    """For those in `group` programs. Give every member, since their year begins with the first."""
    found = []
    for name, people in by_program(members).items():
        if (rules := site.programs.of(name)).program == "group":
            source = Source(people, rules, Only(rules), today=to_day(site.today()))
            found += progress_of(source, site.settings.cdc)
    return found


def of_person(site: Site, person: Participant) -> Progress | None:
    if site.rules_of(person).program != "group":
        return None
    group = person.details.group
    ids = calendars.members(site.db, group) if group else []
    if len(ids) > _LARGEST_CLASS:
        return None
    members = site.people.whole(sorted({*ids, person.id}))
    return next((each for each in of_class(site, members) if each.member.id == person.id), None)
