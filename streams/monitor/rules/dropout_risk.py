"""A model that may alert puts someone over its threshold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streams.events.schema import Unit
from streams.events.times import to_day
from streams.monitor.alerts import Alert, Facts
from streams.monitor.day import Day
from streams.monitor.ragged import Bools, Floats, Ints
from streams.monitor.rules import silent
from streams.monitor.rules.rule import AS_BEFORE, Risk, Rule, amount, iso, on, only
from streams.monitor.rules.silent import half_overdue_on
from streams.monitor.settings import Days


@dataclass(frozen=True, kw_only=True)
class Settings(silent.Settings):
    risk_hold_days: Days = 7
    risk_rest_days: Days = 14


# Why a score is high. streams/models/reasons.py finds the causes, and gives each its numbers.
_CAUSES = {
    "away": "away for {days}",
    "missed": "missed {visits}",
    "missed_and_away": "missed {visits} and away for {days}",
    "seldom_active": "active on {active:.0f} of the last {days}",
    "was_seldom_active": "active on {active:.0f} of the {days} to {lag_days} ago",
    "signal_stopped": "no {signal} for {days}",
    "signal_fading": "{signal} on {active:.0f} of the last 7 days, down from {before:.0f}",
    "signal_seldom": "{signal} on {active:.0f} of the last {days}",
    "signal_level": "{signal} {direction} than usual",
    "signal_unusual": "{signal} {direction} than most people's",
    "signal_less": "{signal} less often than usual",
    "attendance": "came to {share:.0%} of visits",
    "regained": "{kg} above their lowest weight",
    "little_loss": "only {percent:.1f}% lost so far",
    "no_loss": "no weight lost so far",
    "no_early_loss": "no weight lost in the first two weeks",
    "little_early_loss": "lost only {kg} in the first two weeks",
    "early_gain": "gained {kg} in the first two weeks",
    "newcomer": "new to the program",
    "past_absence": "once away for {days}",
    "not_booked": "no visit booked for {days}",
    "no_home_weights": "not weighing at home",
    "starting_weight": "a starting weight of {whole_kg}",
    "own_question": "their answer on {question}",
    "medical_history": "their medical history",
    "unusual_number": "{label} {value:.0f} {unit} (typically {typical:.0f})",
    "unusual_weight": "{label} {whole_kg} (typically {typical_kg})",
    "being": "being {choice}",
    "has": "{label}",
    "lacks": "reports {lack}",
}


def is_over(probability: Floats, threshold: float, is_open: Bools, rules: Settings) -> Bools:
    """It opens over the threshold, and stays open until the score is clearly below."""
    near = probability >= threshold * rules.risk_clear_share
    return np.where(is_open, near, probability > threshold)


def cause_words(causes: Sequence[Facts], unit: Unit) -> str:
    def word(name: str, value: float) -> object:
        if name.endswith("days"):
            return f"{value:.0f} day{'s' * (round(value) != 1)}"
        if name.endswith("kg"):
            return amount(value, unit, ".1f" if name == "kg" else ".0f")
        if name == "visits":
            return "the last visit" if value == 1 else f"the last {value:.0f} visits"
        return value

    worded = (
        _CAUSES[each["cause"]].format_map({name: word(name, each[name]) for name in each})
        for each in causes
    )
    return "; ".join(worded) or "no single cause stands out"


class DropoutRisk(Rule[Settings]):
    kind, label = "dropout_risk", "Dropout risk"

    def onsets(self, day: Day, risks: Sequence[Risk], rules: Settings) -> Ints:
        is_open = self.is_open(day)
        # One weigh-in lowers a score at once, and the next few days away would raise it again.
        young = is_open & (day.today < day["opened_on"][:, self.row] + rules.risk_hold_days)
        holds = np.zeros(day.size, bool)
        for risk in risks:
            over = is_over(risk.probability, risk.threshold, is_open, rules)
            holds |= risk.may_alert & (over | young)
        # Someone who comes and goes would be a new item every week. The rules still watch them.
        holds &= is_open | (day.today >= day["risk_ended_on"] + rules.risk_rest_days)
        # A model takes attendance that nobody has entered for an absence.
        holds &= is_open | ~day["unentered"] | (day.today > day["excused_to"])
        # A score has no history to date it by. The day last seen is the same for every worker,
        # so the alert's id is too.
        return only(holds, np.where(is_open, AS_BEFORE, np.minimum(day["since"], day.today)))

    def absent_from(self, day: Day, onset: Ints, rules: Settings) -> Ints:
        return half_overdue_on(day, rules)

    def needs_survey(self, day: Day, onset: Ints, risks: Sequence[Risk]) -> Bools:
        """Someone who came today may still lack a signal whose feed is down."""
        return (onset < day.today) | any(risk.reads_signals for risk in risks)

    def facts(self, day: Day, person: int, risks: Sequence[Risk], rules: Settings) -> Facts:
        return self.facts_of(day, np.array([person]), risks, rules)[person]

    def facts_of(
        self, day: Day, who: Ints, risks: Sequence[Risk], rules: Settings
    ) -> dict[int, Facts]:
        """By the first model that puts each over its threshold."""
        found: dict[int, Facts] = {}
        for risk in risks:
            if (over := risk.may_alert[who] & (risk.probability[who] > risk.threshold)).any():
                found |= zip(who[over].tolist(), risk.facts(who[over]), strict=True)
                who = who[~over]
        return found

    def facts_today(self, day: Day, person: int, alert: Alert, rules: Settings) -> Facts:
        """Its causes are those of the day on which it opened, so it says if they came back."""
        seen = day["last_active"][person]
        back = seen >= to_day(alert.opened_on) and seen > to_day(alert.onset)
        return alert.facts | {"back_on": iso(seen)} if back else alert.facts

    def words(self, facts: Facts, unit: Unit) -> str:
        # Nobody is certain to go.
        risk = f"{min(facts['probability'], 0.99):.0%}" if "probability" in facts else "Raised"
        outcome = "dropping out"
        if days := facts.get("horizon_days"):
            outcome = f"no weigh-in, visit or logged activity in the next {days:.0f} days"
        model = " (starter model)" * facts["starter"]
        back = f" Active again on {on(facts['back_on'])}." if "back_on" in facts else ""
        return f"{risk} risk of {outcome}{model}: {cause_words(facts['causes'], unit)}.{back}"
