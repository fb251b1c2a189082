"""Holds a model to what really happened, on people or days that it did not learn from."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from streams.events.times import to_day
from streams.models.card import Card, Name
from streams.models.findings import MIN_EACH, Check, Comparison, Lead, Month, Ranking
from streams.models.folder import starter
from streams.models.model import Model
from streams.monitor.ragged import Bools, Floats
from trainers.datasets import Dataset
from trainers.datasets.episodes import YEAR
from trainers.intervals import errors_wide
from trainers.splits import lots

_NARROWEST_AT = 100  # people in the smaller class
_FEWEST = 5  # people in a class, for a figure worth showing

Contacts = Mapping[str, Sequence[int]]  # the days on which a coach acted on each person's risk


def check(
    model: Model,
    dataset: Dataset,
    contacts: Contacts | None = None,
    dropouts: pd.DataFrame | None = None,
) -> Check:
    """`dropouts` is from `Warnings`. Only the last year counts, so a model that decays is seen."""
    card, day = model.card, dataset.about["day"].to_numpy()
    first = day.max(initial=0) - YEAR
    new = unseen(card, dataset.about, simulated=dataset.simulated)
    people = dataset.where(dataset.judged & new & (day > first))
    acted_on = _near_a_contact(people, contacts or {})
    contacted, people = len(set(people.person[acted_on])), people.where(~acted_on)
    risk = _risk(model, people)
    people, risk = people.where(~np.isnan(risk)), risk[~np.isnan(risk)]

    found = judge(card.name, people, risk)
    found.contacted, found.data = contacted, "simulated" if dataset.simulated else "real"
    if found.ranking:
        found.flagged = _mean(risk > card.threshold)
        here = _still_here(card.name, people)
        found.months = _months(people.where(here), risk[here])
        if dropouts is not None:
            new = unseen(card, dropouts, simulated=dataset.simulated)
            theirs = dropouts[new & (dropouts["day"] > first)]
            found.lead, last_seen = _lead(theirs), _month_of(theirs["day"])
            for each in found.months:
                each.lead = _lead(theirs[last_seen == each.month])
    return found


def judge(name: Name, everyone: Dataset, every_risk: Floats) -> Check:
    here = _still_here(name, everyone)
    people, risk = everyone.where(here), every_risk[here]
    found = Check(name, "too_few", *people.people_in_each_class())
    if min(found.stayed, found.left) < MIN_EACH:
        return found
    found.ranking = ranking(people.person, people.label == 1, risk)
    found.mean_risk, found.real_rate = _mean(risk), _mean(people.label)
    if name == "engagement":
        found.days_absent_auc = _auc(people.label == 1, people.features["days_absent"].to_numpy())
        found.overall = ranking(everyone.person, everyone.label == 1, every_risk)
    passes = found.ranking.low > 0.5 and found.ranking.auc >= (found.days_absent_auc or 0)
    found.verdict = "passes" if passes else "fails"
    return found


def compare(old: Model, new: Model, dataset: Dataset) -> Comparison:
    neither_saw = np.logical_and(
        *(unseen(each.card, dataset.about, simulated=dataset.simulated) for each in (old, new))
    )
    people = dataset.where(dataset.judged & neither_saw & _still_here(new.card.name, dataset))
    found = Comparison(old.card.version, len(set(people.person)))
    if min(people.people_in_each_class()) >= _FEWEST:
        left = people.label == 1
        before, after = (_rightly_ordered(left, _risk(each, people)) for each in (old, new))
        found.old, found.new = _mean(before[left]), _mean(after[left])
        margin = 1.96 * _error(people.person, left, after - before)[0]
        gain = found.new - found.old
        found.gain_low, found.gain_high = round(gain - margin, 4), round(gain + margin, 4)
    return found


def unseen(card: Card, rows: pd.DataFrame, *, simulated: bool = False) -> Bools:
    """Each row has a `person` and a `day`."""
    # What was trained on simulated people may have been trained on these, unless it came with us.
    elsewhere = card.starter and (not simulated or card.sha256 == starter(card.name).card.sha256)
    if elsewhere or rows.empty:
        return np.ones(len(rows), bool)
    held_out: Bools = lots(rows["person"].to_numpy()) < card.unseen_below
    if card.data.until:
        held_out |= rows["day"].to_numpy() > to_day(card.data.until)
    return held_out


def ranking(person: np.ndarray, left: Bools, score: Floats) -> Ranking:
    right = _rightly_ordered(left, score)
    auc = float(right[left].mean())
    error, fewer = _error(person, left, right)
    margin = errors_wide(fewer, _NARROWEST_AT) * error
    return Ranking(*(round(x, 4) for x in (auc, max(auc - margin, 0), min(auc + margin, 1))))


def _risk(model: Model, people: Dataset) -> Floats:
    """NaN where it would have given no score."""
    rows, risk = people.rows_for(model.card.features), np.full(len(people), np.nan)
    if (scored := model.can_score(rows) | (model.card.name == "engagement")).any():
        risk[scored] = model.probabilities(rows[scored])[:, 1]
    return risk


def _still_here(name: Name, people: Dataset) -> Bools:
    """Spotting those who have gone earns nothing."""
    return people.active_that_week if name == "engagement" else np.ones(len(people), bool)


def _near_a_contact(people: Dataset, contacts: Contacts) -> Bools:
    """A contact that keeps someone makes a true warning look false.

    These rows go whatever their outcome. Dropping only those who stayed would flatter any model,
    since it is the high scores that are contacted.
    """
    near = np.zeros(len(people), bool)
    day, until = (people.about[name].to_numpy() for name in ("day", "until"))
    rows_of: Any = people.about.groupby("person").indices
    for person in contacts.keys() & rows_of.keys():
        rows, on = rows_of[person], np.array(contacts[person])[:, None]
        near[rows] = (np.abs(on - day[rows]) <= until[rows] - day[rows]).any(axis=0)
    return near


def _months(people: Dataset, risk: Floats) -> list[Month]:
    months, month_of = [], _month_of(people.about["day"])
    for month in np.unique(month_of).tolist():
        theirs, risks = people.where(month_of == month), risk[month_of == month]
        counts = theirs.people_in_each_class()
        auc = _auc(theirs.label == 1, risks) if min(counts) >= _FEWEST else None
        months.append(Month(month, *counts, auc, _mean(risks), _mean(theirs.label)))
    return months


def _month_of(days: "pd.Series[int]") -> np.ndarray:
    return days.to_numpy("datetime64[D]").astype("datetime64[M]").astype(str)


def _lead(dropouts: pd.DataFrame) -> Lead:
    sooner = dropouts["days_sooner"].dropna()
    return Lead(len(dropouts), len(sooner), float(sooner.median()) if len(sooner) else None)


def _auc(left: Bools, score: Floats) -> float:
    return _mean(_rightly_ordered(left, score)[left])


def _rightly_ordered(left: Bools, score: Floats) -> Floats:
    """For each row, the share of the other class that it is rightly ordered against."""
    rank = np.unique(score, return_inverse=True)[1]
    leavers, stayers = (np.bincount(rank, each) / each.sum() for each in (left, ~left))
    above, below = stayers.cumsum() - stayers / 2, 1 - leavers.cumsum() + leavers / 2
    right: Floats = np.where(left, above[rank], below[rank])
    return right


def _error(person: np.ndarray, left: Bools, right: Floats) -> tuple[float, int]:
    """DeLong's standard error, and the number of people in the smaller class.

    It is summed by person, since one person's rows are not independent.
    """
    off = (right - right[left].mean()) / np.where(left, left.sum(), (~left).sum())
    whose = pd.factorize(person)[0]
    pull = np.bincount(whose, off)
    fewer = min(int(np.count_nonzero(np.bincount(whose[each]))) for each in (left, ~left))
    return float(np.sqrt(pull @ pull * fewer / (fewer - 1))), fewer


def _mean(values: np.ndarray) -> float:
    return round(float(values.mean()), 4)
