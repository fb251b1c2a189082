"""The rules, their settings together, and the presets for four kinds of program."""

import re
from dataclasses import dataclass, fields
from typing import Any

import msgspec

from streams.errors import WeighpointError
from streams.events.schema import Unit
from streams.events.times import known_zone
from streams.monitor.alerts import AlertKind, Facts
from streams.monitor.rules import (
    dropout_risk,
    low_response,
    low_weight,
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

RULES: dict[AlertKind, Rule[Any]] = {
    rule.kind: rule
    for rule in (
        rapid_loss.RapidLoss(),
        low_weight.LowWeight(),
        refill_overdue.RefillOverdue(),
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
    refill_overdue.Settings,
    missed_appointments.Settings,
    dropout_risk.Settings,
    regain.Settings,
    pattern_change.Settings,
    low_response.Settings,
    slow_start.Settings,
):
    """Every number that the monitor judges by."""

    def __post_init__(self) -> None:
        known_zone(self.timezone)
        for low, high in (
            ("min_kg", "max_kg"),
            ("regain_clear_kg", "regain_kg"),
            ("rapid_clear_kg_a_week", "rapid_kg_a_week"),
        ):
            if getattr(self, low) > getattr(self, high):
                raise ValueError(f"{low} may not exceed {high}")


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


def rules_for(program: Program = "online", **overrides: Any) -> Rules:
    if unknown := overrides.keys() - {each.name for each in fields(Rules)}:
        raise msgspec.ValidationError(f"rules.{min(unknown)} is not a setting")
    return msgspec.convert(PRESETS[program] | overrides | {"program": program}, Rules, strict=False)


def rules_in(stated: dict[str, Any]) -> Rules:
    """As `rules_for`, for what a user has written."""
    try:
        return rules_for(**stated)
    except (msgspec.ValidationError, KeyError) as error:
        raise WeighpointError(f"Settings: {str(error).replace('$.', 'rules.')}") from None


def reason(kind: AlertKind, facts: Facts, unit: Unit = "kg", *, with_risk: bool = True) -> str:
    """An alert in words. Beside today's risk, that of the day on which it opened would mislead."""
    if (said := facts.get("said")) is None:
        facts = {name: each for name, each in facts.items() if with_risk or name != "probability"}
        return RULES[kind].words(facts, unit)
    # An alert that was upgraded from format 1 has nothing but its sentence, in kilograms.
    if unit != "kg":
        said = re.sub(r"(\d+\.?\d*) kg\b", lambda kg: amount(float(kg[1]), unit), said)
    return str(said) if with_risk else re.sub(r"^\d+% risk\b", "Raised risk", said)
