"""Who missed what. A DPRP file lists only those who came, and only six months of it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from streams.events.schema import CLINIC, Appointment, Attendance, Enrolled, Event
from streams.files.options import Earlier

_MADE_UP_EARLY = timedelta(days=31)
_SAME_WEEK = timedelta(days=6)

Cohort = tuple[str, str]  # its organisation's code, and its own id


class Session(NamedTuple):
    day: str
    number: int | None
    made_up: bool
    in_class: bool  # others of the cohort could have come


@dataclass
class Member:
    enrolment: Enrolled  # as of their first session
    sessions: list[Session] = field(default_factory=list)
    visits: list[Appointment] = field(default_factory=list)  # from earlier imports


class Cohorts:
    """Gathers all the DPRP files of one command, and adds what earlier imports said."""

    def __init__(self, earlier: Earlier) -> None:
        self.earlier = earlier
        self._members: defaultdict[Cohort, dict[str, Member]] = defaultdict(dict)
        self._organisations: dict[str, str | None] = {}

    def id_for(self, given: str, organisation: str) -> str:
        """Ids are unique only within an organisation. The second to use one gets its code first."""
        if not organisation:
            return given
        long = f"{organisation}/{given}"
        for id in {given, long} - self._organisations.keys():
            self._organisations[id] = _organisation(self.earlier.events_of(id))
        taken = self._organisations[long] or self._organisations[given] not in (None, organisation)
        self._organisations[id := long if taken else given] = organisation
        return id

    def add(self, enrolment: Enrolled, session: Session) -> None:
        cohort = _organisation([enrolment]) or "", enrolment.group or ""
        member = self._members[cohort].setdefault(enrolment.participant_id, Member(enrolment))
        member.enrolment = min(member.enrolment, enrolment, key=lambda each: each.time)
        member.sessions.append(session)

    def events(self) -> Iterator[Event]:
        for cohort, members in self._members.items():
            yield from self._enrol(cohort, members)
        joined = defaultdict(list)
        for members in self._members.values():
            for who, member in members.items():
                joined[who].append(member.enrolment.time)
        for (_, group), members in self._members.items():
            meetings = _meetings(members) if group else {}
            for who, member in members.items():
                # Someone who moves to another cohort misses nothing more in the one that they left.
                first, zone = member.enrolment.time, member.enrolment.timezone
                left = min((day for day in joined[who] if day > first), default="9999")
                held = {day: core for day, core in meetings.items() if first < day < left}
                absent = Appointment(participant_id=who, time=first, status="missed", timezone=zone)
                for day, status in _absences(member, held).items():
                    yield replace(absent, time=day, status=status, source=CLINIC)

    def _enrol(self, cohort: Cohort, members: dict[str, Member]) -> Iterator[Event]:
        """It adds the members whom only an earlier file has."""
        for who in sorted({*members, *self.earlier.members_of(cohort[1])}):
            events, member = self.earlier.events_of(who), members.get(who)
            before = [
                each
                for each in events
                if isinstance(each, Enrolled)
                and ((_organisation([each]) or "", each.group or "") == cohort)
            ]
            first = min(before, key=lambda each: each.time, default=None)
            if member:  # a later file goes on with the stay that an earlier one began
                goes_on = first is not None and first.time < member.enrolment.time
                yield replace(member.enrolment, details_only=goes_on)
            if first:
                member = members.setdefault(who, Member(first))
                member.enrolment = min(member.enrolment, first, key=lambda each: each.time)
                member.visits = [each for each in events if isinstance(each, Appointment)]


def _organisation(events: Sequence[Event]) -> str | None:
    codes = (each.profile.get("orgcode") for each in events if isinstance(each, Enrolled))
    return next((str(code) for code in codes if code), None)


def _meetings(members: dict[str, Member]) -> dict[str, int | None]:
    """The days on which the cohort met, each with its session's number."""
    came, numbers = defaultdict[str, set[str]](set), dict[str, int | None]()
    for who, member in members.items():
        for session in member.sessions:
            if session.in_class:
                came[session.day].add(who)
                numbers[session.day] = session.number
    shared = [day for day in came if len(came[day]) > 1]

    def is_stray(day: str) -> bool:
        """One person came alone, in the week of a meeting or while several were coming."""
        if len(came[day]) > 1 or not shared:
            return False
        gap, nearest = min(
            (abs(date.fromisoformat(each) - date.fromisoformat(day)), each) for each in shared
        )
        return gap <= _SAME_WEEK or len(came[nearest]) > 2

    return {day: number for day, number in numbers.items() if not is_stray(day)}


def _absences(member: Member, meetings: dict[str, int | None]) -> dict[str, Attendance]:
    """A session that was made up is `cancelled`, which corrects a miss from an earlier file."""
    came_before, missed_before, excused = (
        {visit.time for visit in member.visits if visit.status == status}
        for status in ("attended", "missed", "cancelled")
    )
    came = came_before | {session.day for session in member.sessions}
    covered = {session.number for session in member.sessions} - {None}
    away: dict[str, Attendance] = {
        day: "cancelled" if number in covered or day in excused else "missed"
        for day, number in meetings.items()
        if day not in came
    }
    older = missed_before - excused - came - meetings.keys()
    # A make-up that names no session stands for the latest miss before it, or one just ahead.
    for session in sorted(member.sessions, key=lambda each: each.day):
        named_here = session.number is not None and session.number in meetings.values()
        if not session.made_up or named_here or session.day in came_before:
            continue
        soon = (date.fromisoformat(session.day) + _MADE_UP_EARLY).isoformat()
        misses = older - away.keys()
        if session.number is None:
            misses |= {day for day, status in away.items() if status == "missed"}
        if near := sorted(day for day in misses if day <= soon):
            away[max((day for day in near if day < session.day), default=near[0])] = "cancelled"
    return dict(sorted(away.items()))
