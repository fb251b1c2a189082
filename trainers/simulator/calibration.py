"""Measures a simulated cohort as the published studies measured theirs."""

from collections.abc import Sequence

import numpy as np

from streams.events.schema import Event
from streams.monitor.cohort import Cohort
from streams.monitor.history.log import gather
from streams.monitor.judge import no_models
from streams.monitor.programs import Only
from streams.monitor.rules import rules_for
from streams.monitor.step import NO_NEWS, step
from streams.monitor.weight.patterns import PATTERNS, Pattern
from trainers.simulator.treatment import SIXTEEN_MONTHS

ZHOU_GROUPS: dict[str, tuple[Pattern, ...]] = {
    "steady_decrease": ("steady_loss", "gain_then_loss"),
    "plateau_then_decline": ("plateau_then_loss",),
    "plateau_then_increase": ("loss_then_plateau", "loss_then_regain"),
    "no_substantial_decrease": ("no_change", "steady_gain"),
}
_WEEK_18 = 126


def measure_treatment(events: Sequence[Event], last_day: int) -> dict[str, float]:
    """Among those who were weighed in their sixteenth month, on the drug or not."""
    states = gather(events, "UTC").states
    weights = Cohort(states, np.full(len(states), last_day), rules_for("glp1")).weights
    days, due = weights.days, weights.days.first_day + SIXTEEN_MONTHS
    latest = days.after(due) - 1
    asked = (due <= last_day) & (days.pick(days.day, latest, 0) > due - 30)
    lost = days.pick(weights.lost_percent, latest, np.nan)[asked]
    figures = {"lost_percent": lost.mean(), "under_5_percent": 100 * (lost < 5).mean()}
    return {name: round(float(value), 2) for name, value in figures.items()}


def measure(events: Sequence[Event], last_day: int) -> dict[str, float]:
    states = gather(events, "UTC").states
    weights = Cohort(states, np.full(len(states), last_day), rules_for()).weights
    day = step(states, NO_NEWS, 0, Only(rules_for()), no_models, None, end_of=last_day).day
    days = weights.days.last_day - weights.days.first_day
    lost = 100 * (1 - weights.last(weights.kg) / weights.first(weights.kg))
    stayed = days >= 77
    figures = {
        "lost_percent": lost[stayed].mean(),
        "lost_percent_sd": lost[stayed].std(),
        "days": days[stayed].mean(),
        "days_sd": days[stayed].std(),
    }
    for group, patterns in ZHOU_GROUPS.items():
        matches = np.isin(day["pattern"], [PATTERNS.index(each) for each in patterns])
        figures[group] = 100 * matches[stayed].mean()

    # Among those whose program, and the data, run a month past week 18.
    asked = np.minimum(day["end"], last_day) >= day["start"] + _WEEK_18 + 28
    retained = day["last_active"] >= day["start"] + _WEEK_18 - 6
    figures["retained"] = 100 * retained[asked].mean()
    month = weights.days.after(day["start"] + 28) - 1
    early = weights.days.pick(weights.lost_percent, month, np.nan)
    asked &= day["last_active"] > day["start"] + 28
    figures["retained_if_losing"] = 100 * retained[asked & (early >= 2)].mean()
    figures["retained_if_not"] = 100 * retained[asked & (early < 2)].mean()

    figures["day_to_day_kg"] = np.diff(weights.kg)[np.diff(weights.days.key) == 1].std()
    return {name: round(float(value), 2) for name, value in figures.items()}
