"""The monitor's one entry point. The stream, imports, midnight, replay and training all call it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from streams.events.times import day_at
from streams.monitor import worklist
from streams.monitor.alerts import Transition
from streams.monitor.day import Day
from streams.monitor.decide import Caution, decide
from streams.monitor.digest import digest
from streams.monitor.header import MODELS
from streams.monitor.history.add import Added, News, add
from streams.monitor.ragged import Bools, Floats, Ints
from streams.monitor.rules import Rules
from streams.monitor.rules.rule import Risk
from streams.monitor.states import States

Scorer = Callable[[Day], Sequence[Risk]]

NO_NEWS = News([], np.zeros(0, np.int64), np.zeros(0), np.zeros(0, bool))


class Stepped(NamedTuple):
    states: States
    added: Added
    day: Day
    risks: Sequence[Risk]
    transitions: list[Transition]
    look_again: Floats  # for each person, when an alert of theirs has waited enough; else inf
    relisted: Bools  # their rows in the lists have changed in more than their rank


def step(
    states: States,
    news: News,
    moment: float,
    rules: Rules,
    score: Scorer,
    caution: Caution | None,
    *,
    end_of: int | None = None,
) -> Stepped:
    """New states from old ones and their news, as of `moment`. It changes none of its arguments.

    Without `caution`, no rule runs and every alert stays as it is. A replay gives `end_of`, a day
    that has ended for everyone, whatever their zone.
    """
    states, over = states.copy(), end_of is not None
    added = add(states, news, rules.timezone)
    today = days_at(moment, states) if end_of is None else np.full(len(states), end_of)

    # Digest: screening, trend, fit and habit, for the histories that have changed.
    digest(states, today, rules, over=over, alerting=caution is not None)

    # Judge: status, scores, alerts and rank, for everyone, from the digest and the day.
    day, headers = Day(states, today, rules, over=over), states.headers
    risks = score(day)
    headers["as_of"], headers["status"], headers["scores"] = today, day.status, np.nan
    for risk in risks:
        headers["scores"][:, MODELS.index(risk.model)] = risk.probability
    transitions, look_again = list[Transition](), np.full(len(states), np.inf)
    if caution:
        transitions, look_again = decide(day, risks, rules, caution, moment)
    headers["rank"], listing = worklist.place(day)
    relisted = listing != headers["listing"]
    headers["listing"] = listing
    return Stepped(states, added, day, risks, transitions, look_again, relisted)


def no_models(day: Day) -> list[Risk]:
    return []


def days_at(moment: float, states: States) -> Ints:
    """Each person's own calendar day."""
    zones = states.headers["zone"].tolist()
    day_in = {zone: day_at(moment, zone.decode()) for zone in set(zones)}
    return np.fromiter(map(day_in.__getitem__, zones), np.int64, len(zones))
