"""The rules, their settings together, and the presets for four kinds of program."""

import re
from dataclasses import dataclass, fields
from datetime import date, timedelta
from typing import Annotated, Any, Literal

import msgspec

from streams.errors import WeighpointError
from streams.events.schema import Unit
from streams.events.times import known_zone
from streams.monitor.alerts import AlertKind, Facts
from streams.monitor.attendance.activity import Activity
from streams.monitor.attendance.calendar import Calendar
from streams.monitor.compiled import borrowing
from streams.monitor.header import Header
from streams.monitor.rules import (
    dropout_risk,
    low_response,
    low_weight,
    make_up,
    measurement_limit,
    missed_appointments,
    pattern_change,
    rapid_loss,
    refill_overdue,
    regain,
    silent,
    slow_start,
)
from streams.monitor.rules.rule import Rule, amount
from streams.monitor.settings import Program
from streams.monitor.weight.trend import Weights

RULES: dict[AlertKind, Rule[Any]] = {
    rule.kind: rule
    for rule in (
        rapid_loss.RapidLoss(),
        low_weight.LowWeight(),
        measurement_limit.MeasurementLimit(),
        refill_overdue.RefillOverdue(),
        make_up.MakeUp(),
        missed_appointments.MissedAppointments(),
        silent.Silent(),
        dropout_risk.DropoutRisk(),
        regain.Regain(),
        pattern_change.PatternChange(),
        low_response.LowResponse(),
        slow_start.SlowStart(),
    )
}


@dataclass(frozen=True, kw_only=True)
class Rules(
    rapid_loss.Settings,
    low_weight.Settings,
    measurement_limit.Settings,
    refill_overdue.Settings,
    missed_appointments.Settings,
    dropout_risk.Settings,
    regain.Settings,
    pattern_change.Settings,
    low_response.Settings,
    slow_start.Settings,
):
    """Every number that one program is judged by."""

    unit: Literal["kg", "lb"] | None = None  # in which its people's weights are shown
    holdout_percent: Annotated[float, msgspec.Meta(ge=0, lt=100)] = 0.0

    def __post_init__(self) -> None:
        known_zone(self.timezone)
        for low, high in (
            ("min_kg", "max_kg"),
            ("regain_clear_kg", "regain_kg"),
            ("rapid_clear_kg_a_week", "rapid_kg_a_week"),
        ):
            if getattr(self, low) > getattr(self, high):
                raise ValueError(f"{low} may not exceed {high}")


@borrowing
def find_all(
    header: Header, weights: Weights, activity: Activity, calendar: Calendar, rules: Rules
) -> None:
    """Runs the rules that test the history, and keeps each onset in the header as `found`."""
    for row, (onset, figure, other_figure) in (
        (rapid_loss.ROW, rapid_loss.find(header, weights, rules)),
        (low_weight.ROW, low_weight.find(header, weights, rules)),
        (make_up.ROW, make_up.find(header, activity, rules)),
        (missed_appointments.ROW, missed_appointments.find(header, activity, calendar, rules)),
        (regain.ROW, regain.find(weights, rules)),
        (pattern_change.ROW, pattern_change.find(header, weights, rules)),
        (low_response.ROW, low_response.find(header, weights, rules)),
        (slow_start.ROW, slow_start.find(weights, rules)),
    ):
        header["found"][row] = onset
        header["figures"][row, 0], header["figures"][row, 1] = figure, other_figure


PRESETS: dict[Program, dict[str, Any]] = {
    "online": {},
    "group": {
        "core_days": 16 * 7,
        "core_min_gap_days": 7,
        "min_gap_days": 31,
        "length_days": 365,
        "completer_days": 273,
        "entry_lag_days": 7,
        "slow_start_percent": 0.5,
        "response_percent": 2.0,
    },
    "clinic": {"min_gap_days": 60, "staff_measured": True},
    "glp1": {
        "goal_percent": 10.0,
        "response_day": 180,
        "response_percent": 5.0,
        "response_from_treatment": True,
        "silent_days": 14,
        "missed_in_a_row": 1,
        "off": ("slow_start",),
    },
}


_SETTINGS = {each.name for each in fields(Rules)} - {"name", "lengths", "classes"}
_LONGEST_CLOSURE_DAYS = 366


def rules_for(program: Program = "online", **overrides: Any) -> Rules:
    if unknown := overrides.keys() - _SETTINGS:
        raise msgspec.ValidationError(f"$.{min(unknown)} is not a setting")
    if isinstance(closures := overrides.get("closures"), list | tuple):
        overrides["closures"] = sorted({day for each in closures for day in _days_of(each)})
    given = PRESETS[program] | overrides | {"program": program, "name": program}
    return msgspec.convert(given, Rules, strict=False)


def _days_of(closure: object) -> list[date]:
    """A date, or a range with both its ends: `"2026-12-21/2027-01-03"`, or a pair of dates."""
    if isinstance(closure, dict):
        closure = list(closure.values())
    elif isinstance(closure, str):
        closure = re.split(r"\s*(?:/|\.\.|\bto\b)\s*", closure.strip())
    try:
        ends = msgspec.convert(
            closure if isinstance(closure, list | tuple) else [closure], list[date]
        )
    except msgspec.ValidationError:
        ends = []
    if len(ends) not in (1, 2) or not 0 <= (ends[-1] - ends[0]).days <= _LONGEST_CLOSURE_DAYS:
        raise msgspec.ValidationError(
            "$.closures has dates such as 2026-12-24, and ranges of up to a year such as "
            '"2026-12-21/2027-01-03"'
        )
    return [ends[0] + timedelta(days) for days in range((ends[-1] - ends[0]).days + 1)]


def rules_in(stated: dict[str, Any], section: str = "rules") -> Rules:
    """As `rules_for`, for what a user has written."""
    try:
        return rules_for(**stated)
    except (msgspec.ValidationError, KeyError) as error:
        fault = str(error) if "$." in str(error) else f"{error} in {section}"
        raise WeighpointError(f"Settings: {fault.replace('$.', f'{section}.')}") from None


def reason(kind: AlertKind, facts: Facts, unit: Unit = "kg", *, with_risk: bool = True) -> str:
    """An alert in words. Beside today's risk, that of the day on which it opened would mislead."""
    if (said := facts.get("said")) is None:
        facts = {name: each for name, each in facts.items() if with_risk or name != "probability"}
        return RULES[kind].words(facts, unit)
    # An alert that was upgraded from format 1 has nothing but its sentence, in kilograms.
    if unit != "kg":
        said = re.sub(r"(\d+\.?\d*) kg\b", lambda kg: amount(float(kg[1]), unit), said)
    return str(said) if with_risk else re.sub(r"^\d+% risk\b", "Raised risk", said)
