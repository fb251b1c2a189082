"""What safety alerts share: they hold in a pause, and a hidden one returns when things worsen."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, TypeVar

import numpy as np
from msgspec import Meta

from streams.events.schema import Unit
from streams.events.times import to_day
from streams.monitor import settings
from streams.monitor.actions import last_hiding
from streams.monitor.alerts import Alert, Facts
from streams.monitor.cohort import Cohort
from streams.monitor.day import Day
from streams.monitor.ragged import NEVER, Bools, Ints
from streams.monitor.rules.rule import Found, Risk, Rule, only
from streams.monitor.settings import Amount
from streams.monitor.weight.pace import pace


@dataclass(frozen=True, kw_only=True)
class Settings(settings.Settings):
    worse_percent: Amount = 5.0
    worse_rate_times: Annotated[float, Meta(gt=1)] = 1.5
    worse_rate_percent: Amount = 2.0
    worse_kg_a_week: Amount = 1.0


S = TypeVar("S", bound=Settings)


class SafetyRule(Rule[S]):
    opens_in_a_pause = True

    @abstractmethod
    def onset(self, cohort: Cohort, rules: S) -> Ints | int:
        """The day since which it holds, or NEVER."""

    @abstractmethod
    def findings(self, alone: Cohort, rules: S) -> Facts:
        """The facts, from one person's whole history."""

    @abstractmethod
    def finding_words(self, facts: Facts, unit: Unit) -> str: ...

    def digest(self, cohort: Cohort, is_open: Bools, rules: S) -> Found:
        worse_on = np.full(cohort.size, NEVER)
        hidden = is_open & (cohort.states.headers["hidden_until"][:, self.row] > cohort.today)
        for person in np.flatnonzero(hidden).tolist():
            details = cohort.states.details_of(person)
            (alert,) = [each for each in details.open_alerts if each.kind == self.kind]
            worse_on[person] = _worse_on(cohort, person, alert, rules)
        return Found(self.onset(cohort, rules), [worse_on])

    def worse_on(self, day: Day) -> Ints:
        hidden = self.is_open(day) & (day["hidden_until"][:, self.row] > day.today)
        return only(hidden, day.states.headers["figures"][:, self.row, 0].astype(np.int64))

    def is_worse(self, day: Day, person: int, alert: Alert, rules: S) -> bool:
        return _worse_on(_alone(day, person, rules), 0, alert, rules) < NEVER

    def facts(self, day: Day, person: int, risks: Sequence[Risk], rules: S) -> Facts:
        return self.findings(_alone(day, person, rules), rules)

    def facts_today(self, day: Day, person: int, alert: Alert, rules: S) -> Facts:
        facts = super().facts_today(day, person, alert, rules)
        return facts | {"worse": True} if alert.facts.get("worse") else facts

    def words(self, facts: Facts, unit: Unit) -> str:
        worse = "Worse since it was closed or snoozed. " * facts.get("worse", False)
        return f"{worse}{self.finding_words(facts, unit)}; ask a clinician to review."


def _alone(day: Day, person: int, rules: Settings) -> Cohort:
    who = np.array([person])
    return Cohort(day.states.take(who), day.today[who], rules)


def _worse_on(cohort: Cohort, person: int, alert: Alert, rules: Settings) -> int:
    """The first day that was worse than the latest weight which the coach had seen."""
    details, days = cohort.states.details_of(person), cohort.weights.days
    action = last_hiding(details.actions, alert)
    if action is None or not days.count[person]:
        return NEVER
    seen_to = np.array([to_day(action.weighed_on or action.on)])
    seen = max(days.after(seen_to, np.array([person]))[0] - 1, days.start[person])
    since = np.arange(seen, days.end[person])
    rate, kg = pace(cohort.weights, since, rules).kg_a_week, cohort.weights.kg[since]
    further = 100 * (1 - kg / kg[0])
    faster = rate >= np.fmax(rules.worse_rate_times * rate[0], rules.worse_kg_a_week)
    # After a sudden drop the rate goes on rising for weeks, though no more weight is lost.
    worse = (further >= rules.worse_percent) | (faster & (further >= rules.worse_rate_percent))
    return int(days.day[since[worse]].min(initial=NEVER))
