"""Several people's pasts, one by one or end to end, for pages and reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streams.monitor.day import Day
from streams.monitor.episodes import keep_episode, keep_episodes
from streams.monitor.history.episode import Episode
from streams.monitor.past import Past, read_past, sources_of
from streams.monitor.ragged import NONE, Floats, Ints, Series
from streams.monitor.settings import Settings
from streams.monitor.states import States
from streams.monitor.weight.trend import Weights


@dataclass(frozen=True)
class AllWeights:
    """The arrays run parallel to `days`."""

    each: Sequence[Weights]

    @cached_property
    def days(self) -> Series:
        return Series.of([weights.day for weights in self.each])

    @cached_property
    def kg(self) -> Floats:
        return np.concatenate([[], *(weights.kg for weights in self.each)])

    @cached_property
    def lost_percent(self) -> Floats:
        """How far the trend stood below the first weight."""
        return np.concatenate([[], *(100 * (1 - w.trend / w.kg[:1]) for w in self.each)])

    def first(self, values: Floats) -> Floats:
        return self.days.pick(values, self.days.start, np.nan)

    def last(self, values: Floats) -> Floats:
        return self.days.pick(values, self.days.end - 1, np.nan)


class Cohort:
    def __init__(
        self, states: States, today: Ints, rules: Settings, *, every_episode: bool = False
    ) -> None:
        """`today` is each person's own calendar day."""
        self.states, self.today, self.rules, self.size = states.copy(), today, rules, len(states)
        self._episodes, headers = keep_episodes(self.states, today, rules), self.states.headers
        if every_episode:
            headers["first_day"] = NONE
        sources = sources_of(self.states, np.arange(self.size), rules)
        self.pasts: list[Past] = [
            read_past(sources, person, headers[person], day, rules.numbers)
            for person, day in enumerate(today.tolist())
        ]
        self.day = Day(self.states, today, rules, over=False)  # with their attendance and status

    def episode(self, person: int) -> Episode:
        if person not in self._episodes:
            self._episodes[person] = keep_episode(
                self.states, person, int(self.today[person]), self.rules
            )
        return self._episodes[person]

    @property
    def episodes(self) -> list[Episode]:
        return [self.episode(person) for person in range(self.size)]

    @cached_property
    def weights(self) -> AllWeights:
        return AllWeights([past.weights for past in self.pasts])

    @cached_property
    def active(self) -> Series:
        return Series.of([past.activity.days for past in self.pasts])
