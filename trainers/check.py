"""Holds a model to what really happened, on people or days that it did not learn from."""

from typing import Literal

import numpy as np
import pandas as pd
from msgspec import Struct

from streams.events.times import to_day
from streams.models.card import Card, Name
from streams.models.model import Model
from streams.monitor.ragged import Bools, Floats
from trainers.datasets import MIN_EACH, Dataset
from trainers.splits import lots

_ALPHA = 0.05
_TIGHTEST_AT = 100  # people in the smaller class

Verdict = Literal["passes", "fails", "too_few"]


class Ranking(Struct):
    """An AUC, with an interval that holds however often it is looked at as the data grows."""

    auc: float
    low: float
    high: float


class Check(Struct):
    """For `engagement`, all but `overall` is among those who were active that week."""

    model: Name
    verdict: Verdict
    stayed: int = 0
    left: int = 0
    ranking: Ranking | None = None
    overall: Ranking | None = None
    days_absent_auc: float | None = None
    mean_risk: float | None = None
    real_rate: float | None = None


def check(model: Model, dataset: Dataset) -> Check:
    card = model.card
    people = dataset.where(dataset.judged & unseen(card, dataset))
    rows = people.rows_for(card.features)
    scored = model.can_score(rows) | (card.name == "engagement")
    risk = model.probabilities(rows[scored])[:, 1] if scored.any() else np.zeros(0)
    return judge(card.name, people.where(scored), risk)


def judge(name: Name, people: Dataset, risk: Floats) -> Check:
    everyone, every_risk = people, risk
    if name == "engagement":  # spotting those who have gone earns nothing
        here = people.features["active_days_7"].to_numpy() > 0
        people, risk = people.where(here), risk[here]
    found = Check(name, "too_few", *people.people_in_each_class())
    if min(found.stayed, found.left) < MIN_EACH:
        return found
    found.ranking = ranking(people.person, people.label == 1, risk)
    found.mean_risk, found.real_rate = (round(float(x.mean()), 4) for x in (risk, people.label))
    if name == "engagement":
        absent = people.features["days_absent"].to_numpy()
        found.days_absent_auc = ranking(people.person, people.label == 1, absent).auc
        found.overall = ranking(everyone.person, everyone.label == 1, every_risk)
    passes = found.ranking.low > 0.5 and found.ranking.auc >= (found.days_absent_auc or 0)
    found.verdict = "passes" if passes else "fails"
    return found


def unseen(card: Card, dataset: Dataset) -> Bools:
    if card.starter:
        return np.ones(len(dataset), bool)
    held_out: Bools = lots(dataset.person) < card.unseen_below
    if card.data.until:
        held_out |= dataset.about["day"].to_numpy() > to_day(card.data.until)
    return held_out


def ranking(person: np.ndarray, left: Bools, score: Floats) -> Ranking:
    """The error is DeLong's, summed by person, since one person's rows are not independent."""
    rank = np.unique(score, return_inverse=True)[1]
    leavers, stayers = (np.bincount(rank, each) / each.sum() for each in (left, ~left))
    # For each row, the share of the other class that it is rightly ordered against.
    above, below = stayers.cumsum() - stayers / 2, 1 - leavers.cumsum() + leavers / 2
    right = np.where(left, above[rank], below[rank])
    auc, whose = float(right[left].mean()), pd.factorize(person)[0]
    pull = np.bincount(whose, (right - auc) / np.where(left, left.sum(), (~left).sum()))
    fewer = min(len(np.unique(whose[each])) for each in (left, ~left))
    margin = _errors_wide(fewer) * float(np.sqrt(pull @ pull * fewer / (fewer - 1)))
    return Ranking(*(round(x, 4) for x in (auc, max(auc - margin, 0), min(auc + margin, 1))))


def _errors_wide(people: int) -> float:
    """Robbins's normal mixture: about 3 standard errors, where a single look would need 1.96."""
    surprise = -2 * np.log(_ALPHA)
    spread = people * (surprise + np.log(surprise + 1)) / _TIGHTEST_AT
    return float(np.sqrt((1 + 1 / spread) * (np.log(spread + 1) + surprise)))
