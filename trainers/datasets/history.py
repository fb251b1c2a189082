"""A history labels itself. One replay gives every model its rows, from the monitor's own code."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from streams.engine.replay import Replay
from streams.events.schema import Event, Note, Retracted
from streams.events.times import to_date
from streams.models.card import Name
from streams.models.findings import MIN_EACH
from streams.models.scorer import asked
from streams.monitor.attendance.calendar import advance, calendar_of
from streams.monitor.baseline import EARLY, EARLY_DAYS, baseline, profiles
from streams.monitor.day import Day
from streams.monitor.features import NAMES, features
from streams.monitor.history.log import gather
from streams.monitor.judge import no_models
from streams.monitor.programs import Only, Programs
from streams.monitor.ragged import NEVER, Bools, Ints
from streams.monitor.rules import Rules
from streams.monitor.signals import common_signals, signal_features, signal_of
from streams.monitor.weight.patterns import NO_PATTERN
from trainers.datasets import Dataset, Untrainable, joined
from trainers.datasets.episodes import YEAR, Columns, SeenEpisodes, is_among, stacked
from trainers.datasets.profiles import demographics, profile_frame
from trainers.datasets.tokyo import INPUTS
from trainers.options import Options

_SHORTEST_WINDOW = 42
# Every eighth day, so that weekly attenders are seen on each day of their week.
_ASK_EVERY = 8
_FIRST_WEEK = 7
_ASK_LAPSED_EVERY = 4 * _ASK_EVERY


class Observed:
    def __init__(
        self,
        events: Sequence[Event],
        rules: Rules,
        options: Options,
        on_progress: Callable[[float], None] = lambda _: None,
        signals: Sequence[str] | None = None,
        watchers: Sequence[Callable[[Day, Ints], None]] = (),
    ) -> None:
        """Without `signals`, it takes the commonest. `watchers` see each day, with its episodes."""
        self._rules, self._options = rules, options
        self._questions: list[Columns] = []
        self._happenings: list[Columns] = []
        self._last_seen: dict[int, tuple[int, float]] = {}  # by episode, with their horizon
        self._signals = common_signals(events, MIN_EACH) if signals is None else signals
        replay = Replay(events, Only(rules), no_models, alerts=False)
        episodes = SeenEpisodes(len(replay.states))
        self._episodes = episodes.all
        for today, who, stepped in replay.play():
            numbers, was_over = episodes.follow(today, who, stepped.day)
            self._note_absence(stepped.day, numbers, was_over)
            for watch in watchers:
                watch(stepped.day, numbers)
            self._note_starts(stepped.day, numbers, today)
            self._note_week(stepped.day, numbers, today)
            on_progress((today - replay.days.start + 1) / len(replay.days))
        self._last_day = replay.days.stop - 1 - rules.entry_lag_days
        self.simulated = bool(replay.states.headers["simulated"].any())
        self._endings = [episode.ending(self._last_day, options) for episode in self._episodes]

    def dataset(self, name: Name) -> Dataset:
        until = to_date(self._last_day + self._rules.entry_lag_days)
        return replace(self._dataset(name), until=until)

    def dropouts(self) -> pd.DataFrame:
        """By episode: the `person`, the `day` on which they were last seen, and their `horizon`."""
        left = [n for n in self._last_seen if self._endings[n].left]
        seen = np.array([self._last_seen[n] for n in left]).reshape(-1, 2)
        people = [self._episodes[n].person for n in left]
        columns = {"person": people, "day": seen[:, 0].astype(int), "horizon": seen[:, 1]}
        return pd.DataFrame(columns, index=np.array(left, int))

    def _dataset(self, name: Name) -> Dataset:
        if not self._episodes:
            raise Untrainable(f"It needs a history of at least {2 * MIN_EACH} people.")
        if name == "engagement":
            return self._engagement()
        if name == "intake":
            who = [n for n, episode in enumerate(self._episodes) if episode.profile]
            known = profile_frame([self._episodes[n].profile for n in who], self._options)
            if not who:
                raise Untrainable("It needs profiles, such as age and BMI, and nobody has one.")
            within, wait = self._options.intake_within_days, self._rules.horizon_days
            return self._dropout(known, who, 0, within, wait)

        who = [n for n, episode in enumerate(self._episodes) if episode.fortnight]
        known = pd.DataFrame([self._episodes[n].fortnight for n in who], columns=[*INPUTS, *EARLY])
        if known[EARLY[0]].isna().all():
            raise Untrainable(f"It needs people with two or more weights in days 0-{EARLY_DAYS}.")
        if name == "day14":
            within, wait = self._options.day14_within_days, self._rules.dropout_days
            return self._dropout(known[list(INPUTS)], who, EARLY_DAYS, within, wait)
        about = self._about(who, EARLY_DAYS).assign(label=[self._episodes[n].pattern for n in who])
        question = "Which pattern will their weight follow?"
        everyone = Dataset(known[list(EARLY)], about, question, self.simulated)
        return everyone.where((everyone.label != NO_PATTERN) & known[EARLY[0]].notna().to_numpy())

    def _note_starts(self, day: Day, numbers: Ints, today: int) -> None:
        def lacking(model: Name, lacks: Callable[[int], object]) -> Ints:
            return np.array(
                [i for i in np.flatnonzero(asked(model, day)).tolist() if lacks(i)], int
            )

        episodes, starts = [self._episodes[n] for n in numbers.tolist()], day["start"].tolist()
        # A form may be filled in some days after the start. It is taken when it is first scored.
        who = lacking("intake", lambda i: not episodes[i].profile or starts[i] == today)
        for i, values in zip(who, profiles(day, who), strict=True):
            episodes[i].profile = values
        if len(who := lacking("day14", lambda i: not episodes[i].fortnight)):
            columns, names = baseline(day, who, (*INPUTS, *EARLY)), (*INPUTS, *EARLY)
            for row, i in enumerate(who):
                episodes[i].fortnight = {name: columns[name][row] for name in names}

    def _note_absence(self, day: Day, numbers: Ints, was_over: Bools) -> None:
        gone = ~was_over & day.has_status("lapsed", "exited", "dropped_out")
        seen = zip(day["since"][gone].tolist(), day["horizon"][gone].tolist(), strict=True)
        self._last_seen.update(zip(numbers[gone].tolist(), seen, strict=True))

    def _note_week(self, day: Day, numbers: Ints, today: int) -> None:
        age, active = today - day["start"], day.has_status("active")
        every = np.where(active, _ASK_EVERY, _ASK_LAPSED_EVERY)
        # Each episode has its own turn. The model is served every day, and on one common grid it
        # would never meet day 2, or the eve of a visit that comes every 60 days.
        ask = asked("engagement", day) & (age >= 0) & ((age + numbers) % every == 0)
        if ask.any():
            until = advance(calendar_of(day.rules), day.today, np.ceil(day["horizon"]).astype(int))
            # Everyone who is scored is learned from. The results leave out the lapsed, whom it is
            # no feat to spot, and the first week, in which there is no habit to read.
            judged = active & (age >= _FIRST_WEEK)
            columns: Columns = {"episode": numbers, "day": day.today, "judged": judged}
            columns |= {"until": until, "next_visit": day["next_visit"]} | features(day)
            own = signal_features(day, np.flatnonzero(ask), self._signals)
            self._questions.append({name: column[ask] for name, column in columns.items()} | own)

        reasons = (*self._options.excused_exits, *self._options.completing_exits)
        excused = day.has_status("paused")
        for i in np.flatnonzero(day.has_status("exited")).tolist():
            excused[i] = is_among(day.states.details_of(i).exit_reason, reasons)
        came = day["last_active"] == today
        columns = {"episode": numbers, "on": day.today, "came": came, "excused": excused}
        self._happenings.append({name: column[came | excused] for name, column in columns.items()})

    def _about(self, who: Sequence[int] | Ints, day_of_episode: Any) -> pd.DataFrame:
        about = demographics([episode.profile for episode in self._episodes]).assign(
            person=[episode.person for episode in self._episodes],
            start=[episode.start for episode in self._episodes],
            days=[end.day - s.start for s, end in zip(self._episodes, self._endings, strict=True)],
            left=[ending.left for ending in self._endings],
            judged=True,
        )
        about = about.iloc[list(who)].reset_index(drop=True)
        days = np.maximum(about["days"] - day_of_episode, 0)
        return about.assign(days=days, day=about["start"] + day_of_episode)

    def _engagement(self) -> Dataset:
        if not self._questions:
            raise Untrainable(f"It needs a history of at least {2 * MIN_EACH} active people.")
        rows, later = stacked(self._questions), stacked(self._happenings)
        returns = _next_day(rows, later[later["came"]]) <= rows["until"]
        cut_short = _next_day(rows, later[later["excused"]]) <= rows["until"]
        # Windows that reach past an end go whatever their outcome. Keeping just those in which the
        # person came back would make the last weeks look safe.
        end = np.array([episode.end for episode in self._episodes])[rows["episode"]]
        whole = rows["until"] <= np.minimum(end, self._last_day)
        expected = rows["next_visit"] <= rows["until"]
        about = self._about(rows["episode"].to_numpy(), rows["days_enrolled"])
        about = about.assign(label=~returns, judged=rows["judged"], until=rows["until"])
        question = "Will there be no weigh-in, visit or activity within their horizon?"
        names = [*NAMES, *filter(signal_of, rows.columns)]
        everything = Dataset(rows[names], about, question, self.simulated)
        return everything.where((whole & expected & (returns | ~cut_short)).to_numpy())

    def _dropout(
        self, known: pd.DataFrame, who: list[int], asked_on: int, within: int | None, wait: int
    ) -> Dataset:
        """`wait` is how long after a missed contact it takes to know that someone has gone."""
        start, end = np.array([(self._episodes[n].start, self._episodes[n].end) for n in who]).T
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
            labelled = about.assign(label=dropout, until=start + days)
            everyone = Dataset(known, labelled, question, self.simulated)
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


class ByProgram:
    """Several programs' histories, each read under its own rules, as one model's rows."""

    def __init__(self, programs: Sequence[Observed]) -> None:
        self._programs = programs

    @classmethod
    def of(
        cls,
        events: Sequence[Event],
        programs: Programs,
        options: Options,
        on_progress: Callable[[float], None],
    ) -> "ByProgram":
        """Each person is in the program that they were in last."""
        notes = gather((e for e in events if isinstance(e, Note | Retracted)), programs.timezone)
        split = programs.split(notes.states, np.full(len(notes.states), NEVER - 1))
        program_of = {notes.states.ids[i]: rules.name for rules, who in split for i in who.tolist()}
        theirs = defaultdict[str, list[Event]](list)
        for event in events:
            theirs[program_of.get(event.participant_id, programs.default.name)].append(event)
        signals = common_signals(events, MIN_EACH)
        return cls(
            [Observed(theirs[n], programs.of(n), options, on_progress, signals) for n in theirs]
        )

    def dataset(self, name: Name) -> Dataset:
        parts, fault = [], Untrainable(f"It needs a history of at least {2 * MIN_EACH} people.")
        for each in self._programs:
            try:
                parts.append(each.dataset(name))
            except Untrainable as error:
                fault = error
        if not parts:
            raise fault
        # A younger program asks about a shorter window, which is another question.
        question = max(parts, key=len).question
        whole = joined([each for each in parts if each.question == question])
        if others := sum(len(each) for each in parts if each.question != question):
            return whole.noting(f"Left out {others:,} in programs whose window is another.")
        return whole


def _next_day(rows: pd.DataFrame, happenings: pd.DataFrame) -> pd.Series:
    """For each row, the first later day on which its episode has one of the happenings."""
    following = pd.merge_asof(
        rows[["episode", "day"]],
        happenings[["episode", "on"]],
        left_on="day",
        right_on="on",
        by="episode",
        direction="forward",
        allow_exact_matches=False,
    )
    return following["on"].fillna(NEVER)
