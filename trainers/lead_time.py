"""How much sooner than the plain rule a model spoke of those who then dropped out."""

import numpy as np
import pandas as pd

from streams.models.findings import PLAIN_DAYS
from streams.models.model import Model
from streams.models.scorer import inputs
from streams.monitor.attendance.calendar import advance, calendar_of
from streams.monitor.day import Day
from streams.monitor.ragged import Ints
from streams.monitor.rules import Rules


class Warnings:
    """Watches a replay, and notes each day on which an episode was over the model's threshold."""

    def __init__(self, model: Model) -> None:
        self._model, self._over = model, [np.zeros((2, 0), np.int64)]

    def __call__(self, day: Day, episodes: Ints) -> None:
        who, rows = inputs(self._model, day)
        if len(who):
            over = who[self._model.probabilities(rows)[:, 1] > self._model.card.threshold]
            self._over.append(np.array([episodes[over], day.today[over]]))

    def of(self, dropouts: pd.DataFrame, rules: Rules) -> pd.DataFrame:
        """`Observed.dropouts`, with `days_sooner` for those of whom it warned in time.

        As in the backtest, a warning counts from one horizon before they were last seen.
        """
        plain = advance(calendar_of(rules), dropouts["day"].to_numpy(), PLAIN_DAYS)
        dropouts = dropouts.assign(plain=plain + rules.entry_lag_days)
        over = pd.DataFrame(np.hstack(self._over).T, columns=["episode", "on"])
        over = over.join(dropouts, on="episode", how="inner")
        timely = over[(over["on"] >= over["day"] - over["horizon"]) & (over["on"] < over["plain"])]
        return dropouts.assign(
            days_sooner=dropouts["plain"] - timely.groupby("episode")["on"].min()
        )
