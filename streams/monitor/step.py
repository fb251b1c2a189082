"""The monitor's one entry point. The stream, imports, midnight, replay and training all call it."""

from typing import NamedTuple

import numpy as np

from streams.events.times import day_at
from streams.monitor.alerts import Transition
from streams.monitor.caution import Caution
from streams.monitor.day import Day
from streams.monitor.digest import digest
from streams.monitor.history.add import Added, News, add
from streams.monitor.judge import Judged, Scorer, judge
from streams.monitor.lots import Lots, draw_lots
from streams.monitor.outages import Outages, no_outages
from streams.monitor.programs import Programs
from streams.monitor.ragged import Ints
from streams.monitor.states import States

NO_NEWS = News([], np.zeros(0, np.int64), np.zeros(0), np.zeros(0, bool))


class Stepped(NamedTuple):
    states: States
    added: Added
    lots: Lots
    parts: list[tuple[Ints, Judged]]  # one for each program, with its people's places

    @property
    def transitions(self) -> list[Transition]:
        return [each for _, judged in self.parts for each in judged.transitions]

    @property
    def day(self) -> Day:
        """Of a batch that is all in one program."""
        ((_, judged),) = self.parts
        return judged.day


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
    states, over = states.copy(), end_of is not None
    added = add(states, news, programs.timezone)

    today = days_at(moment, states) if end_of is None else np.full(len(states), end_of)
    split = programs.split(states, today)
    lots = [] if secret is None else draw_lots(states, today, programs, split, secret)

    parts = []
    for rules, who in split:
        with states.part(who) as own:
            digest(own, today[who], rules, over=over, alerting=caution is not None)
            day = Day(own, today[who], rules, over=over, outages=outages)
            parts.append((who, judge(day, rules, score, caution, moment)))
    return Stepped(states, added, lots, parts)


def days_at(moment: float, states: States) -> Ints:
    """Each person's own calendar day."""
    days = np.empty(len(states), np.int64)
    for zone, theirs in states.by_zone():
        days[theirs] = day_at(moment, zone)
    return days
