"""Weight has come back, by the STOP Regain zones of Wing et al. 2006 and in proportion."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streams.events.schema import Unit
from streams.monitor import settings
from streams.monitor.alerts import Facts
from streams.monitor.cohort import Cohort
from streams.monitor.day import Day
from streams.monitor.ragged import Bools
from streams.monitor.rules.rule import SLACK, Found, Risk, Rule, amount, iso, on, spell_start
from streams.monitor.settings import Amount


@dataclass(frozen=True, kw_only=True)
class Settings(settings.Settings):
    regain_kg: Amount = 2.3
    regain_clear_kg: Amount = 1.4


class Regain(Rule[Settings]):
    kind, label = "regain", "Regain"

    def digest(self, cohort: Cohort, is_open: Bools, rules: Settings) -> Found:
        days, above = cohort.weights.days, cohort.weights.above_lowest_kg
        # The lowest cannot move during a spell, so today's limit serves for all of it.
        limit = np.maximum(
            rules.regain_share * cohort.weights.most_lost_kg(cohort.latest), rules.regain_kg
        )
        limit = days.spread(cohort.per_person(limit))
        clear_share = rules.regain_clear_kg / rules.regain_kg
        onset = spell_start(days, above + SLACK >= limit, above < limit * clear_share)
        return Found(onset, [days.last_day_where(above == 0)])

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
