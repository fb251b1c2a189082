"""Seeded people who between them do everything that the rules speak of."""

from collections import defaultdict
from datetime import UTC, date, datetime, time, timedelta

import numpy as np

from tests.reference.plain.history import KG
from trainers.simulator.profile import draw_profile

DAY_0 = date(2025, 9, 1)  # the clocks change in the third month
ZONES = ("America/New_York", "Europe/London", "Asia/Kolkata", "Pacific/Kiritimati", "UTC")
# Percent gained, by day of the program. Between them they trace every pattern.
CURVES = (
    {0: 0},
    {0: 0, 500: 25},
    {0: 0, 50: -7, 110: -1, 170: -9, 500: 3},
    {0: 0, 35: 3.5, 120: -8, 500: -14},
    {0: 0, 45: -4, 500: -4.5},
    {0: 0, 30: -5, 90: -5, 130: -12, 500: -25},
    {0: 0, 30: 0, 45: -4, 500: -35},
    {0: 0, 45: -12, 70: -12, 110: -22, 500: -15},
)
HOME_GAPS = ((1, 1, 1, 1, 2), (), (1, 2, 3, 9), (5, 7, 12, 24), ())  # () is no scale at home
VISIT_GAPS = (None, 7, 14, 7, 35)
BEGAN = (0, -420, 4, -40, -300, 15, -130, -15, -200)  # what came before day 0 arrives on it


def on(day):
    return DAY_0 + timedelta(int(day))


def population(seed, people, days, programs=()):
    """The events that arrive on each day: most on time, some late and some twice."""
    arrivals = defaultdict(list)
    for number in range(people):
        rng = np.random.default_rng([seed, number])
        for day, event in in_programs(life(rng, number + seed, days), number + seed, programs):
            event |= {"participant_id": f"p{number}"}
            late = rng.integers(1, 12) * (rng.random() < 0.06)
            late += 20 * (number % 10 == 1)  # always behind, so onsets move under open alerts
            arrivals[max(day + late * (event["type"] != "enrolled"), 0)].append(event)
            if rng.random() < 0.02:
                arrivals[max(day + 3, 0)].append(event)
    return [arrivals[day] for day in range(days)]


def in_programs(life, number, programs):
    """People take turns at these, and every third moves to the next on day 25."""
    name, next_name = ([*programs, None][(number + n) % (len(programs) + 1)] for n in (0, 1))
    for place, (day, each) in enumerate(life):
        yield day, each | {"program": name} if name and not place else each
    if next_name and number % 3 == 1 and number % 7 != 4:  # those have dropped out
        yield event("enrolled", 25, program=next_name)


def event(type, day, sent=None, **fields):
    return day if sent is None else sent, {"type": type, "time": str(on(day))} | fields


