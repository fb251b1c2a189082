"""The truth about one simulated person, which their events only hint at."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.random import Generator

from streams.events.schema import Profile
from streams.monitor.ragged import Floats
from streams.monitor.settings import Program
from streams.monitor.weight.patterns import Pattern
from trainers.simulator.curves import draw_pattern, lost_percent
from trainers.simulator.profile import draw_profile
from trainers.simulator.treatment import Course, draw_course

Cadence = Literal["daily", "weekly", "visits"]
_CADENCES: tuple[Cadence, ...] = ("daily", "weekly", "visits")

# People sign up for programs of different lengths, as Zhou's did in blocks of 11 weeks.
_WEEKS, _WEEK_SHARES = (12, 16, 24, 36, 52), (0.36, 0.23, 0.17, 0.11, 0.13)
# A day's chance of leaving, tuned to keep 63% at week 18 (Cannon et al. 2020). A clinic keeps
# 80% for a year, as the Tokyo one did.
_HAZARD: dict[Program, float] = {
    "online": 0.0031,
    "group": 0.0027,
    "clinic": 0.00042,
    "glp1": 0.0007,
}
INPATIENT_DAYS = 14


@dataclass(frozen=True)
class Person:
    id: str
    program: Program
    enrolled: int
    profile: Profile
    cadence: Cadence
    pattern: Pattern
    kg: Floats  # for each day of their program, without noise
    leaves: int | None  # the day of the program on which they drop out
    course: Course | None = None

    @property
    def length(self) -> int:
        return len(self.kg) - 1


def draw_person(rng: Generator, number: int, enrolled: int, program: Program) -> Person:
    profile, first_kg, frailty = draw_profile(rng, 27 if program == "glp1" else 35)
    pattern = draw_pattern(rng)
    cadence: Cadence = "visits"
    length = 365 if program == "group" else 3 * 365
    if program == "online":
        cadence = _CADENCES[rng.choice(3, p=(0.6, 0.2, 0.2))]
        length = 7 * int(rng.choice(_WEEKS, p=_WEEK_SHARES))
    lost = lost_percent(rng, pattern, length)
    course = None
    if program == "glp1":
        cadence, length = _CADENCES[rng.choice(2, p=(0.4, 0.6))], 2 * 365
        course = draw_course(rng, length)
        lost, pattern = course.lost_percent, _pattern_of(course)
    if program == "clinic":
        lost += np.minimum(np.arange(length + 1) / INPATIENT_DAYS, 1) * rng.normal(4, 1)

    # Those who have lost little in the last four weeks, and little in all, leave sooner.
    lately = lost - np.concatenate([np.zeros(28), lost[:-28]])
    heart = np.clip(0.62 - 0.22 * lately - 0.03 * lost, -1, 1)
    hazard = _HAZARD[program] * np.exp(frailty + heart)
    if program == "clinic":
        hazard[: INPATIENT_DAYS + 1] = 0
    if course and course.stops:
        hazard[course.stops :] *= 6  # with no drug to collect, most drift away
    gone = np.flatnonzero(rng.random(length + 1) < hazard)
    leaves = int(gone[0]) + 1 if len(gone) else None
    kg = first_kg * (1 - lost / 100)
    id = f"sim-{number:05}"
    return Person(id, program, enrolled, profile, cadence, pattern, kg, leaves, course)


def _pattern_of(course: Course) -> Pattern:
    lost = course.lost_percent
    if lost.max() < 2:
        return "no_change"
    return "loss_then_regain" if lost.max() - lost[-1] >= 2 else "loss_then_plateau"
