"""A history played day by day, kept so that any threshold can be tried on it afterwards."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from streams.engine.replay import Replay
from streams.models.card import DROPOUT_MODELS
from streams.models.findings import PLAIN_DAYS
from streams.monitor.alerts import KINDS
from streams.monitor.attendance.calendar import advance, calendar_of
from streams.monitor.judge import Judged, Scorer
from streams.monitor.programs import Only
from streams.monitor.ragged import NONE, Bools, Ints, changes
from streams.monitor.rules.dropout_risk import is_over
from streams.monitor.rules.silent import silent_on
from trainers.datasets.episodes import Columns, SeenEpisodes, stacked
from trainers.options import Options
from trainers.reports.document import percent
from trainers.reports.source import Source

_SILENCE = ("since", "expected_gap", "excused_to")  # what the `silent` rule reads
Progress = Callable[[float], None]


class Result(NamedTuple):
    alerts: int
    per_100_a_week: float
    followed_by_dropout_percent: float
    ever_followed_percent: float
    dropouts_flagged_percent: float
    flagged_before_plain_rule_percent: float
    days_before_last_activity: float
    days_before_plain_rule: float


class Rehearsal:
    """Has a row for each day of each episode, in that order. An alert is a mask of those rows."""

    def __init__(
        self, source: Source, score: Scorer, options: Options, on_progress: Progress
    ) -> None:
        self.rules = source.rules
        replay = Replay(source.events(), Only(self.rules), score, source.last_day)
        episodes, parts = SeenEpisodes(len(replay.states)), []
        for day, who, stepped in replay.play():
            numbers, over = episodes.follow(day, who, stepped.day)
            parts.append(
                {name: column[~over] for name, column in self._note(numbers, stepped).items()}
            )
            on_progress((day - replay.days.start + 1) / len(replay.days))
        self.rows = stacked(parts).sort_values(["episode", "day"], ignore_index=True)
        self.episodes = episodes.all
        self._episode, self._day = self.rows["episode"].to_numpy(), self.rows["day"].to_numpy()
        self._first = changes(self._episode)
        self._followed = self.rows["followed"].to_numpy()
        self.active = self.rows["active"].to_numpy()
        self._learn_outcomes(source.last_day - self.rules.entry_lag_days, options)

    def opened(self, kind: str) -> Bools:
        """As the monitor itself opened them."""
        return self.rows[kind].to_numpy(bool)

    def plain(self, days: int) -> Bools:
        """Silent for so many days, whatever the person's habit."""
        return self._openings(self._day >= self._silent_for(self.rows["since"].to_numpy(), days))

    def silent(self, silent_days: int) -> Bools:
        """The monitor's rule, with another setting."""
        known = {name: self.rows[name].to_numpy() for name in _SILENCE}
        return self._openings(
            self._day >= silent_on(known, replace(self.rules, silent_days=silent_days))
        )

    def model(self, name: str, threshold: float, *, with_others: bool = False) -> Bools:
        """The monitor's `dropout_risk`, from this model alone and with another threshold."""
        over, near = self._verdicts(self.rows[name].to_numpy(), threshold)
        if with_others:
            over, near = over | self.opened("others_over"), near | self.opened("others_near")
        size = len(over)

        def next_where(holds: Bools) -> Ints:
            """For each row and one more, the first from there on at which it holds."""
            at = np.append(np.where(holds, np.arange(size), size), size)
            return np.minimum.accumulate(at[::-1])[::-1]

        # Where an alert that opened at each row would resolve. A followed person has a row a day.
        held_to = np.minimum(np.arange(size) + max(self.rules.risk_hold_days, 1), size)
        ends = np.minimum(next_where(~near)[held_to], next_where(self._first | ~self._followed)[1:])
        next_over, opens = next_where(over & self._followed), np.zeros(size, bool)
        rested = np.minimum(ends + self.rules.risk_rest_days, next_where(self._first)[1:])
        row = next_over[0]
        while row < size:
            opens[row], row = True, next_over[rested[row]]
        return opens

    def together(self, *alerts: Bools) -> Bools:
        """One contact covers all of a person's alerts in a calendar week."""
        at = np.flatnonzero(np.any(alerts, axis=0))
        week = (self._day[at] + 3) // 7  # day 0 was a Thursday
        contacts = np.zeros(len(self._day), bool)
        contacts[at[changes(week) | changes(self._episode[at])]] = True
        return contacts

    def judge(self, alerts: Bools) -> Result:
        at = np.flatnonzero(alerts)
        known, timely = at[self._decided[at]], at[self._leaving[at] & self._in_time[at]]
        first = timely[changes(self._episode[timely])]
        episode, day = self._episode[first], self._day[first]
        ahead = self._silent_for(self._last_seen[episode], PLAIN_DAYS) - day
        dropouts = int(self.left.sum()) or np.nan
        return Result(
            len(at),
            100 * len(at) / (self.weeks or np.nan),
            percent(self._leaving[known]),
            percent(self.left[self._episode[known]]),
            100 * len(first) / dropouts,
            100 * int((ahead > 0).sum()) / dropouts,
            float(np.median(self._last_seen[episode] - day)) if len(first) else np.nan,
            float(np.median(ahead)) if len(first) else np.nan,
        )

    @property
    def weeks(self) -> float:
        """Participant-weeks. The lapsed are not counted, or they would thin out the workload."""
        return float(self.active.sum() / 7)

    def _verdicts(self, risk: np.ndarray, threshold: float) -> tuple[Bools, Bools]:
        """Whether the rule would open an alert, and whether it would keep one open."""
        opens, keeps = (
            is_over(risk, threshold, np.array(each), self.rules) for each in (False, True)
        )
        return opens, keeps

    def _note(self, numbers: Ints, stepped: Judged) -> Columns:
        day = stepped.day
        opened = stepped.states.headers["opened_on"] == day.today[:, None]
        columns: Columns = {
            "episode": numbers,
            "day": day.today,
            "followed": day.followed,
            "active": day.has_status("active") & (day["start"] <= day.today),
            **{name: day[name] for name in (*_SILENCE, "horizon")},
            **dict(zip(KINDS, opened.T, strict=True)),
            "others_over": np.zeros(day.size, bool),
            "others_near": np.zeros(day.size, bool),
        }
        for risk in stepped.risks:
            if risk.model in DROPOUT_MODELS:
                columns[risk.model] = risk.probability
            if risk.model != "engagement":
                over, near = self._verdicts(risk.probability, risk.threshold)
                columns["others_over"] |= risk.may_alert & over
                columns["others_near"] |= risk.may_alert & near
        return columns

    def _learn_outcomes(self, last_day: int, options: Options) -> None:
        """The only place that looks ahead: it says how each episode turned out."""
        final = self.rows.groupby("episode").last()
        self.left: Bools = np.array([each.ending(last_day, options).left for each in self.episodes])
        self._last_seen, episode, day = final["since"].to_numpy(), self._episode, self._day
        near_the_end = day >= (self._last_seen - final["horizon"].to_numpy())[episode]
        self._leaving = self.left[episode] & near_the_end
        last_active = np.full(len(self.episodes), NONE)
        np.maximum.at(last_active, episode[self.active], day[self.active])
        self._in_time = day <= last_active[episode] + 1  # up to the day on which they lapsed
        # It takes one horizon to stop coming and another for that to show. Only the calendar
        # decides: letting in recent alerts whose people have already gone would flatter them.
        ended = np.array([each.end <= last_day for each in self.episodes])
        self._decided = ended[episode] | (day + 2 * self.rows["horizon"].to_numpy() <= last_day)

    def _silent_for(self, since: Ints, days: int) -> Ints:
        day: Ints = advance(calendar_of(self.rules), since, days) + self.rules.entry_lag_days
        return day

    def _openings(self, holds: Bools) -> Bools:
        holds = holds & self._followed
        opens: Bools = holds & (self._first | ~np.roll(holds, 1))
        return opens