def life(rng, number, days):
    """Pairs of the day on which an event is sent, and the event."""
    began, curve = BEGAN[number % len(BEGAN)], CURVES[number % len(CURVES)]
    if number % 10 == 0:  # these weigh in daily, so their histories outgrow the window
        began = -400
    profile, first_kg, _ = draw_profile(rng)
    if rng.random() < 0.25:  # too little for the early models
        profile = {"birth_date": "1970-10-01", "sex": "female"} if number % 2 else {}
    elif number % 2:
        profile |= {"bmi": None, "discharge_weight_kg": round(first_kg) - 3}
    if number % 4 == 3:  # tall for their weight, so that losing makes it low
        profile |= {"height_cm": min(round(100 * (first_kg / 21) ** 0.5), 240)}
    details = {"profile": profile, "timezone": str(rng.choice(ZONES))}
    details |= {"source": "simulated"} if rng.random() < 0.8 else {}
    details |= {"starts_on": str(on(began + 5))} if rng.random() < 0.2 else {}
    details |= {"ends_on": str(on(rng.integers(40, days + 40)))} if rng.random() < 0.3 else {}
    yield event("enrolled", began, **details)

    def kg(day):
        percent = np.interp(day - began, list(curve), list(curve.values()))
        return first_kg * (1 + percent / 100) + rng.normal(0, 0.4)

    turn, fate = max(began, 0) + int(rng.integers(10, 50)), number % 7
    away = range(turn, turn + int(rng.integers(10, 45))) if fate else ()
    if fate == 1:
        yield event("paused", turn, until=str(on(away[-1])))
    elif fate == 2:
        yield from (event("paused", turn), event("resumed", away.stop))
    elif fate == 3:
        yield from (event("exited", turn), event("enrolled", away.stop))
    elif fate == 4:  # leaves without a word, early enough to become a dropout if they can
        away = range(max(began + int(rng.integers(20, 60)), -160), days)

    day, gaps = began - 2 * (rng.random() < 0.3), HOME_GAPS[number % len(HOME_GAPS)]
    while gaps and day < days:
        if day not in away:
            yield from weighings(rng, day, kg(day), mess=0.08)
        day += int(rng.choice(gaps))

    gap = VISIT_GAPS[number % len(VISIT_GAPS)]
    for day in range(began, days + gap, gap) if gap else ():
        yield event("appointment", day, max(day - 2 * gap, began), status="scheduled")
        outcomes = rng.choice(["attended", "missed", "cancelled"], 2, p=[0.7, 0.22, 0.08])
        if day in away:
            outcomes = ["missed"] * (number % 2)  # half of the absences are never typed in
        for status in outcomes[: 1 + (rng.random() < 0.15)]:
            yield event("appointment", day, status=str(status))
            if status == "attended" and number % 3:
                source = {"source": "clinic"} if number % 2 else {}
                yield from weighings(rng, day, kg(day), mess=0.08, **source)

    day = began + 10
    while number % 3 == 0 and day < days:
        dose = {"drug": "semaglutide", "dose_mg": float(rng.choice([0.5, 1])), "days_supply": 28}
        yield event("medication", day, status="dispensed", **dose)
        if (gap := int(rng.choice([22, 28, 28, 45, 60]))) == 60:
            yield event("medication", day + 40, status="stopped")
        day += gap

    for day in range(max(began, 0) + 8, days, 9 if number % 8 else 40) if number % 4 == 0 else ():
        yield event("measurement", day, kind="systolic", value=int(rng.integers(70, 190)))


def weighings(rng, day, kg, mess, **fields):
    """One day on the scale. `mess` is the chance of each thing that can go wrong."""

    def reading(kg, **more):
        unit = str(rng.choice(list(KG), p=[0.6, 0.3, 0.05, 0.05]))
        # Given in UTC, so that the person's zone moves some to another day.
        moment = datetime.combine(on(day), time(int(rng.choice([0, 3, 7, 7, 9]))), UTC)
        clock = {"time": moment.isoformat()} if rng.random() < 0.7 else {}
        weight = round(float(kg) / KG[unit], 1)
        return event("weigh_in", day, weight=weight, unit=unit, **clock, **fields, **more)

    id, later = f"w{rng.integers(1 << 40)}", day + int(rng.integers(6))
    wrong = kg + rng.choice([-15, -6, 5, 8, 40]) * (rng.random() < mess)
    yield reading(wrong, event_id=id)
    while rng.random() < 2 * mess:
        yield reading(rng.choice([kg, wrong]) + rng.normal(0, 0.7))
    if rng.random() < (0.6 if wrong != kg else mess / 4):
        match rng.integers(4):
            case 0:
                yield event("confirmed", later, target_id=id)
            case 1:
                yield later, reading(kg, event_id=id, revision=1)[1]
            case undone:
                yield event("retracted", later, target_id=id, event_id=f"r{id}")
                if undone == 3:
                    yield event("retracted", later + 2, target_id=f"r{id}")


def muddles(seed, people):
    """Short histories in which so much goes wrong that chains tie, fork and jump."""
    for number in range(people):
        rng = np.random.default_rng([seed, number])
        kg, source = rng.uniform(70, 170), {"source": "clinic"} if number % 3 == 0 else {}
        for day in np.cumsum(rng.choice([1, 1, 2, 9], rng.integers(1, 12))).tolist():
            for _, each in weighings(rng, day - 120, kg, mess=0.3, **source):
                yield each | {"participant_id": f"p{number}"}
