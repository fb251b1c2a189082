"""Little has been lost by the checkpoint, however seldom they are weighed."""

from collections.abc import Sequence
from dataclasses import dataclass

from streams.events.schema import Unit
from streams.monitor import settings
from streams.monitor.alerts import KINDS, Facts
from streams.monitor.compiled import borrowing, int64
from streams.monitor.day import Day
from streams.monitor.days import after
from streams.monitor.header import Header
from streams.monitor.ragged import NEVER
from streams.monitor.rules.rule import NOTHING, SLACK, Found, Risk, Rule, change_words, iso, on
from streams.monitor.settings import Amount, Count, Days
from streams.monitor.weight.trend import Weights

ROW = KINDS.index("low_response")


@dataclass(frozen=True, kw_only=True)
class Settings(settings.Settings):
    response_day: Count = 90
    response_percent: Amount = 3.0
    response_from_treatment: bool = False
    response_baseline_days: Days = 90


@borrowing
def find(header: Header, weights: Weights, rules: Settings) -> Found:
    day, began, baseline = weights.day, int64(header["start"]), 0
    if rules.response_from_treatment and header["treated_from"] < NEVER:
        # What was lost or gained before the drug is no response to it.
        began = int64(header["treated_from"])
        baseline = max(after(day, began) - 1, after(day, began - rules.response_baseline_days - 1))
    if baseline >= len(day):
        return NOTHING
    checked = after(day, max(began, day[baseline]) + rules.response_day - 1)
    from_kg = weights.trend[baseline]
    for at in range(checked, len(day)):
        if 100 * (1 - weights.trend[at] / from_kg) + SLACK >= rules.response_percent:
            return NOTHING
    return Found(day[checked], from_kg, float(day[baseline])) if checked < len(day) else NOTHING


class LowResponse(Rule[Settings]):
    kind, label = "low_response", "Low response"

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
