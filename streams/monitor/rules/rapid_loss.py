"""Weight is falling fast, for anyone or for someone of this size, or has dropped suddenly."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from msgspec import Meta

from streams.events.schema import Unit
from streams.monitor.alerts import KINDS, Facts
from streams.monitor.compiled import borrowing, int64
from streams.monitor.day import Day
from streams.monitor.days import after
from streams.monitor.header import Header
from streams.monitor.ragged import NEVER, NONE, Ints
from streams.monitor.rules import safety
from streams.monitor.rules.rule import Found, Risk, amount, iso, on, only
from streams.monitor.settings import Amount, Count, Days
from streams.monitor.weight.pace import ROUNDING_KG, Drop, Pace, last_drop, pace
from streams.monitor.weight.trend import Weights

ROW = KINDS.index("rapid_loss")


@dataclass(frozen=True, kw_only=True)
class Settings(safety.Settings):
    rapid_kg_a_week: Amount = 1.5
    rapid_clear_kg_a_week: Amount = 1.2
    rapid_percent_a_week: Amount = 1.5
    rapid_least_kg_a_week: Amount = 1.0
    rapid_errors: Annotated[float, Meta(ge=0)] = 1.0
    rapid_max_gap_days: Count = 90
    water_days: Days = 7


class Falling(NamedTuple):
    """The three measures, as they stood at one day weight."""

    overall: Pace
    after_water: Pace
    own_limit: float  # for `after_water`
    drop: Drop


@borrowing
def find(header: Header, weights: Weights, rules: Settings) -> Found:
    onset, clear = NEVER, rules.rapid_clear_kg_a_week
    for at in range(len(weights.day) - 1, -1, -1):
        overall, after_water, own_limit, drop = falling(header, weights, at, rules)
        near = after_water.kg_a_week >= own_limit * clear / rules.rapid_kg_a_week
        if not (near or overall.kg_a_week >= clear or drop.low != NONE):
            break
        for_anyone = _clearly_over(overall, rules.rapid_kg_a_week, rules)
        if for_anyone or _clearly_over(after_water, own_limit, rules) or drop.low != NONE:
            onset = weights.day[at]
    return Found(onset, 0.0, 0.0)


@borrowing
def falling(header: Header, weights: Weights, at: int, rules: Settings) -> Falling:
    first = after(weights.day, max(weights.day[0], header["start"]) + rules.water_days - 1)
    after_water = pace(weights, first, at, rules)
    by_size = after_water.from_kg * rules.rapid_percent_a_week / 100
    own_limit = max(by_size, rules.rapid_least_kg_a_week)
    overall = pace(weights, int64(0), at, rules)
    return Falling(overall, after_water, own_limit, last_drop(weights, first, at, rules))


@borrowing
def _clearly_over(rate: Pace, limit: float, rules: Settings) -> bool:
    least = rate.kg_a_week - rules.rapid_errors * rate.error - ROUNDING_KG
    return least > limit and rate.days <= rules.rapid_max_gap_days


class RapidLoss(safety.SafetyRule[Settings]):
    kind, label = "rapid_loss", "Rapid loss"

    def onsets(self, day: Day, risks: Sequence[Risk], rules: Settings) -> Ints:
        # A rate from months ago says nothing about today, unlike a low weight.
        recent = day.today - day["last_weighed"] <= day["horizon"]
        return only(recent, super().onsets(day, risks, rules))

    def findings(self, header: Header, weights: Weights, rules: Settings) -> Facts:
        day, kg = weights.day, weights.kg
        overall, own, own_limit, (high, low) = falling(header, weights, len(day) - 1, rules.numbers)
        facts, plain_limit = Facts(to=iso(day[-1])), rules.rapid_kg_a_week
        # The plain limit is the one to name, unless only their own is passed, or is nearer.
        nearer = own.kg_a_week / own_limit > overall.kg_a_week / plain_limit
        if overall.kg_a_week <= plain_limit and nearer:
            facts |= {
                "kg_a_week": own.kg_a_week,
                "days": own.days,
                "limit_kg_a_week": own_limit,
                "percent_a_week": 100 * own.kg_a_week / own.from_kg,
                "limit_percent_a_week": rules.rapid_percent_a_week,
            }
        elif overall.days:
            facts |= {
                "kg_a_week": overall.kg_a_week,
                "days": overall.days,
                "limit_kg_a_week": plain_limit,
            }
        if low != NONE:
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
