"""Weight is falling fast, which raises the risk of gallstones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streams.events.schema import Unit
from streams.monitor import settings
from streams.monitor.alerts import Facts
from streams.monitor.cohort import Cohort
from streams.monitor.day import Day
from streams.monitor.ragged import Bools, Ints
from streams.monitor.rules.rule import Found, Risk, Rule, amount, iso, on, only, spell_start
from streams.monitor.settings import Amount, Count


@dataclass(frozen=True, kw_only=True)
class Settings(settings.Settings):
    rapid_kg_a_week: Amount = 1.5
    rapid_clear_kg_a_week: Amount = 1.2
    rapid_max_gap_days: Count = 90


class RapidLoss(Rule[Settings]):
    kind, label, opens_in_a_pause = "rapid_loss", "Rapid loss", True

    def digest(self, cohort: Cohort, is_open: Bools, rules: Settings) -> Found:
        # Earlier rates matter only where the latest does not clear the alert by itself.
        if not (fast := cohort.recent_loss_kg_a_week >= rules.rapid_clear_kg_a_week).any():
            return Found()
        suspect = cohort.weights.days.spread(fast)
        rate, over_days = cohort.loss_kg_a_week(np.flatnonzero(suspect))
        days = cohort.weights.days.where(suspect)
        opens = (rate > rules.rapid_kg_a_week) & (over_days <= rules.rapid_max_gap_days)
        onset = spell_start(days, opens, clears=rate < rules.rapid_clear_kg_a_week)
        return Found(onset, [days.pick(over_days, days.end - 1, 0)])

    def judge(self, day: Day, risks: Sequence[Risk], rules: Settings) -> Ints:
        fresh = day.today - day["last_weighed"] <= day["horizon"]  # old weights are no news
        return only(self.is_open(day) | fresh, day["found"][:, self.row])

    def facts(self, day: Day, person: int, risks: Sequence[Risk], rules: Settings) -> Facts:
        return {
            "kg_a_week": float(day["loss_kg_a_week"][person]),
            "days": int(self.figures(day, person)[0]),
            "to": iso(day["last_weighed"][person]),
            "limit_kg_a_week": rules.rapid_kg_a_week,
        }

    def words(self, facts: Facts, unit: Unit) -> str:
        rate, limit = facts["kg_a_week"], facts["limit_kg_a_week"]
        return (
            f"Lost {amount(rate, unit, '.2f')} a week in the {facts['days']} days to "
            f"{on(facts['to'])}, {'' if rate > limit else 'after a spell '}above the limit of "
            f"{amount(limit, unit, 'g')}; ask a clinician to review."
        )
