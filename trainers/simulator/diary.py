"""The events that a simulated person leaves behind, dirty readings included."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from streams.events.schema import (
    KG_PER,
    SIMULATED,
    Appointment,
    Attendance,
    Enrolled,
    Event,
    Exited,
    Medication,
    Paused,
    Unit,
    WeighIn,
)
from streams.events.times import to_date
from streams.monitor.ragged import Floats
from trainers.simulator.person import INPATIENT_DAYS, Person
from trainers.simulator.treatment import DRUG, SUPPLY_DAYS

NOISE_KG = 0.45  # which makes one day differ from the next by about 0.5 kg
_NOISE_MEMORY = 0.3  # water weight lasts into the next day
_DIRTY_SHARE = 0.004
_COACHES = 6
_STOPS_RECORDED = 0.6

Dated = tuple[int, type[Event], dict[str, Any]]  # the day of the program, and what happens on it


def diary(rng: Generator, person: Person, last_day: int) -> list[Event]:
    """In order of time, up to `last_day`, and then the next booking if there is one."""
    keenness = _keenness(rng, person)
    dated = [_enrolment(rng, person)]
    if person.program == "online" and rng.random() < 0.05:
        begins = int(rng.integers(14, person.length - 28))
        if keenness[begins]:
            keenness[begins : begins + 15] = 0
            dated.append((begins, Paused, {"until": to_date(person.enrolled + begins + 14)}))
    if person.leaves and person.leaves <= person.length and rng.random() < 0.12:
        reason = "moved" if rng.random() < 0.3 else "withdrew"
        dated.append((person.leaves + int(rng.integers(7)), Exited, {"reason": reason}))

    kg = person.kg + _noise(rng, person.length + 1)
    unit: Unit = "lb" if rng.random() < 0.4 else "kg"
    dated += _home_weights(rng, person, keenness, kg, unit)
    dated += _visits(rng, person, keenness, kg, unit, last_day - person.enrolled)
    dated += _supplies(rng, person)

    events = []
    for day, kind, fields in sorted(dated, key=lambda item: item[0]):
        if person.enrolled + day <= last_day or fields.get("status") == "scheduled":
            time = f"{to_date(person.enrolled + day)}{fields.pop('at', '')}"
            events.append(kind(participant_id=person.id, time=time, source=SIMULATED, **fields))
    return events


def _enrolment(rng: Generator, person: Person) -> Dated:
    details = {
        "ends_on": to_date(person.enrolled + person.length),
        "coach": f"coach-{rng.integers(_COACHES) + 1}",
        "profile": person.profile,
    }
    return 0, Enrolled, details


def _keenness(rng: Generator, person: Person) -> Floats:
    """For each day, how likely they are to do what is asked."""
    days = np.arange(person.length + 1)
    keenness = np.full(len(days), rng.beta(12, 1.5))
    for _ in range(rng.poisson(person.length / 400)):  # a busy spell, from which they return
        begins = rng.integers(INPATIENT_DAYS + 1, person.length)
        keenness[begins : begins + rng.integers(4, 20)] *= 0.15
    if person.leaves:
        fading = rng.integers(7, 36) if rng.random() < 0.6 else 1  # the rest stop at once
        keenness *= np.clip((person.leaves - days) / fading, 0, 1) ** 0.7
    return keenness


def _noise(rng: Generator, days: int) -> Floats:
    memory = _NOISE_MEMORY ** np.arange(8)
    shocks = rng.normal(0, NOISE_KG / np.linalg.norm(memory), days + len(memory) - 1)
    return np.convolve(shocks, memory, "valid").astype(float)


def _reading(kg: float, unit: Unit) -> dict[str, Any]:
    return {"weight": round(float(kg) / KG_PER[unit], 1), "unit": unit}


def _home_weights(
    rng: Generator, person: Person, keenness: Floats, kg: Floats, unit: Unit
) -> Iterator[Dated]:
    if person.program == "clinic":
        yield from ((day, WeighIn, _reading(kg[day], unit)) for day in range(INPATIENT_DAYS + 1))
    if person.cadence == "visits":
        return
    weighs = rng.random(len(kg)) < keenness
    if person.cadence == "weekly":
        weighs &= np.arange(len(kg)) % 7 == 0
    weighs[0] = True
    for day in np.flatnonzero(weighs).tolist():
        at = {"at": f"T{rng.integers(6, 9):02}:{rng.integers(60):02}:00"}
        reading = _reading(kg[day], unit)
        if rng.random() < _DIRTY_SHARE:
            fault = rng.integers(3)
            if fault == 0:  # sent twice
                yield day, WeighIn, reading | at
            elif fault == 1 and kg[day] / KG_PER["lb"] < 400:  # pounds, called kilograms
                reading = _reading(kg[day], "lb") | {"unit": "kg"}
            else:  # someone else on the scale
                reading = _reading(kg[day] * rng.uniform(0.6, 0.8), unit)
        yield day, WeighIn, reading | at


def _supplies(rng: Generator, person: Person) -> Iterator[Dated]:
    """Whoever drops out stops collecting it, and tells nobody."""
    if not person.course:
        return
    gone = person.length + 1 if person.leaves is None else person.leaves
    for day, dose_mg in person.course.supplies:
        if day < gone:
            supply = {"drug": DRUG, "dose_mg": dose_mg, "days_supply": SUPPLY_DAYS}
            yield day, Medication, {"status": "dispensed", **supply}
    if (stops := person.course.stops) and stops < gone and rng.random() < _STOPS_RECORDED:
        yield stops, Medication, {"status": "stopped", "drug": DRUG}


def _visit_days(person: Person) -> list[int]:
    if person.program == "clinic":
        return list(range(INPATIENT_DAYS + 60, person.length + 1, 60))
    if person.program == "glp1":  # monthly while the dose rises, and then quarterly
        return [*range(0, 168, 28), *range(168, person.length + 1, 84)]
    if person.program == "group":
        return [*range(0, 16 * 7, 7), *range(19 * 7, person.length + 1, 28)]
    return [] if person.cadence == "daily" else list(range(0, person.length + 1, 7))


def _visits(
    rng: Generator, person: Person, keenness: Floats, kg: Floats, unit: Unit, today: int
) -> Iterator[Dated]:
    missed_in_a_row = 0
    for day in _visit_days(person):
        if missed_in_a_row == 4:  # the program stops expecting them
            break
        if person.program == "clinic" and not missed_in_a_row and day - 60 <= today:
            yield day, Appointment, {"status": "scheduled"}
        status: Attendance = "attended"
        if day and rng.random() >= keenness[day]:
            status = "cancelled" if keenness[day] and rng.random() < 0.25 else "missed"
        yield day, Appointment, {"status": status}
        if status == "attended" and person.cadence == "visits":
            yield day, WeighIn, _reading(kg[day], unit)
        gone = person.leaves is not None and day >= person.leaves
        missed_in_a_row = (missed_in_a_row + 1) * (status == "missed") if gone else 0
