"""All that is known of a batch of participants on a day. Rules and features read only this."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streams.events.profile import Values, read_profile
from streams.events.schema import Profile
from streams.monitor import trajectory
from streams.monitor.activity import Activity, follow
from streams.monitor.episode import Episode, current_episode, whole_profile
from streams.monitor.history import History
from streams.monitor.patterns import classify
from streams.monitor.ragged import NEVER, Bools, Floats, Ints
from streams.monitor.records import Readings, Records, Visits
from streams.monitor.rules import Rules
from streams.monitor.weights import Weights, day_weights


class Cohort:
    def __init__(
        self, histories: Sequence[History], today: Ints, rules: Rules, *, day_over: bool
    ) -> None:
        """`today` is each person's own calendar day."""
        self.histories, self.today, self.rules = histories, today, rules
        self.size, self._known = len(histories), dict[int, Values]()
        self.records = records = Records(histories)
        self.episodes = [
            current_episode(history, first, day, rules, self._dropped_out)
            for history, first, day in zip(
                histories, records.first_day.tolist(), today.tolist(), strict=True
            )
        ]
        self.readings, self.visits, self.weights, self.activity = _follow(
            records, self.episodes, today, rules
        )

        # `fit` and `shapes` have a row for each of these people; see `per_person`.
        self.weighed: Ints = np.flatnonzero(self.weights.days.count)
        self.latest: Ints = self.weights.days.end[self.weighed] - 1
        self.fit = trajectory.fit(self.weights, self.latest, rules)
        self.shapes = classify(self.weights, self.fit, rules)

        # At breakfast nobody has missed today yet. Models learn from whole days, so they see
        # yesterday until today has news.
        news = np.maximum(self.activity.days.last_day, self.activity.missed.last_day)
        self.known_day: Ints = today - (
            (news < today) & (self.activity.start < today) & (not day_over)
        )

    def _dropped_out(self, history: History, episode: Episode, day: int) -> bool:
        """Their status on the day of an enrolment, which decides whether it begins anew."""
        long_ago = day - self.rules.dropout_days
        if episode.start > long_ago:
            return False
        records = Records([history])
        if (records.shows_presence & (records.day >= long_ago) & (records.day < day)).any():
            return False
        *_, activity = _follow(records, [episode], np.array([day]), self.rules, before=day)
        return bool(activity.has_status("dropped_out")[0])

    def profile(self, person: int) -> Profile:
        return whole_profile(self.histories[person], int(self.today[person]))

    def known_of(self, person: int) -> Values:
        """Their profile as the models read it."""
        if person not in self._known:
            days, start = self.weights.days, int(self.activity.start[person])
            weighed = days.first_day[person] <= min(start, NEVER - 1)
            kg = float(self.weights.kg[days.start[person]]) if weighed else np.nan
            self._known[person] = read_profile(self.profile(person), start, kg)
        return self._known[person]

    def per_person(self, values: NDArray[Any], missing: float = np.nan) -> NDArray[Any]:
        """Spreads rows of the weighed over everyone."""
        spread = np.full((self.size, *values.shape[1:]), missing)
        spread[self.weighed] = values
        return spread

    @cached_property
    def followed(self) -> Bools:
        """Those who can have alerts and scores."""
        return self.activity.has_status("active", "lapsed") & (self.activity.start < NEVER)

    @cached_property
    def recent_loss_kg_a_week(self) -> Floats:
        return self.per_person(self.loss_kg_a_week(self.latest)[0])

    def loss_kg_a_week(self, latest: Ints) -> tuple[Floats, Ints]:
        """The rate of loss up to each of these day weights, and the days it was taken over."""
        rules, days, kg = self.rules, self.weights.days, self.weights.kg
        day, owner = days.day[latest], days.owner_at(latest)
        start = days.after(day - rules.rapid_window_days - 1, owner)
        span = day - days.day[start]
        dense = (latest - start + 1 >= rules.rapid_points) & (span >= rules.rapid_span_days)
        by_line = -self.weights.line(start, latest + 1).kg_a_day

        earlier = days.after(day - rules.rapid_span_days, owner) - 1
        gap = np.maximum(day - days.day[earlier], 1)
        by_pair = np.where(earlier >= days.start[owner], (kg[earlier] - kg[latest]) / gap, np.nan)
        return 7 * np.where(dense, by_line, by_pair), np.where(dense, span, gap)


def _follow(
    records: Records, episodes: list[Episode], today: Ints, rules: Rules, before: int = NEVER
) -> tuple[Readings, Visits, Weights, Activity]:
    first_day = np.array([episode.first_day for episode in episodes], np.int64)
    readings, visits = records.lay_out(first_day, rules, before)
    weights = day_weights(readings.days, readings.kg, readings.accepted, rules)
    return readings, visits, weights, follow(episodes, readings, weights.days, visits, today, rules)
