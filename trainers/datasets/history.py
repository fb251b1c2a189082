"""A history labels itself. One replay gives every model its rows, from the monitor's own code."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from streams.events.schema import Event
from streams.models.card import Name
from streams.models.scorer import asked, no_models
from streams.monitor.activity import STATUSES
from streams.monitor.baseline import EARLY, EARLY_DAYS, baseline, profiles
from streams.monitor.calendar import calendar_of
from streams.monitor.cohort import Cohort
from streams.monitor.features import NAMES, features
from streams.monitor.patterns import NO_PATTERN
from streams.monitor.ragged import NEVER, Ints
from streams.monitor.rules import Rules
from streams.replay import Replay
from trainers.datasets import MIN_EACH, Dataset, Untrainable
from trainers.datasets.profiles import demographics, profile_frame
from trainers.datasets.stays import Stay, is_among
from trainers.datasets.tokyo import INPUTS
from trainers.options import Options

YEAR = 365
_SHORTEST_WINDOW = 42
# Every eighth day, so that weekly attenders are seen on each day of their week.
_ASK_EVERY = 8
_FIRST_WEEK = 7
_ASK_LAPSED_EVERY = 4 * _ASK_EVERY
Columns = dict[str, np.ndarray]


class Observed:
    def __init__(
        self,
        events: Sequence[Event],
        rules: Rules,
        options: Options,
        on_progress: Callable[[float], None] = lambda _: None,
    ) -> None:
        self._rules, self._options = rules, options
        self._numbers: dict[tuple[str, int], int] = {}
        self._stays: list[Stay] = []
        self._questions: list[Columns] = []
        self._happenings: list[Columns] = []
        replay = Replay(events, rules, no_models, alerts=False)
        for day, _, assessment in replay.play():
            numbers = self._follow(assessment.cohort, day)
            self._note_starts(assessment.cohort, numbers, day)
            self._note_week(assessment.cohort, numbers, day)
            on_progress((day - replay.days.start + 1) / len(replay.days))
        self._last_day = replay.days.stop - 1 - rules.entry_lag_days
        self._simulated = any(each.history.simulated for each in replay.participants.values())
        self._endings = [stay.ending(self._last_day, options) for stay in self._stays]

    def dataset(self, name: Name) -> Dataset:
        if not self._stays:
            raise Untrainable(f"It needs a history of at least {2 * MIN_EACH} people.")
        if name == "engagement":
            return self._engagement()
        if name == "intake":
            who = [n for n, stay in enumerate(self._stays) if stay.profile]
            known = profile_frame([self._stays[n].profile for n in who], self._options)
            if not who:
                raise Untrainable("It needs profiles, such as age and BMI, and nobody has one.")
            within, wait = self._options.intake_within_days, self._rules.horizon_days
            return self._dropout(known, who, 0, within, wait)

        who = [n for n, stay in enumerate(self._stays) if stay.fortnight]
        known = pd.DataFrame([self._stays[n].fortnight for n in who], columns=[*INPUTS, *EARLY])
        if known[EARLY[0]].isna().all():
            raise Untrainable(f"It needs people with two or more weights in days 0-{EARLY_DAYS}.")
        if name == "day14":
            within, wait = self._options.day14_within_days, self._rules.dropout_days
            return self._dropout(known[list(INPUTS)], who, EARLY_DAYS, within, wait)
        about = self._about(who, EARLY_DAYS).assign(label=[self._stays[n].pattern for n in who])
        question = "Which pattern will their weight follow?"
        everyone = Dataset(known[list(EARLY)], about, question, self._simulated)
        return everyone.where((everyone.label != NO_PATTERN) & known[EARLY[0]].notna().to_numpy())

    def _follow(self, cohort: Cohort, day: int) -> Ints:
        """Brings each stay up to date, and returns their numbers."""
        activity, shapes, numbers = cohort.activity, cohort.shapes, []
        settled = np.where(shapes.provisional, NO_PATTERN, shapes.code)
        states = np.stack(
            [activity.status, activity.due, activity.end, cohort.per_person(settled, NO_PATTERN)], 1
        )
        for history, episode, (status, due, end, pattern) in zip(
            cohort.histories, cohort.episodes, states.tolist(), strict=True
        ):
            key = history.participant_id, episode.first_day
            numbers.append(self._numbers.setdefault(key, len(self._stays)))
            if numbers[-1] == len(self._stays):
                self._stays.append(Stay(history.participant_id))
            stay = self._stays[numbers[-1]]
            if not stay.over:
                stay.see(day, STATUSES[status], due, end, episode)
                if pattern != NO_PATTERN and day <= stay.start + YEAR:
                    stay.pattern = pattern
        return np.array(numbers)

    def _note_starts(self, cohort: Cohort, numbers: Ints, day: int) -> None:
        stays = [self._stays[n] for n in numbers.tolist()]
        # A form may be filled in some days after the start. It is taken when it is first scored.
        blank = np.array([not stay.profile for stay in stays]) | (cohort.activity.start == day)
        who = np.flatnonzero(asked("intake", cohort) & blank)
        for i, values in zip(who, profiles(cohort, who), strict=True):
            stays[i].profile = values
        who = np.flatnonzero(asked("day14", cohort) & [not stay.fortnight for stay in stays])
        if len(who):
            columns = baseline(cohort, who, (*INPUTS, *EARLY))
            for row, i in enumerate(who):
                stays[i].fortnight = {name: column[row] for name, column in columns.items()}

    def _note_week(self, cohort: Cohort, numbers: Ints, day: int) -> None:
        activity = cohort.activity
        age, active = day - activity.start, activity.has_status("active")
        every = np.where(active, _ASK_EVERY, _ASK_LAPSED_EVERY)
        # Each stay has its own turn. The model is served every day, and on one common grid it would
        # never meet day 2, or the eve of a visit that comes every 60 days.
        ask = asked("engagement", cohort) & (age >= 0) & ((age + numbers) % every == 0)
        if ask.any():
            horizon = np.ceil(activity.horizon).astype(int)
            until = calendar_of(cohort.rules).advance(cohort.today, horizon)
            # Everyone who is scored is learned from. The results leave out the lapsed, whom it is
            # no feat to spot, and the first week, in which there is no habit to read.
            judged = active & (age >= _FIRST_WEEK)
            columns: Columns = {"stay": numbers, "day": cohort.today, "judged": judged}
            columns |= {"until": until, "next_visit": activity.next_visit} | features(cohort)
            self._questions.append({name: column[ask] for name, column in columns.items()})

        reasons = (*self._options.excused_exits, *self._options.completing_exits)
        excused = activity.has_status("paused")
        for i in np.flatnonzero(activity.has_status("exited")):
            excused[i] = is_among(cohort.episodes[i].exit_reason, reasons)
        came = activity.days.last_day == day
        columns = {"stay": numbers, "on": cohort.today, "came": came, "excused": excused}
        self._happenings.append({name: column[came | excused] for name, column in columns.items()})

    def _about(self, who: Sequence[int] | Ints, day_of_stay: Any) -> pd.DataFrame:
        about = demographics([stay.profile for stay in self._stays]).assign(
            person=[stay.person for stay in self._stays],
            start=[stay.start for stay in self._stays],
            days=[end.day - s.start for s, end in zip(self._stays, self._endings, strict=True)],
            left=[ending.left for ending in self._endings],
            judged=True,
        )
        about = about.iloc[list(who)].reset_index(drop=True)
        return about.assign(days=np.maximum(about["days"] - day_of_stay, 0))

    def _engagement(self) -> Dataset:
        if not self._questions:
            raise Untrainable(f"It needs a history of at least {2 * MIN_EACH} active people.")
        rows, later = _frame(self._questions), _frame(self._happenings)
        returns = _next_day(rows, later[later["came"]]) <= rows["until"]
        cut_short = _next_day(rows, later[later["excused"]]) <= rows["until"]
        # Windows that reach past an end go whatever their outcome. Keeping just those in which the
        # person came back would make the last weeks look safe.
        end = np.array([stay.end for stay in self._stays])[rows["stay"]]
        whole = rows["until"] <= np.minimum(end, self._last_day)
        expected = rows["next_visit"] <= rows["until"]
        about = self._about(rows["stay"].to_numpy(), rows["days_enrolled"])
        about = about.assign(label=~returns, judged=rows["judged"])
        question = "Will there be no weigh-in or visit within their horizon?"
        everything = Dataset(rows[list(NAMES)], about, question, self._simulated)
        return everything.where((whole & expected & (returns | ~cut_short)).to_numpy())

    def _dropout(
        self, known: pd.DataFrame, who: list[int], asked_on: int, within: int | None, wait: int
    ) -> Dataset:
        """`wait` is how long after a missed contact it takes to know that someone has gone."""
        start, end = np.array([(self._stays[n].start, self._stays[n].end) for n in who]).T
        ended_on, left, completed = np.array([self._endings[n] for n in who]).T
        # Only the calendar decides who is old enough to count. Letting in recent starters who
        # have already left, while their classmates are undecided, would inflate the risk.
        could_follow = np.where(end <= self._last_day, NEVER, self._last_day - wait - start)
        about = self._about(who, asked_on)

        def over(days: int) -> Dataset:
            dropout = (left == 1) & (ended_on <= start + days)
            decided = dropout | (completed == 1) | (ended_on >= start + days)
            keep = decided & (could_follow >= days)
            question = f"Will they drop out within {days} days, or by their program's end?"
            everyone = Dataset(known, about.assign(label=dropout), question, self._simulated)
            if keep.all():
                return everyone
            return everyone.where(keep).noting(
                f"Left out {(~keep).sum():,} whose outcome is not known: it takes the program's "
                f"end or {days} + {wait} days of history, not cut short by a pause or an "
                "excused exit."
            )

        dataset, shorter = over(within or YEAR), int(np.median(could_follow))
        too_young = within is None and min(dataset.people_in_each_class()) < MIN_EACH
        if too_young and _SHORTEST_WINDOW <= shorter < YEAR:
            dataset = over(shorter).noting(f"The history is too young to ask about {YEAR} days.")
        if min(dataset.people_in_each_class()) < MIN_EACH and (end == NEVER).all():
            return dataset.noting(
                "Nobody has an end date. If the program has one, give ends_on or set "
                "rules.length_days, so that finishing is not taken for dropping out."
            )
        return dataset


def _frame(parts: list[Columns]) -> pd.DataFrame:
    return pd.DataFrame({name: np.concatenate([p[name] for p in parts]) for name in parts[0]})


def _next_day(rows: pd.DataFrame, happenings: pd.DataFrame) -> pd.Series:
    """For each row, the first later day on which its stay has one of the happenings."""
    following = pd.merge_asof(
        rows[["stay", "day"]],
        happenings[["stay", "on"]],
        left_on="day",
        right_on="on",
        by="stay",
        direction="forward",
        allow_exact_matches=False,
    )
    return following["on"].fillna(NEVER)
