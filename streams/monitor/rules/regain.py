"""Weight has come back, by the STOP Regain zones of Wing et al. 2006 and in proportion."""

from collections.abc import Sequence
from dataclasses import dataclass

from streams.events.schema import Unit
from streams.monitor import settings
from streams.monitor.alerts import KINDS, Facts
from streams.monitor.compiled import borrowing
from streams.monitor.day import Day
from streams.monitor.ragged import NEVER
from streams.monitor.rules.rule import NOTHING, SLACK, Found, Risk, Rule, amount, iso, on
from streams.monitor.settings import Amount
from streams.monitor.weight.trend import Weights, most_lost_kg

ROW = KINDS.index("regain")


@dataclass(frozen=True, kw_only=True)
class Settings(settings.Settings):
    regain_kg: Amount = 2.3
    regain_clear_kg: Amount = 1.4


@borrowing
def find(weights: Weights, rules: Settings) -> Found:
    """It holds once the trend is `limit` above its lowest, until it is clearly back below that."""
    if not len(weights.day):
        return NOTHING
    day, _, trend, lowest = weights
    at, onset = len(day) - 1, NEVER
    # The lowest cannot move during a spell, so today's limit serves for all of it.
    limit = max(rules.regain_share * most_lost_kg(weights, at), rules.regain_kg)
    clear = limit * (rules.regain_clear_kg / rules.regain_kg)
    while trend[at] - lowest[at] >= clear:  # back through the present spell
        if trend[at] - lowest[at] + SLACK >= limit:
            onset = day[at]
        at -= 1
    while trend[at] > lowest[at]:
        at -= 1
    lowest_on = float(day[at])
    return Found(onset, lowest_on, 0.0)


class Regain(Rule[Settings]):
    kind, label = "regain", "Regain"

    def facts(self, day: Day, person: int, risks: Sequence[Risk], rules: Settings) -> Facts:
        trend = float(day["trend_kg"][person])
        return {
            "trend_kg": trend,
            "lowest_kg": trend - float(day["above_lowest_kg"][person]),
            "lowest_on": iso(self.figures(day, person)[0]),
        }

    def words(self, facts: Facts, unit: Unit) -> str:
        trend, lowest = facts["trend_kg"], facts["lowest_kg"]
        return (
            f"The trend is {amount(trend, unit)}, up {amount(trend - lowest, unit)} from its "
            f"lowest of {amount(lowest, unit)} on {on(facts['lowest_on'])}."
        )
