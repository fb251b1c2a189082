"""The second stage: scores, alerts and a rank, from each one's header and the day."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from streams.monitor import worklist
from streams.monitor.alerts import Transition
from streams.monitor.caution import Caution
from streams.monitor.day import Day
from streams.monitor.decide import decide
from streams.monitor.header import MODELS
from streams.monitor.ragged import Bools, Floats
from streams.monitor.rules import Rules
from streams.monitor.rules.rule import Risk
from streams.monitor.states import States

Scorer = Callable[[Day], Sequence[Risk]]


class Judged(NamedTuple):
    """Some people of one program. The arrays have a place for each."""

    day: Day
    risks: Sequence[Risk]
    transitions: list[Transition]
    look_again: Floats  # when an alert of theirs has waited enough; else inf
    relisted: Bools  # their rows in the lists have changed in more than their rank
    roster_changed: Bools  # their row on the roster has, which makes them `relisted` too

    @property
    def states(self) -> States:
        return self.day.states


def judge(day: Day, rules: Rules, score: Scorer, caution: Caution | None, moment: float) -> Judged:
    """Writes status, scores, alerts and rank into `day.states`. Without `caution`, no rule runs."""
    headers = day.states.headers
    headers["as_of"], headers["status"] = day.today, day.status
    headers["held_out"] = headers["in_holdout"] & (rules.holdout_percent > 0)

    risks = score(day)
    headers["scores"], headers["intake_scored_on"] = np.nan, sum(each.scored_on for each in risks)
    for risk in risks:
        headers["scores"][:, MODELS.index(risk.model)] = risk.probability

    transitions, look_again = list[Transition](), np.full(day.size, np.inf)
    if caution:
        transitions, look_again = decide(day, risks, rules, caution, moment)

    rank, listing, rostered = worklist.place(day, rules)
    roster_changed = rostered != headers["rostered"]
    relisted = roster_changed | (listing != headers["listing"])
    headers["rank"], headers["listing"], headers["rostered"] = rank, listing, rostered
    return Judged(day, risks, transitions, look_again, relisted, roster_changed)


def no_models(day: Day) -> list[Risk]:
    return []
