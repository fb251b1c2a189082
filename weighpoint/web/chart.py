"""Where a chart's marks go, in percent of its box, so that it fits any screen without a script."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

from streams.events.schema import KG_PER, Unit
from weighpoint.web.shapes import Detail, DoseView, Point, Row

_LEAST_RANGE_KG = 4.0  # or water weight would look like a collapse
_LEAST_DAYS = 28
_BOOKED_DAYS = 14
_USUAL_SUPPLY_DAYS = 28
_LABEL_WIDTH = 22  # percent, on a phone


@dataclass(frozen=True)
class Frame:
    first: date
    last: date
    low_kg: float
    high_kg: float

    @classmethod
    def around(cls, kg: list[float], first: date, last: date) -> "Frame":
        middle = (min(kg) + max(kg)) / 2
        reach = 0.56 * max(max(kg) - min(kg), _LEAST_RANGE_KG)
        return cls(first, last, middle - reach, middle + reach)

    def x(self, day: date) -> float:
        return round(100 * (day - self.first).days / (self.last - self.first).days, 2)

    def y(self, kg: float) -> float:
        """A held reading far off the scale sits on its edge."""
        share = (self.high_kg - kg) / (self.high_kg - self.low_kg)
        return round(100 * min(max(share, 0), 1), 2)

    def line(self, points: Iterable[Point]) -> str:
        return " ".join(f"{self.x(day)},{self.y(kg)}" for day, kg in points)

    def weight_ticks(self, unit: Unit) -> list[tuple[float, int]]:
        low, high = self.low_kg / KG_PER[unit], self.high_kg / KG_PER[unit]
        step = next(s for s in (1, 2, 5, 10, 20, 50, 100, 200) if (high - low) / s <= 7)
        values = range(math.ceil(low / step) * step, math.floor(high) + 1, step)
        return [(self.y(value * KG_PER[unit]), value) for value in values]

    def day_ticks(self) -> list[tuple[float, str]]:
        span = (self.last - self.first).days
        days = (self.first + timedelta(round(span * share)) for share in (0, 1 / 3, 2 / 3, 1))
        return [(self.x(d), f"{d:%b %Y}" if span > 330 else f"{d.day} {d:%b}") for d in days]


def chart_frame(person: Detail) -> Frame | None:
    kg = [reading.kg for reading in person.dots if not reading.held]
    if not kg:
        return None
    soon = person.as_of + timedelta(_BOOKED_DAYS)
    days = [each.on for each in person.dots] + [each.on for each in person.medication]
    days += [visit.on for visit in person.appointments if visit.on <= soon]
    if person.status in ("active", "lapsed", "paused"):
        days.append(person.as_of)  # so that a silence shows as an empty stretch
    last = max(*days, min(days) + timedelta(_LEAST_DAYS))
    return Frame.around(kg + [value for _, value in person.curve], min(days), last)


class Bar(NamedTuple):
    """One supply of a drug."""

    dose: DoseView
    x: float
    width: float
    height: float  # as a share of the largest dose of that drug
    labelled: bool


def dose_bars(doses: list[DoseView], frame: Frame) -> list[Bar]:
    """A bar ends with its supply or at the next entry. A change of dose is labelled if it fits."""
    bars, room_to = list[Bar](), math.inf
    for at in reversed(range(len(doses))):  # the latest dose has the first claim to a label
        if (dose := doses[at]).status != "dispensed":
            continue
        runs_out = dose.on + timedelta(dose.days_supply or _USUAL_SUPPLY_DAYS)
        end = min(runs_out, frame.last, *(each.on for each in doses[at + 1 : at + 2]))
        most = max(each.dose_mg or 0 for each in doses if each.drug == dose.drug)
        x, is_change = frame.x(dose.on), not at or doses[at - 1].dose_mg != dose.dose_mg
        if labelled := bool(dose.dose_mg) and is_change and x + _LABEL_WIDTH <= room_to:
            room_to = min(x, 100 - _LABEL_WIDTH)
        height = dose.dose_mg / most if dose.dose_mg else 0.5
        bars.append(Bar(dose, x, max(round(frame.x(end) - x, 2), 0.6), height, labelled))
    return bars[::-1]


def spark_frame(row: Row) -> Frame | None:
    if not row.recent_trend:
        return None
    last = max(row.as_of, row.recent_trend[-1][0])
    first = min(row.recent_trend[0][0], last - timedelta(_LEAST_DAYS))
    return Frame.around([kg for _, kg in row.recent_trend], first, last)
