"""A batch of whole histories laid out as arrays: what a digest, a page or a report is made from."""

from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streams.events.schema import Enrolled
from streams.monitor.attendance.activity import Activity, Columns, follow
from streams.monitor.history.entries import code
from streams.monitor.history.episode import DAYS, Episode, current_episode
from streams.monitor.history.records import Readings, Records, Visits
from streams.monitor.history.timeline import timeline
from streams.monitor.ragged import NEVER, NONE, Bools, Floats, Ints
from streams.monitor.settings import Settings
from streams.monitor.states import States
from streams.monitor.weight import trajectory
from streams.monitor.weight.pace import pace
from streams.monitor.weight.patterns import classify
from streams.monitor.weight.trend import Weights, day_weights


class Cohort:
    def __init__(self, states: States, today: Ints, rules: Settings) -> None:
        """`today` is each person's own calendar day. Brings the states' episodes up to date."""
        self.states, self.today, self.rules, self.size = states, today, rules, len(states)
        self.records, self._episodes = Records(states), dict[int, Episode]()
        headers = states.headers
        self.reread: Bools = (today < headers["episode_from"]) | (today >= headers["episode_until"])
        for person in np.flatnonzero(self.reread).tolist():
            self._keep(person, self.episode(person))

        episodes = {name: headers[name].astype(np.int64) for name in (*DAYS, "group", "coach")}
        self.readings, self.visits, self.weights, self.activity = _follow(
            self.records, episodes, today, rules
        )
        # `fit` and `shapes` have a row for each of these people; see `per_person`.
        self.weighed: Ints = np.flatnonzero(self.weights.days.count)
        self.latest: Ints = self.weights.days.end[self.weighed] - 1
        self.fit = trajectory.fit(self.weights, self.latest, rules)
        self.shapes = classify(self.weights, self.fit, rules)

    def episode(self, person: int) -> Episode:
        if person not in self._episodes:
            self._episodes[person] = current_episode(
                timeline(self.states, person),
                *(int(self.records.first_day[person]), int(self.today[person]), self.rules),
                partial(self._dropped_out, person),
            )
        return self._episodes[person]

    @property
    def episodes(self) -> list[Episode]:
        return [self.episode(person) for person in range(self.size)]

    def per_person(self, values: NDArray[Any], missing: float = np.nan) -> NDArray[Any]:
        """Spreads rows of the weighed over everyone."""
        if len(values) == self.size:
            return values
        spread = np.full((self.size, *values.shape[1:]), missing)
        spread[self.weighed] = values
        return spread

    @cached_property
    def recent_loss_kg_a_week(self) -> Floats:
        return self.per_person(pace(self.weights, self.latest, self.rules).kg_a_week)

    def _keep(self, person: int, episode: Episode) -> None:
        """Puts the episode into the state, with what it rests on, so that it is seldom read."""
        states, today = self.states, self.today[person]
        header, details = states.headers[person], states.details_of(person)
        for name, day in zip(DAYS, episode.days(self.rules), strict=True):
            header[name] = day
        milestones = timeline(states, person)
        enrolled = [d for d, n in milestones if isinstance(n, Enrolled) and not n.details_only]
        header["episode_from"] = max((d for d, _ in milestones if d <= today), default=NONE)
        header["episode_until"] = min((d for d, _ in milestones if d > today), default=NEVER)
        header["episode_rests_on"] = max([self.records.first_day[person], *enrolled])
        header["group"], header["coach"] = code(episode.group), code(episode.coach)
        details.coach, details.group = episode.coach, episode.group
        details.program, details.named_program = self.rules.name, episode.program
        details.name, details.exit_reason = episode.name, episode.exit_reason
        states.set_details(person, details)

    def _dropped_out(self, person: int, episode: Episode, day: int) -> bool:
        """Their status on the day of an enrolment, which decides whether it begins anew."""
        long_ago = day - self.rules.dropout_days
        if episode.start > long_ago:
            return False
        records = Records(self.states.take(np.array([person])))
        if (records.shows_presence & (records.day >= long_ago) & (records.day < day)).any():
            return False
        then = dict(zip(DAYS, np.array([episode.days(self.rules)]).T, strict=True))
        then["group"] = np.array([code(episode.group)])
        then["coach"] = np.array([code(episode.coach)])
        *_, activity = _follow(records, then, np.array([day]), self.rules, before=day)
        return bool(activity.has_status("dropped_out")[0])


def _follow(
    records: Records, episodes: Columns, today: Ints, rules: Settings, before: int = NEVER
) -> tuple[Readings, Visits, Weights, Activity]:
    readings, visits = records.lay_out(episodes["first_day"], rules, before)
    weights = day_weights(readings.days, readings.kg, readings.accepted, rules)
    return readings, visits, weights, follow(episodes, readings, weights.days, visits, today, rules)
