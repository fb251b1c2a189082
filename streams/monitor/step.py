"""The monitor's one entry point. The stream, imports, midnight, replay and training all call it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from streams.events.times import day_at, to_date
from streams.monitor import worklist
from streams.monitor.alerts import Transition
from streams.monitor.day import Day
from streams.monitor.decide import Caution, decide
from streams.monitor.digest import digest
from streams.monitor.header import MODELS
from streams.monitor.history.add import Added, News, add
from streams.monitor.holdout import Assigned, Newcomer, draw
from streams.monitor.outages import Outages, no_outages
from streams.monitor.programs import Programs
from streams.monitor.ragged import Bools, Floats, Ints
from streams.monitor.rules import Rules
from streams.monitor.rules.rule import Risk
from streams.monitor.states import States

Scorer = Callable[[Day], Sequence[Risk]]
Lots = list[tuple[int, Assigned | Newcomer]]  # each with its person's place among the states

NO_NEWS = News([], np.zeros(0, np.int64), np.zeros(0), np.zeros(0, bool))


class Judged(NamedTuple):
    """One program's part of a batch."""

    who: Ints  # their places in the batch
    day: Day
    risks: Sequence[Risk]

    @property
    def states(self) -> States:
        return self.day.states


class Stepped(NamedTuple):
    states: States
    added: Added
    parts: list[Judged]
    lots: Lots
    transitions: list[Transition]
    look_again: Floats  # for each person, when an alert of theirs has waited enough; else inf
    relisted: Bools  # their rows in the lists have changed in more than their rank
    roster_changed: Bools  # their row on the roster has, which makes them `relisted` too

    @property
    def ongoing(self) -> Bools:
        ongoing = np.zeros(len(self.states), bool)
        for part in self.parts:
            ongoing[part.who] = part.day.ongoing
        return ongoing

    @property
    def day(self) -> Day:
        """Of a batch that is all in one program."""
        (part,) = self.parts
        return part.day


def step(
    states: States,
    news: News,
    moment: float,
    programs: Programs,
    score: Scorer,
    caution: Caution | None,
    *,
    end_of: int | None = None,
    secret: int | None = None,
    outages: Outages = no_outages,
) -> Stepped:
    """New states from old ones and their news, as of `moment`. It changes none of its arguments.

    Without `caution`, no rule runs and every alert stays as it is. A replay gives `end_of`, a day
    that has ended for everyone, whatever their zone. The engine gives the `secret` by which
    newcomers are assigned to an arm.
    """
    states, over, size = states.copy(), end_of is not None, len(states)
    added = add(states, news, programs.timezone)
    today = days_at(moment, states) if end_of is None else np.full(size, end_of)
    split = programs.split(states, today)
    lots = [] if secret is None else _assign(states, today, programs, split, secret)

    parts, transitions = [], list[Transition]()
    look_again, (relisted, roster_changed) = np.full(size, np.inf), np.zeros((2, size), bool)
    for rules, who in split:
        own = states if len(split) == 1 else states.take(who)

        # Digest: screening, trend, fit and habit, for the histories that have changed.
        digest(own, today[who], rules, over=over, alerting=caution is not None)

        # Judge: status, scores, alerts and rank, for everyone, from the digest and the day.
        headers = own.headers
        headers["held_out"] = headers["in_holdout"] & (rules.holdout_percent > 0)
        day = Day(own, today[who], rules, over=over, outages=outages)
        risks = score(day)
        headers["as_of"], headers["status"], headers["scores"] = day.today, day.status, np.nan
        headers["intake_scored_on"] = sum(risk.scored_on for risk in risks)
        for risk in risks:
            headers["scores"][:, MODELS.index(risk.model)] = risk.probability
        if caution:
            changes, look_again[who] = decide(day, risks, rules, caution, moment)
            transitions += changes
        headers["rank"], listing, rostered = worklist.place(day, rules)
        relisted[who], headers["listing"] = listing != headers["listing"], listing
        roster_changed[who], headers["rostered"] = rostered != headers["rostered"], rostered

        parts.append(Judged(who, day, risks))
        if own is not states:
            states.put(who, own)
    relisted |= roster_changed
    return Stepped(states, added, parts, lots, transitions, look_again, relisted, roster_changed)


def no_models(day: Day) -> list[Risk]:
    return []


def days_at(moment: float, states: States) -> Ints:
    """Each person's own calendar day."""
    days = np.empty(len(states), np.int64)
    for zone, theirs in states.by_zone():
        days[theirs] = day_at(moment, zone)
    return days


def _assign(
    states: States, today: Ints, programs: Programs, split: list[tuple[Rules, Ints]], secret: int
) -> Lots:
    """Someone is new while their log is empty."""
    lots, headers = Lots(), states.headers
    for rules, who in split if programs.in_trial else ():
        is_new = headers["seq"][who] == 0
        may_join = headers["awaits_arm"][who] & (rules.holdout_percent > 0)
        for person in who[is_new | may_join].tolist():
            if not states.entries[person]:
                continue
            newcomer = states.details_of(person).newcomer or Newcomer(programs.in_trial)
            if rules.name in newcomer.programs:
                percent = rules.holdout_percent
                arm = draw(secret, states.ids[person], percent)
                lots.append((person, Assigned(arm, to_date(today[person]), percent, rules.name)))
            elif not headers["seq"][person]:
                lots.append((person, newcomer))
    for person, lot in lots:
        states.record(person, [lot])
    return lots
