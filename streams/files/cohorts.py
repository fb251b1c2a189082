"""Who missed what. A DPRP file lists only those who came, and only six months of it.

Misses are worked out from all the sessions that are known, whichever file gave them. So files give
the same one by one as together, and an undo can work them out again from the files that remain.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date, timedelta

from msgspec.structs import replace

from streams.events.schema import CLINIC, Appointment, Attendance, Enrolled, Event
from streams.events.sheets import IMPLIED, is_implied
from streams.files.options import Earlier

_MADE_UP_EARLY = timedelta(days=31)
_SAME_WEEK = timedelta(days=6)

Cohort = tuple[str, str]  # its organisation's code, and its own id
Meetings = dict[str, int | None]  # days, each with its session's number


class Member:
    def __init__(self, events: Iterable[Event]) -> None:
        stated = [each for each in events if not is_implied(each)]
        self.visits = [each for each in stated if isinstance(each, Appointment)]
        self.joined: dict[Cohort, Enrolled] = {}  # the first enrolment in each
        enrolments = (each for each in stated if isinstance(each, Enrolled))
        for each in sorted(enrolments, key=lambda each: (each.time, each.details_only)):
            self.joined.setdefault(_cohort(each), each)

    def sessions(self, group: str) -> list[Appointment]:
        """In order of time. Of a row that several files have, the latest version."""
        rows = {(each.time, each.make_up): each for each in self.visits if each.cohort == group}
        return [rows[key] for key in sorted(rows)]


class Cohorts:
    """Gathers all the DPRP files of one command, and adds what earlier imports said."""

    def __init__(self, earlier: Earlier) -> None:
        self.earlier = earlier
        self._joined: dict[tuple[str, Cohort], Enrolled] = {}
        self._visits: defaultdict[str, list[Event]] = defaultdict(list)
        self._organisations: dict[str, str | None] = {}

    def id_for(self, given: str, organisation: str) -> str:
        """Ids are unique only within an organisation. The second to use one gets its code first."""
        short, long = map(self.earlier.record_of, (given, f"{organisation}/{given}"))
        if not organisation:
            return short
        for id in {short, long} - self._organisations.keys():
            self._organisations[id] = _organisation(self.earlier.events_of(id))
        # A record that this id was merged into may be under any code.
        theirs = self._organisations[short] if short == given else None
        taken = self._organisations[long] or theirs not in (None, organisation)
        self._organisations[id := long if taken else short] = organisation
        return id

    def add(self, enrolment: Enrolled, visit: Event) -> None:
        key = enrolment.participant_id, _cohort(enrolment)
        self._joined[key] = min(self._joined.get(key, enrolment), enrolment, key=lambda e: e.time)
        self._visits[enrolment.participant_id].append(visit)

    def events(self) -> Iterator[Event]:
        groups = {group for _, (_, group) in self._joined if group}
        everyone = sorted({*self._visits, *self.earlier.members_of(groups)})
        known = {who: [*self.earlier.events_of(who), *self._visits[who]] for who in everyone}
        for (who, cohort), enrolment in self._joined.items():
            # A later file goes on with the episode that an earlier one began.
            first = Member(known[who]).joined.get(cohort, enrolment)
            known[who].append(enrolment)
            yield replace(enrolment, details_only=first.time < enrolment.time)
        cohorts = {cohort for _, cohort in self._joined}
        yield from _misses({who: Member(theirs) for who, theirs in known.items()}, cohorts)


def implied(known: Mapping[str, Sequence[Event]], groups: Collection[str]) -> Iterator[Event]:
    """All that follows for these groups from their members' events, once a file is undone."""
    members, cohorts = {who: Member(theirs) for who, theirs in known.items()}, set[Cohort]()
    for member in members.values():
        for cohort, first in member.joined.items():
            if cohort[1] in groups and member.sessions(cohort[1]):
                cohorts.add(cohort)
                if first.details_only:  # the file that began their episode is gone
                    yield replace(first, details_only=False, event_id=None, sheet=(IMPLIED,))
    yield from _misses(members, cohorts)


def _cohort(enrolment: Enrolled) -> Cohort:
    return _organisation([enrolment]) or "", enrolment.group or ""


def _organisation(events: Sequence[Event]) -> str | None:
    codes = (each.profile.get("orgcode") for each in events if isinstance(each, Enrolled))
    return next((str(code) for code in codes if code), None)


def _misses(everyone: Mapping[str, Member], cohorts: Collection[Cohort]) -> Iterator[Event]:
    rolls: defaultdict[Cohort, list[Member]] = defaultdict(list)
    for member in everyone.values():
        for cohort in member.joined:
            if cohort[1] and cohort in cohorts:
                rolls[cohort].append(member)
    for cohort, members in rolls.items():
        group = cohort[1]
        meetings = _meetings([member.sessions(group) for member in members])
        for member in members:
            # Someone who moves to another cohort misses nothing more in the one that they left.
            first = member.joined[cohort]
            named = {each.cohort for each in member.visits} - {None}
            moves = (each.time for each in member.joined.values() if each.group in named)
            left = min((day for day in moves if day > first.time), default="9999")
            held = {day: number for day, number in meetings.items() if first.time < day < left}
            absent = Appointment(participant_id=first.participant_id, time="", status="missed")
            absent = replace(absent, cohort=group, source=CLINIC, timezone=first.timezone, sheet=())
            for day, status in _absences(member, group, held).items():
                yield replace(absent, time=day, status=status)


def _meetings(members: list[list[Appointment]]) -> Meetings:
    came, numbers = defaultdict[str, int](int), Meetings()
    for sessions in members:
        for session in sessions:
            if not session.make_up and session.delivery != "online":
                came[session.time] += 1
                numbers[session.time] = session.session_number
    shared = [day for day in came if came[day] > 1]

    def is_stray(day: str) -> bool:
        """One person came alone, in the week of a meeting or while several were coming."""
        if came[day] > 1 or not shared:
            return False
        gap, nearest = min(
            (abs(date.fromisoformat(each) - date.fromisoformat(day)), each) for each in shared
        )
        return gap <= _SAME_WEEK or came[nearest] > 2

    return {day: number for day, number in numbers.items() if not is_stray(day)}


def _absences(member: Member, group: str, meetings: Meetings) -> dict[str, Attendance]:
    """A session that was made up is `cancelled`, which corrects a miss from an earlier file."""
    came, missed, excused = (
        {visit.time for visit in member.visits if visit.status == status}
        for status in ("attended", "missed", "cancelled")
    )
    sessions = member.sessions(group)
    covered = {session.session_number for session in sessions} - {None}
    away: dict[str, Attendance] = {
        day: "cancelled" if number in covered else "missed"
        for day, number in meetings.items()
        if day not in came
    }
    older = missed - excused - came - meetings.keys()  # another source gave these
    # A make-up that names no session stands for the latest miss before it, or one just ahead.
    for session in sessions:
        number = session.session_number
        if not session.make_up or (number is not None and number in meetings.values()):
            continue
        soon = (date.fromisoformat(session.time) + _MADE_UP_EARLY).isoformat()
        misses = older - away.keys()
        if number is None:
            misses |= {day for day, status in away.items() if status == "missed"}
        if near := sorted(day for day in misses if day <= soon):
            away[max((day for day in near if day < session.time), default=near[0])] = "cancelled"
    return {day: "cancelled" if day in excused else away[day] for day in sorted(away)}
