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
from streams.monitor.rules.rule import Found, Risk, Rule, change_words, iso, on, only
from streams.monitor.settings import Amount, Count


@dataclass(frozen=True, kw_only=True)
class Settings(settings.Settings):
    response_day: Count = 90
    response_percent: Amount = 3.0
    response_from_treatment: bool = False


class LowResponse(Rule[Settings]):
    kind, label = "low_response", "Low response"

    def digest(self, cohort: Cohort, is_open: Bools, rules: Settings) -> Found:
        weights, days = cohort.weights, cohort.weights.days
        began = days.first_day
        if rules.response_from_treatment:
            treated_from = cohort.states.headers["treated_from"]
            began = np.where(treated_from < NEVER, np.maximum(began, treated_from), began)
        checked_on = days.pick(days.day, days.after(began + rules.response_day - 1), NEVER)
        reached_on = days.last_day_where(weights.lost_percent >= rules.response_percent)
        return Found(only(reached_on < checked_on, checked_on))

    def facts(self, day: Day, person: int, risks: Sequence[Risk], rules: Settings) -> Facts:
        return {
            "lost_kg": float(day["first_kg"][person] - day["trend_kg"][person]),
            "lost_percent": float(day["lost_percent"][person]),
            "days": int(day["last_weighed"][person] - day["first_weighed"][person]),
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
