"""The edits that staff make to a class's calendar, and what the pages read from it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Annotated, Literal, NamedTuple

from msgspec.structs import replace
from pydantic import BaseModel, Field, TypeAdapter

from streams.database import lists
from streams.engine.classes import FEWEST_MARKS
from streams.errors import WeighpointError
from streams.events.schema import Appointment
from streams.events.times import in_words, to_date, to_day
from streams.monitor.attendance.classes import ClassCalendar
from streams.monitor.history.entries import code
from streams.monitor.participant import Participant
from weighpoint.web.record import day_of, group_on
from weighpoint.web.site import Site

MOST_SESSIONS = 1000
_FURTHEST_DAYS = 3 * 365  # from today; beyond this, the year is mistyped
_REMINDED_DAYS = 100


class Repeat(BaseModel):
    action: Literal["repeat"]
    first: date
    every: int = Field(ge=1, le=52)  # weeks
    sessions: int = Field(ge=1, le=104)


class FromHistory(BaseModel):
    action: Literal["history"]


class Move(BaseModel):
    action: Literal["move"]
    on: date
    to: date


class Remove(BaseModel):
    action: Literal["remove"]
    on: date


class Close(BaseModel):
    """A holiday. Its sessions are left out, or they and all later ones are put off."""

    action: Literal["close"]
    first: date
    last: date | None = None
    then: Literal["skip", "put_off"]


Edit = Repeat | FromHistory | Move | Remove | Close
read_edit = TypeAdapter[Edit](Annotated[Edit, Field(discriminator="action")]).validate_python


class Reminder(NamedTuple):
    group: str
    days: list[date]  # the past sessions whose attendance is not entered, oldest first


def edited(calendar: ClassCalendar, edit: Edit, met: Iterable[int], today: date) -> ClassCalendar:
    """`met` are the days on which its history shows that the class met."""
    days = set(calendar.sessions)
    match edit:
        case Repeat():
            first = _near(edit.first, today)
            days |= {first + 7 * edit.every * number for number in range(edit.sessions)}
        case FromHistory():
            days |= set(met)
        case Remove():
            days -= {to_day(edit.on)}
        case Move():
            if to_day(edit.on) not in days:
                raise WeighpointError(f"There is no session on {in_words(edit.on)} any more.")
            if to_day(edit.to) in days:
                raise WeighpointError(f"There is a session on {in_words(edit.to)} already.")
            _check_not_entered(calendar, {to_day(edit.on)})
            days ^= {to_day(edit.on), _near(edit.to, today)}
        case Close():
            first, last = _near(edit.first, today), _near(edit.last or edit.first, today)
            if not (closed := {day for day in days if first <= day <= last}):
                raise WeighpointError("No session falls on those days.")
            gone = closed if edit.then == "skip" else {day for day in days if day >= first}
            _check_not_entered(calendar, gone)
            days -= gone
            if edit.then == "put_off":  # by whole weeks, so that the class keeps its weekday
                weeks = (last - min(closed)) // 7 + 1
                days |= {day + 7 * weeks for day in gone}
    if len(days) > MOST_SESSIONS:
        raise WeighpointError(f"A class can have {MOST_SESSIONS:,} sessions at most.")
    return replace(calendar, sessions=tuple(sorted(days)))


def days_met(members: Sequence[Participant], group: str) -> list[int]:
    """By its members' visits and bookings. A day with far fewer than the last was for make-ups."""
    present = defaultdict[int, set[str]](set)
    for person in members:
        notes = person.history.notes
        for each in person.history.in_force():
            if isinstance(each, Appointment) and each.status != "cancelled" and not each.make_up:
                day = day_of(person, each)
                if group_on(person, notes, day) == group:
                    present[day].add(person.id)
    met, usual = list[int](), 0
    for day, people in sorted(present.items()):
        if len(people) >= min(FEWEST_MARKS, len(members)) and 3 * len(people) >= usual:
            met.append(day)
            usual = len(people)
    return met


def calendar_of(site: Site, group: str) -> ClassCalendar:
    return site.config.rules.classes.calendars.get(code(group), ClassCalendar())


def awaited(calendar: ClassCalendar, coach: str | None) -> list[int]:
    """The sessions that this coach has still to enter; for a manager, that anyone has."""
    behind = (day for day, whose in calendar.behind if coach is None or whose == code(coach))
    return sorted({*calendar.awaited, *behind})


def overdue(calendar: ClassCalendar, coach: str | None, today: date) -> list[date]:
    recent = range(to_day(today) - _REMINDED_DAYS, to_day(today))
    return [to_date(day) for day in awaited(calendar, coach) if day in recent]


def reminders(site: Site, coach: str | None) -> list[Reminder]:
    if not site.config.rules.classes.calendars:
        return []
    groups, today = sorted(lists.groups(site.db, coach)), site.today()
    found = (Reminder(group, overdue(calendar_of(site, group), coach, today)) for group in groups)
    return [each for each in found if each.days]


def sheet_due(site: Site, groups: Sequence[str], coach: str | None) -> tuple[str, date]:
    """A class that meets today; else the latest session that is still to be entered; else today."""
    today, due = site.today(), list[tuple[str, date]]()
    for group in groups:
        calendar = calendar_of(site, group)
        due += [(group, today)] if to_day(today) in calendar.sessions else []
        due += [(group, day) for day in overdue(calendar, coach, today)]
    return max(
        due,
        key=lambda due: (due[1], to_day(due[1]) in awaited(calendar_of(site, due[0]), coach)),
        default=(next(iter(groups), ""), today),
    )


def _near(day: date, today: date) -> int:
    if abs((day - today).days) > _FURTHEST_DAYS:
        raise WeighpointError(f"{in_words(day)} is more than three years away. Check the year.")
    return to_day(day)


def _check_not_entered(calendar: ClassCalendar, days: set[int]) -> None:
    if entered := days.intersection(calendar.entered):
        day = in_words(to_date(min(entered)))
        raise WeighpointError(f"The class met on {day}: its attendance is entered.")
