"""A group's attendance sheet for one day: who is on it, and what their cells hold."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from streams.events.schema import CLINIC, KG_PER, Appointment, Attendance, Unit, WeighIn
from streams.events.times import Clock, stamp, to_day
from streams.monitor.cohort import Cohort
from streams.monitor.participant import Participant, by_program, cohort_of, states_of
from streams.monitor.programs import Programs
from streams.monitor.rules import Rules
from streams.monitor.weight.readings import readings_of
from weighpoint.web.record import day_of, group_on

MOST_MEMBERS = 500
MARKS: tuple[Attendance, ...] = ("attended", "missed", "cancelled")


class Cells(NamedTuple):
    visits: list[Appointment]
    weights: list[WeighIn]
    make_ups: list[Appointment]

    @property
    def session(self) -> Appointment | None:
        """The visit that the day's minutes belong to: the regular one, or else the make-up."""
        came = [each for each in self.visits if each.status == "attended"] or self.make_ups
        return max(came, key=lambda each: each.activity_minutes is not None, default=None)

    @property
    def minutes(self) -> float | None:
        return self.session.activity_minutes if self.session else None

    @property
    def status(self) -> Attendance | None:
        return next((mark for mark in MARKS if any(v.status == mark for v in self.visits)), None)

    @property
    def by_staff(self) -> bool:
        return any(each.source == CLINIC for each in self.weights)

    def weight(self, unit: Unit) -> float | None:
        if not self.weights:
            return None
        last = self.weights[-1]
        return last.weight if last.unit == unit else round(last.kg / KG_PER[unit], 1)


class Line(NamedTuple):
    person: Participant
    cells: Cells
    held_because: str | None
    earlier_kg: float | None  # their last accepted weight before that day
    paused: bool
    counts_as_missed: bool  # they have no mark, and the rest of the class has


def cells_of(person: Participant, on: date, rules: Rules) -> Cells:
    """A home scale's timed reading is no cell, so that typing a class weight leaves it alone."""
    that_day = [each for each in person.history.in_force() if day_of(person, each) == to_day(on)]
    weights = [each for each in that_day if isinstance(each, WeighIn)]
    visits = [each for each in that_day if isinstance(each, Appointment) and each.status in MARKS]
    make_ups = [each for each in visits if each.make_up and each.status == "attended"]
    return Cells(
        [each for each in visits if each not in make_ups],
        [each for each in weights if each.source == CLINIC]
        or [w for w in weights if rules.staff_measured or stamp(w.time).clock == Clock.DATE],
        make_ups,
    )


def lines(
    people: Sequence[Participant], group: str, on: date, programs: Programs, unit: Unit
) -> list[Line]:
    """For those who were members on that day, in order of name."""
    found = [
        line
        for name, theirs in by_program(people).items()
        for line in _lines(theirs, group, on, programs.of(name), unit)
    ]
    return sorted(found, key=lambda line: (line.person.details.name or line.person.id).casefold())


def _lines(
    people: Sequence[Participant], group: str, on: date, rules: Rules, unit: Unit
) -> Iterator[Line]:
    day = to_day(on)
    now, then = (
        cohort_of(people, rules),
        Cohort(states_of(people), np.full(len(people), day), rules),
    )
    dropped_out = then.day.has_status("dropped_out")
    for i, person in enumerate(people):
        cells, episode = cells_of(person, on, rules), then.episode(i)
        has_begun = min(episode.began, now.episode(i).start) <= day
        has_left = day > min(episode.exited_on, episode.end(rules)) or (
            person.status == "dropped_out" and dropped_out[i]
        )
        belongs = group_on(person, person.history.notes, day) == group
        if belongs and (cells.visits or cells.make_ups or (has_begun and not has_left)):
            readings = readings_of(now.pasts[i].readings, person.history.entries)
            held = (r.held_because(unit) for r in readings if r.event in cells.weights)
            earlier = [r.event.kg for r in readings if r.day < day and r.nearest_kg is None]
            last_kg, paused = earlier[-1] if earlier else None, episode.paused_until >= day
            unmarked = day in now.pasts[i].activity.missed and not cells.status
            yield Line(person, cells, next(filter(None, held), None), last_kg, paused, unmarked)
