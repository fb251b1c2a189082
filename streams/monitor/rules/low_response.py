"""Little has been lost by the checkpoint, however seldom they are weighed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streams.events.schema import Unit
from streams.monitor import settings
from streams.monitor.alerts import Facts
from streams.monitor.cohort import Cohort
from streams.monitor.day import Day
from streams.monitor.ragged import NEVER, Bools
from streams.monitor.rules.rule import SLACK, Found, Risk, Rule, change_words, iso, on, only
from streams.monitor.settings import Amount, Count, Days


@dataclass(frozen=True, kw_only=True)
class Settings(settings.Settings):
    response_day: Count = 90
    response_percent: Amount = 3.0
    response_from_treatment: bool = False
    response_baseline_days: Days = 90


class LowResponse(Rule[Settings]):
    kind, label = "low_response", "Low response"

    def digest(self, cohort: Cohort, is_open: Bools, rules: Settings) -> Found:
        weights, days = cohort.weights, cohort.weights.days
        began, baseline = cohort.activity.start, days.start
        if rules.response_from_treatment:
            treated_from = cohort.states.headers["treated_from"]
            treated = treated_from < NEVER
            began = np.where(treated, treated_from, began)
            # What was lost or gained before the drug is no response to it.
            not_too_old = days.after(began - rules.response_baseline_days - 1)
            baseline = np.where(treated, np.maximum(days.after(began) - 1, not_too_old), baseline)
        from_kg = days.pick(weights.trend, baseline, np.nan)
        from_day = days.pick(days.day, baseline, NEVER)
        checkpoint = np.maximum(began, from_day) + rules.response_day
        checked_on = days.pick(days.day, days.after(np.minimum(checkpoint, NEVER) - 1), NEVER)
        lost_percent = 100 * (1 - weights.trend / days.spread(from_kg))
        reached_on = days.last_day_where(lost_percent + SLACK >= rules.response_percent)
        return Found(only(reached_on < checked_on, checked_on), (from_kg, from_day))

    def facts(self, day: Day, person: int, risks: Sequence[Risk], rules: Settings) -> Facts:
        from_kg, from_day = self.figures(day, person)
        lost_kg = round(from_kg - float(day["trend_kg"][person]), 4)
        return {
            "lost_kg": lost_kg,
            "lost_percent": round(100 * lost_kg / from_kg, 4),
            "days": int(day["last_weighed"][person] - from_day),
            "to": iso(day["last_weighed"][person]),
            "expected_percent": rules.response_percent,
            "expected_by_day": rules.response_day,
            "of_treatment": rules.response_from_treatment
            and bool(day["treated_from"][person] < NEVER),
        }

    def words(self, facts: Facts, unit: Unit) -> str:
        return (
            f"{change_words(facts, unit)} in the {facts['days']} days to {on(facts['to'])}, "
            f"short of the {facts['expected_percent']:g}% loss expected by day "
            f"{facts['expected_by_day']}{' of treatment' * facts['of_treatment']}."
        )
