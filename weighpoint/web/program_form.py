"""The rules that a manager can set on the page, in their words and their unit."""

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

from streams.delivery.wording import KINDS
from streams.errors import WeighpointError
from streams.events.profile import number
from streams.events.schema import KG_PER, Unit
from streams.monitor.alerts import SAFETY_KINDS
from streams.monitor.rules import PRESETS, Rules, rules_for
from streams.monitor.rules.measurement_limit import Limit
from weighpoint.web.slips import Doubt

HOLD_OUT = (
    "A share of new participants, chosen at random, get no attendance alerts: no coach is told "
    "when they go quiet, miss visits or are likely to drop out. Safety and progress alerts still "
    "come. Withholding outreach is research on people, and may need ethical approval and their "
    "consent."
)


class Figure(NamedTuple):
    setting: str
    label: str
    measure: str  # "kg" is shown in the program's unit, and "days" and "visits" are whole
    least: float
    most: float
    clears_at: str | None = None  # a lower limit, which keeps its proportion to this one

    def measure_in(self, unit: Unit) -> str:
        return unit if self.measure == "kg" else self.measure

    def shown(self, value: float | None, unit: Unit) -> str:
        return "" if value is None else f"{round(float(value) / self._size(unit), 2):g}"

    def read(self, text: str, unit: Unit) -> float:
        value, is_whole = number(text), self.measure in ("days", "visits")
        if value is None or not self.least <= round(value * self._size(unit), 2) <= self.most:
            limits = f"{self.shown(self.least, unit)} and {self.shown(self.most, unit)}"
            raise WeighpointError(f"“{self.label}” must be between {limits}.")
        if is_whole and value % 1:
            raise WeighpointError(f"“{self.label}” must be a whole number.")
        return int(value) if is_whole else value * self._size(unit)

    def _size(self, unit: Unit) -> float:
        return KG_PER[unit] if self.measure == "kg" else 1


MAIN = (
    Figure("goal_percent", "Goal for weight lost", "%", 1, 50),
    Figure("length_days", "Length", "days", 7, 3650),
)
LIMITS = (
    Figure("rapid_kg_a_week", "Rapid loss, in a week", "kg", 0.5, 5, "rapid_clear_kg_a_week"),
    Figure("rapid_percent_a_week", "Rapid loss, as a share in a week", "%", 0.5, 5),
    Figure("low_bmi", "Low weight, under", "BMI", 15, 25),
    Figure("refill_grace_days", "Refill overdue, after", "days", 0, 90),
    Figure("missed_in_a_row", "Missed in a row", "visits", 1, 20),
    Figure("silent_days", "Gone quiet, after at least", "days", 1, 365),
    Figure("entry_lag_days", "Time allowed to enter attendance", "days", 0, 60),
    Figure("regain_kg", "Regain, from", "kg", 0.5, 20, "regain_clear_kg"),
    Figure("response_day", "Low response, checked after", "days", 14, 730),
    Figure("response_percent", "Low response, loss under", "%", 0.5, 30),
)
HELD_OUT = Figure("holdout_percent", "New participants to hold out", "%", 0, 50)


def closures(days: Sequence[date]) -> str:
    """A line for each run of days."""
    runs: list[list[date]] = []
    for day in days:
        if runs and (day - runs[-1][-1]).days == 1:
            runs[-1][1:] = [day]
        else:
            runs.append([day])
    return "\n".join(" to ".join(map(str, run)) for run in runs)


def limits(stated: Sequence[Limit]) -> str:
    return "\n".join(
        f"{each.measurement} {side} {value:.12g}"
        for each in stated
        for side, value in (("above", each.above), ("below", each.below))
        if value is not None
    )


def read(
    fields: Mapping[str, Any], now: Rules, stated: Mapping[str, Any], fixed: Collection[str]
) -> dict[str, Any]:
    """The program's settings. What is left empty follows its preset."""
    preset = now.program if "preset" in fixed else fields.get("preset", now.program)
    typed_in = fields.get("typed_in", "kg")
    if preset not in PRESETS or not {typed_in, fields.get("unit", "kg")} <= KG_PER.keys():
        raise WeighpointError("Choose the kind of program and its unit from the lists.")
    usual, values = rules_for(preset), dict[str, Any](preset=preset, unit=fields.get("unit"))
    for figure in (*MAIN, *LIMITS, HELD_OUT):
        name, text = figure.setting, fields.get(figure.setting)
        if text and name not in fixed:
            # Read back from pounds, a figure that was left alone would change by its rounding.
            same = text == figure.shown(stated.get(name), typed_in)
            values[name] = stated[name] if same else figure.read(text, typed_in)
            if lower := figure.clears_at:
                values[lower] = getattr(usual, lower) * values[name] / getattr(usual, name)
    values["closures"] = _closures(fields.get("closures", ""))
    values["limits"] = _limits(fields.get("limits", ""))
    # Boxes that were left alone showed the old preset's choice, which is not the manager's.
    values["off"] = stated.get("off") if set(fields["off"]) == set(now.off) else fields["off"]
    values = {name: v for name, v in values.items() if v is not None and name not in fixed}

    doubts = [
        f"Nobody will be told about {KINDS[kind].lower()}, which is a safety alert."
        for kind in SAFETY_KINDS
        if kind in values.get("off", ()) and kind not in now.off
    ]
    if values.get("holdout_percent") and not now.holdout_percent:
        doubts.append(f"This starts a hold-out. {HOLD_OUT}")
    if doubts and "anyway" not in fields:
        raise Doubt(" ".join(doubts))
    return values


def _limits(text: str) -> list[dict[str, Any]] | None:
    found = []
    for line in filter(None, map(str.strip, text.splitlines())):
        if not (said := re.fullmatch(r"(?i)(.{1,60}?) +(above|below) +(-?\d+(?:\.\d+)?)", line)):
            raise WeighpointError(f"“{line[:40]}” is not a limit such as “systolic bp above 160”.")
        found.append({"measurement": said[1], said[2].lower(): float(said[3])})
    return found or None


def _closures(text: str) -> list[str] | None:
    lines = [line.strip() for line in text.replace(",", "\n").splitlines() if line.strip()]
    for line in lines:
        try:
            rules_for(closures=[line])
        except ValueError:
            raise WeighpointError(
                f"“{line[:40]}” is not a day such as 2027-12-24, or up to a year of days such as "
                "2027-12-20 to 2028-01-02."
            ) from None
    return lines or None
