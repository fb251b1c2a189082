"""Weight is falling fast, for anyone or for someone of this size, or has dropped suddenly."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from streams.events.schema import Unit
from streams.monitor.alerts import Facts
from streams.monitor.cohort import Cohort
from streams.monitor.day import Day
from streams.monitor.ragged import NEVER, NONE, Bools, Floats, Ints
from streams.monitor.rules import safety
from streams.monitor.rules.rule import Risk, amount, iso, on, only, spell_start
from streams.monitor.settings import Amount, Count, Days
from streams.monitor.weight.pace import ROUNDING_KG, Pace, last_drop, pace


@dataclass(frozen=True, kw_only=True)
class Settings(safety.Settings):
    rapid_kg_a_week: Amount = 1.5
    rapid_clear_kg_a_week: Amount = 1.2
    rapid_percent_a_week: Amount = 1.5
    rapid_least_kg_a_week: Amount = 1.0
    rapid_errors: Annotated[float, Meta(ge=0)] = 1.0
    rapid_max_gap_days: Count = 90
    water_days: Days = 7


class Falling:
    """The three measures, as they stood at each of some day weights."""

    def __init__(self, cohort: Cohort, positions: Ints, rules: Settings) -> None:
        weights, days, self._rules = cohort.weights, cohort.weights.days, rules
        began = np.maximum(days.first_day, cohort.activity.start)
        after_water = days.after(began + rules.water_days - 1)[days.owner_at(positions)]
        self.overall = pace(weights, positions, rules)
        self.after_water = pace(weights, positions, rules, after_water)
        self.drop = last_drop(weights, positions, rules, after_water)
        by_size = self.after_water.from_kg * rules.rapid_percent_a_week / 100
        self.own_limit = np.maximum(by_size, rules.rapid_least_kg_a_week)

    @property
    def opens(self) -> Bools:
        for_anyone = self._clearly_over(self.overall, self._rules.rapid_kg_a_week)
        for_their_size = self._clearly_over(self.after_water, self.own_limit)
        opens: Bools = for_anyone | for_their_size | (self.drop.low != NONE)
        return opens

    @property
    def holds(self) -> Bools:
        clear = self._rules.rapid_clear_kg_a_week
        own_clear = self.own_limit * clear / self._rules.rapid_kg_a_week
        near = (self.overall.kg_a_week >= clear) | (self.after_water.kg_a_week >= own_clear)
        holds: Bools = near | (self.drop.low != NONE)
        return holds

    def _clearly_over(self, rate: Pace, limit: Floats | float) -> Bools:
        least = rate.kg_a_week - self._rules.rapid_errors * rate.error - ROUNDING_KG
        over: Bools = (least > limit) & (rate.days <= self._rules.rapid_max_gap_days)
        return over


class RapidLoss(safety.SafetyRule[Settings]):
    kind, label = "rapid_loss", "Rapid loss"

    def onset(self, cohort: Cohort, rules: Settings) -> Ints | int:
        # Earlier weights matter only where the latest does not clear the alert by itself.
        if not (holds := Falling(cohort, cohort.latest, rules).holds).any():
            return NEVER
        theirs = cohort.weights.days.spread(cohort.per_person(holds, False))
        falling = Falling(cohort, np.flatnonzero(theirs), rules)
        return spell_start(cohort.weights.days.where(theirs), falling.opens, ~falling.holds)

    def judge(self, day: Day, risks: Sequence[Risk], rules: Settings) -> Ints:
        # A rate from months ago says nothing about today, unlike a low weight.
        recent = day.today - day["last_weighed"] <= day["horizon"]
        return only(recent, super().judge(day, risks, rules))

    def findings(self, alone: Cohort, rules: Settings) -> Facts:
        now, day, kg = Falling(alone, alone.latest, rules), alone.weights.days.day, alone.weights.kg
        overall, own, facts = now.overall, now.after_water, Facts(to=iso(day[-1]))
        # The plain limit is the one to name, unless only their own is passed, or is nearer.
        plain_limit = rules.rapid_kg_a_week
        nearer = own.kg_a_week[0] / now.own_limit[0] > overall.kg_a_week[0] / plain_limit
        if overall.kg_a_week[0] <= plain_limit and nearer:
            facts |= {
                "kg_a_week": float(own.kg_a_week[0]),
                "days": int(own.days[0]),
                "limit_kg_a_week": float(now.own_limit[0]),
                "percent_a_week": float(100 * own.kg_a_week[0] / own.from_kg[0]),
                "limit_percent_a_week": rules.rapid_percent_a_week,
            }
        elif overall.days[0]:
            facts |= {
                "kg_a_week": float(overall.kg_a_week[0]),
                "days": int(overall.days[0]),
                "limit_kg_a_week": plain_limit,
            }
        if (low := now.drop.low[0]) != NONE:
            high = now.drop.high[0]
            facts |= {
                "drop_kg": float(kg[high] - kg[low]),
                "drop_percent": float(100 * (1 - kg[low] / kg[high])),
                "drop_days": int(day[low] - day[high]),
                "drop_to": iso(day[low]),
            }
        return facts

    def finding_words(self, facts: Facts, unit: Unit) -> str:
        if "drop_kg" in facts:
            days = f"{facts['drop_days']} days" if facts["drop_days"] > 1 else "day"
            return (
                f"Dropped {amount(facts['drop_kg'], unit)} ({facts['drop_percent']:.1f}%) in the "
                f"{days} to {on(facts['drop_to'])}, and the next weight bears it out"
            )
        rate, limit = facts["kg_a_week"], facts["limit_kg_a_week"]
        lost, the_limit = amount(rate, unit, ".2f"), amount(limit, unit, "g")
        if "percent_a_week" in facts:
            lost += f" ({facts['percent_a_week']:.1f}%)"
            the_limit = f"{amount(limit, unit, '.2f')} for their weight"
        return (
            f"Lost {lost} a week in the {facts['days']} days to {on(facts['to'])}, "
            f"{'' if rate > limit else 'after a spell '}above the limit of {the_limit}"
        )
