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
from streams.monitor.day import Day
from streams.monitor.days import after
from streams.monitor.header import Header
from streams.monitor.past import past_of
from streams.monitor.ragged import NEVER, Ints
from streams.monitor.rules.rule import Risk, Rule, only
from streams.monitor.settings import Amount
from streams.monitor.states import States
from streams.monitor.weight.pace import pace
from streams.monitor.weight.trend import Weights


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
    def findings(self, header: Header, weights: Weights, rules: S) -> Facts:
        """The facts, from one person's whole history."""

    @abstractmethod
    def finding_words(self, facts: Facts, unit: Unit) -> str: ...

    def after_find(self, states: States, who: Ints, today: Ints, rules: S) -> None:
        headers = states.headers
        headers["figures"][who, self.row, 0] = NEVER
        for person in who[headers["hidden_until"][who, self.row] > today[who]].tolist():
            (alert,) = [a for a in states.details_of(person).open_alerts if a.kind == self.kind]
            worse_on = _worse_on(states, person, today[person], alert, rules)
            headers["figures"][person, self.row, 0] = worse_on

    def worse_on(self, day: Day) -> Ints:
        hidden = self.is_open(day) & (day["hidden_until"][:, self.row] > day.today)
        return only(hidden, day.states.headers["figures"][:, self.row, 0].astype(np.int64))

    def is_worse(self, day: Day, person: int, alert: Alert, rules: S) -> bool:
        return _worse_on(day.states, person, day.today[person], alert, rules) < NEVER

    def facts(self, day: Day, person: int, risks: Sequence[Risk], rules: S) -> Facts:
        weights = past_of(day.states, person, day.today[person], rules).weights
        return self.findings(day.states.headers[person], weights, rules)

    def facts_today(self, day: Day, person: int, alert: Alert, rules: S) -> Facts:
        facts = super().facts_today(day, person, alert, rules)
        return facts | {"worse": True} if alert.facts.get("worse") else facts

    def words(self, facts: Facts, unit: Unit) -> str:
        worse = "Worse since it was closed or snoozed. " * facts.get("worse", False)
        return f"{worse}{self.finding_words(facts, unit)}; ask a clinician to review."


def _worse_on(states: States, person: int, today: int, alert: Alert, rules: Settings) -> int:
    """The first day that was worse than the latest weight which the coach had seen."""
    action = last_hiding(states.details_of(person).actions, alert)
    weights = past_of(states, person, today, rules).weights
    if action is None or not len(weights.day):
        return NEVER
    seen = max(after(weights.day, to_day(action.weighed_on or action.on)) - 1, 0)
    since = range(seen, len(weights.day))
    rate = np.array([pace(weights, 0, at, rules.numbers).kg_a_week for at in since])
    further = 100 * (1 - weights.kg[seen:] / weights.kg[seen])
    faster = rate >= np.fmax(rules.worse_rate_times * rate[0], rules.worse_kg_a_week)
    # After a sudden drop the rate goes on rising for weeks, though no more weight is lost.
    worse = (further >= rules.worse_percent) | (faster & (further >= rules.worse_rate_percent))
    return int(weights.day[seen:][worse].min(initial=NEVER))
