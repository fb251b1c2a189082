"""Little loss in the first month, which foretells little at a year (Unick et al. 2014)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from streams.events.schema import Unit
from streams.monitor import settings
from streams.monitor.alerts import Facts
from streams.monitor.cohort import Cohort
from streams.monitor.day import Day, known_day
from streams.monitor.ragged import NEVER, Bools, Ints
from streams.monitor.rules.rule import Found, Risk, Rule, change_words, only
from streams.monitor.settings import Amount, Count, Days


@dataclass(frozen=True, kw_only=True)
class Settings(settings.Settings):
    slow_start_day: Count = 28
    slow_start_grace_days: Days = 7
    slow_start_points: Annotated[int, Meta(ge=2)] = 3
    slow_start_span_days: Count = 21
    slow_start_percent: Amount = 2.0
    slow_start_kg_a_week: Amount = 0.5
    slow_start_clear_percent: Amount = 3.0
    slow_start_last_day: Count = 84


class SlowStart(Rule[Settings]):
    kind, label = "slow_start", "Slow start"

    def digest(self, cohort: Cohort, is_open: Bools, rules: Settings) -> Found:
        weights, days, who = cohort.weights, cohort.weights.days, cohort.weighed
        start, end = days.start[who], days.end[who]
        first = days.day[start]
        # With too few weights on the day itself, the one that makes enough may come a little later.
        spanning = days.after(first + rules.slow_start_span_days - 1, who)
        enough = np.maximum(start + rules.slow_start_points - 1, spanning)
        judged_on = np.maximum(first + rules.slow_start_day, days.day.take(enough, mode="clip"))
        in_time = judged_on <= first + rules.slow_start_day + rules.slow_start_grace_days

        line = weights.line(start, np.where(enough < end, days.after(judged_on, who), start + 1))
        lost_kg = -line.kg_a_day * rules.slow_start_day
        lost_percent = 100 * lost_kg / line.first_kg
        slow = (lost_percent < rules.slow_start_percent) & in_time
        slow &= -7 * line.kg_a_day < rules.slow_start_kg_a_week

        onset = cohort.per_person(only(slow, judged_on), NEVER)
        caught_up = days.last_day_where(weights.lost_percent >= rules.slow_start_clear_percent)
        onset = only(caught_up < np.minimum(onset, days.last_day), onset)
        return Found(onset, (cohort.per_person(lost_kg), cohort.per_person(lost_percent)))

    def judge(self, day: Day, risks: Sequence[Risk], rules: Settings) -> Ints:
        onset = day["found"][:, self.row]
        still_early = day.today < day["first_weighed"] + rules.slow_start_last_day
        # The day's own weight may yet come. A replay waits for it too, to agree with a live run.
        known_to = known_day(day, day.today, over=False)
        return only((onset <= known_to) & still_early, onset)

    def facts(self, day: Day, person: int, risks: Sequence[Risk], rules: Settings) -> Facts:
        kg, percent = self.figures(day, person)
        return {
            "lost_kg": round(kg, 4),
            "lost_percent": round(percent, 4),
            "days": rules.slow_start_day,
            "expected_percent": rules.slow_start_percent,
        }

    def words(self, facts: Facts, unit: Unit) -> str:
        return (
            f"{change_words(facts, unit)} in the first {facts['days']} days, "
            f"short of the {facts['expected_percent']:g}% loss that marks a good start."
        )
