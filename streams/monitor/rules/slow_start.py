"""Little loss in the first month, which foretells little at a year (Unick et al. 2014)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from streams.events.schema import Unit
from streams.monitor import settings
from streams.monitor.alerts import KINDS, Facts
from streams.monitor.compiled import borrowing, int64
from streams.monitor.day import Day, known_day
from streams.monitor.days import after
from streams.monitor.ragged import Ints
from streams.monitor.rules.rule import NOTHING, Found, Risk, Rule, change_words, only
from streams.monitor.settings import Amount, Count, Days
from streams.monitor.weight.trend import Weights, line

ROW = KINDS.index("slow_start")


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


@borrowing
def find(weights: Weights, rules: Settings) -> Found:
    day = weights.day
    if not len(day):
        return NOTHING
    # With too few weights on the day itself, the one that makes enough may come a little later.
    enough = max(rules.slow_start_points - 1, after(day, day[0] + rules.slow_start_span_days - 1))
    due = day[0] + rules.slow_start_day
    if enough >= len(day) or day[enough] > due + rules.slow_start_grace_days:
        return NOTHING
    judged_on = max(due, day[enough])
    kg_a_day, first_kg, _ = line(weights, int64(0), after(day, judged_on))
    lost_kg = -kg_a_day * rules.slow_start_day
    percent = 100 * lost_kg / first_kg
    if percent >= rules.slow_start_percent or -7 * kg_a_day >= rules.slow_start_kg_a_week:
        return NOTHING
    for trend in weights.trend[after(day, min(judged_on, day[-1]) - 1) :]:
        if 100 * (1 - trend / weights.kg[0]) >= rules.slow_start_clear_percent:
            return NOTHING
    return Found(judged_on, lost_kg, percent)


class SlowStart(Rule[Settings]):
    kind, label = "slow_start", "Slow start"

    def onsets(self, day: Day, risks: Sequence[Risk], rules: Settings) -> Ints:
        onset = day["found"][:, self.row]
        still_early = day.today < day["first_weighed"] + rules.slow_start_last_day
        # The day's own weight may yet come. A replay waits for it too, to agree with a live run.
        known_to = known_day(day, day.today, False)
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
