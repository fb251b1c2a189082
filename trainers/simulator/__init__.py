"""Seeded cohorts of simulated people, shaped by published figures. They are no evidence."""

from collections.abc import Iterator

import numpy as np

from streams.events.schema import Event
from streams.monitor.settings import Program
from trainers.simulator.diary import diary
from trainers.simulator.person import Person, draw_person


def people(
    count: int,
    seed: int,
    last_day: int,
    program: Program = "online",
    intake_days: int = 730,
    first_number: int = 1,
) -> Iterator[tuple[Person, list[Event]]]:
    """Each person's hidden truth and their events, for a program that is still running.

    They enrol during the `intake_days` before `last_day`. A person depends on the seed and
    their number alone, so a larger cohort begins with the smaller one.
    """
    for number in range(first_number, first_number + count):
        rng = np.random.default_rng([seed, number])
        enrolled = last_day - int(rng.integers(intake_days))
        person = draw_person(rng, number, enrolled, program)
        yield person, diary(rng, person, last_day)


def simulate(
    count: int, seed: int, last_day: int, program: Program = "online", intake_days: int = 730
) -> list[Event]:
    cohort = people(count, seed, last_day, program, intake_days)
    return [event for _, events in cohort for event in events]
