"""Results on people whom a model has not seen."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, precision_recall_fscore_support

from trainers.datasets import Dataset
from trainers.fitted import log_odds

Metrics = dict[str, Any]
_RESAMPLES = 500
_FEWEST = 5  # people in a class, for an AUC worth printing
_AGE_BANDS = {"under 35": 35, "35 to 49": 50, "50 to 64": 65, "65 and over": np.inf}


def auc(label: np.ndarray, score: np.ndarray) -> float:
    """`score` is one number a row, or a column a class, which gives the mean over classes."""
    return _Ranking(label, score).auc(np.ones(len(label)))


class _Ranking:
    """Sorted once, so that each resample costs only a count."""

    def __init__(self, label: np.ndarray, score: np.ndarray) -> None:
        columns = {1: score} if score.ndim == 1 else dict(enumerate(score.T))
        self._classes = [
            (label == n, np.unique(column, return_inverse=True)[1]) for n, column in columns.items()
        ]

    def auc(self, weight: np.ndarray) -> float:
        areas = []
        for member, rank in self._classes:
            inside, outside = (np.bincount(rank, weight * each) for each in (member, ~member))
            if pairs := inside.sum() * outside.sum():
                areas.append(inside @ (outside.cumsum() - outside / 2) / pairs)
        return float(np.mean(areas)) if areas else np.nan


def discrimination(people: Dataset, score: np.ndarray) -> Metrics:
    """The interval resamples people, since one person's rows are not independent."""
    whose, everyone = pd.factorize(people.person)
    counts: Metrics = {"participants": len(everyone), "rows": len(people)}
    in_class = people.about.groupby("label")["person"].nunique()
    if len(in_class) < 2 or in_class.nlargest(2).min() < 2:
        return counts
    rng, ranking, size = np.random.default_rng(0), _Ranking(people.label, score), len(everyone)
    resampled = [
        ranking.auc(np.bincount(rng.integers(size, size=size), minlength=size)[whose])
        for _ in range(_RESAMPLES)
    ]
    area = auc(people.label, score)
    low, high = np.nanquantile(resampled, [0.025, 0.975])
    if score.ndim == 1:
        # With a handful of dropouts, resampling cannot imagine the ones that it has not seen,
        # and a lucky model would earn the right to alert.
        error = 1.96 * _standard_error(area, *in_class.nlargest(2))
        low, high = max(min(low, area - error), 0), min(max(high, area + error), 1)
    return _rounded({"auc": area, "auc_low": low, "auc_high": high}) | counts


def _standard_error(area: float, more: int, fewer: int) -> float:
    """After Hanley and McNeil, with the area pulled in from 1, where the error would vanish."""
    area = (area * fewer + 1) / (fewer + 2)
    size = (more + fewer) / 2
    spread = 1 + (size - 1) * ((1 - area) / (2 - area) + area / (1 + area))
    return float(np.sqrt(area * (1 - area) * spread / (more * fewer)))


def evaluate(people: Dataset, chances: np.ndarray, predicted: np.ndarray, majority: int) -> Metrics:
    """`chances` has a column a class. `majority` is the commonest class in training."""
    label, binary = people.label, chances.shape[1] == 2
    truth = np.eye(chances.shape[1])[label]
    judged = slice(1, 2) if binary else slice(None)
    score = chances[:, 1] if binary else chances

    def results(chances: np.ndarray, predicted: np.ndarray) -> Metrics:
        precision, recall, f1, _ = precision_recall_fscore_support(
            label, predicted, average="binary" if binary else "macro", zero_division=0
        )
        pairs = zip(truth.T[judged], chances.T[judged], strict=True)
        return _rounded(
            {
                "pr_auc": np.mean([average_precision_score(*pair) for pair in pairs]),
                "brier": ((chances - truth)[:, judged] ** 2).sum(1).mean(),
                "accuracy": (predicted == label).mean(),
                "precision": precision,
                "recall": recall,
                "f1": f1,
            }
        )

    metrics = discrimination(people, score) | results(chances, predicted)
    if binary:
        line = LogisticRegression(C=1e6).fit(log_odds(score)[:, None], label)
        metrics |= _rounded(
            {
                "calibration_slope": line.coef_[0, 0],
                "base_rate": label.mean(),
                "mean_risk": score.mean(),
                "flagged": predicted.mean(),
            }
        )
        metrics["at_even_odds"] = results(chances, chances.argmax(1))
    guess = results(np.tile(truth.mean(0), (len(label), 1)), np.full(len(label), majority))
    return metrics | {"majority_guess": guess, "groups": _by_group(people, score)}


def _by_group(people: Dataset, score: np.ndarray) -> dict[str, Metrics]:
    sex, age = (people.about[name].to_numpy(float) for name in ("sex", "age"))
    groups = {"female": sex == 0, "male": sex == 1}
    band = np.searchsorted(list(_AGE_BANDS.values()), age, side="right")
    groups |= {name: band == number for number, name in enumerate(_AGE_BANDS)}
    results = {}
    for name, among in groups.items():
        group = people.where(among)
        if len(set(group.person)) >= _FEWEST:
            results[name] = discrimination(group, score[among])
            if score.ndim == 1:
                rates = {"base_rate": group.label.mean(), "mean_risk": score[among].mean()}
                results[name] |= _rounded(rates)
    return results


def _rounded(results: Metrics) -> Metrics:
    return {name: round(float(value), 4) for name, value in results.items()}
