"""Training rows from a history. It labels itself, and the monitor's own code gives the features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from streams.events.schema import Event
from streams.models.scorer import no_models
from streams.monitor.activity import STATUSES
from streams.monitor.calendar import calendar_of
from streams.monitor.cohort import Cohort
from streams.monitor.features import features
from streams.monitor.ragged import NEVER
from streams.monitor.rules import Rules
from streams.replay import Replay

MOVED = "moved"


@dataclass(frozen=True)
class Dataset:
    features: pd.DataFrame
    label: np.ndarray
    person: np.ndarray
    simulated: bool


def engagement_rows(
    events: Sequence[Event], rules: Rules, on_progress: Callable[[float], None] = lambda _: None
) -> Dataset:
    """A row a week for everyone active: is there no activity within their horizon?"""
    replay = Replay(events, rules, no_models)
    asked, seen = [], []
    for day, batch, (cohort, _, _) in replay.play():
        ids = np.array([participant.id for participant in batch], object)
        asked.append(_questions(cohort, ids, day))
        seen.append(_happenings(cohort, ids, day))
        on_progress((day - replay.days.start + 1) / len(replay.days))
    simulated = any(each.history.simulated for each in replay.participants.values())
    if not asked:
        return Dataset(pd.DataFrame(), np.zeros(0, int), np.zeros(0, object), simulated)

    rows, later = pd.concat(asked, ignore_index=True), pd.concat(seen, ignore_index=True)
    returns = _next_day(rows, later[later["active"]]) <= rows["until"]
    cut_short = _next_day(rows, later[later["excused"]]) <= rows["until"]
    # Windows that reach past the end go whatever their outcome. Keeping just those in which the
    # person came back would make the last weeks look safe.
    complete = rows["until"] <= np.minimum(rows["end"], replay.days[-1] - rules.entry_lag_days)
    keep = complete & (returns | ~cut_short) & (rows["next_visit"] <= rows["until"])
    known = rows[keep].drop(columns=["person", "day", "until", "end", "next_visit"])
    label = (~returns[keep]).to_numpy(int)
    return Dataset(known, label, rows["person"][keep].to_numpy(), simulated)


def _questions(cohort: Cohort, ids: np.ndarray, day: int) -> pd.DataFrame:
    activity = cohort.activity
    # Every eighth day, so that weekly attenders are seen on each day of their week.
    age = day - activity.start
    asked = activity.has_status("active") & (age >= 0) & (age % 8 == 0)
    until = calendar_of(cohort.rules).advance(cohort.today, np.ceil(activity.horizon).astype(int))
    columns = {"person": ids, "day": cohort.today, "until": until, "end": activity.end}
    columns |= {"next_visit": activity.next_visit} | features(cohort)
    return pd.DataFrame({name: column[asked] for name, column in columns.items()})


def _happenings(cohort: Cohort, ids: np.ndarray, day: int) -> pd.DataFrame:
    active = cohort.activity.days.last_day == day
    moved = np.array([episode.exit_reason == MOVED for episode in cohort.episodes])
    excused = (cohort.activity.status == STATUSES.index("paused")) | moved
    columns = {"person": ids, "on": cohort.today, "active": active, "excused": excused}
    return pd.DataFrame({name: column[active | excused] for name, column in columns.items()})


def _next_day(rows: pd.DataFrame, happenings: pd.DataFrame) -> pd.Series:
    """For each row, the first later day on which its person has one of the happenings."""
    following = pd.merge_asof(
        rows[["person", "day"]].astype({"person": object}),
        happenings[["person", "on"]].astype({"person": object}),
        left_on="day",
        right_on="on",
        by="person",
        direction="forward",
        allow_exact_matches=False,
    )
    return following["on"].fillna(NEVER)
