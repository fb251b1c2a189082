"""Cross-validation among scikit-learn pipelines. It never sees the held-out people."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from trainers.datasets import Dataset
from trainers.evaluation import auc
from trainers.export import calibrated, from_pipeline
from trainers.fitted import Fitted, calibrate, log_odds
from trainers.splits import folds


class Candidate(NamedTuple):
    method: str
    pipeline: Any
    settings: dict[str, Any]

    def fit(self, rows: np.ndarray, label: np.ndarray) -> Any:
        pipeline = clone(self.pipeline)
        pipeline[-1].set_params(**self.settings)
        return pipeline.fit(rows, label)


def grid(method: str, pipeline: Any, **settings: Sequence[Any]) -> list[Candidate]:
    return [Candidate(method, pipeline, each) for each in ParameterGrid(settings)]


def gives_probabilities(pipeline: Any) -> bool:
    return hasattr(pipeline, "predict_proba")


def margin(pipeline: Any, rows: np.ndarray) -> np.ndarray:
    if gives_probabilities(pipeline):
        return log_odds(pipeline.predict_proba(rows)[:, 1])
    return np.asarray(pipeline.decision_function(rows))


def contest(
    dataset: Dataset,
    candidates: Callable[[list[str]], list[Candidate]],
    select: Callable[[Dataset], list[str]],
    fold_count: int,
) -> Fitted:
    """The candidate with the best mean AUC, refitted and calibrated on its out-of-fold margins.

    Features are selected afresh in each fold, or selection would flatter every candidate.
    """
    names = select(dataset)
    entrants, label, judged = candidates(names), dataset.label, dataset.judged
    margins, aucs = np.zeros((len(entrants), len(dataset))), []
    for fold in folds(dataset, fold_count, "validation"):
        rest = dataset.where(~fold)
        chosen = select(rest)
        rows = dataset.rows(chosen)
        for scores, candidate in zip(margins, candidates(chosen), strict=True):
            scores[fold] = margin(candidate.fit(rows[~fold], label[~fold]), rows[fold])
        aucs.append([auc(label[fold & judged], scores[fold & judged]) for scores in margins])

    means = np.nanmean(aucs, axis=0)
    best = int(np.argmax(means))
    pipeline = entrants[best].fit(dataset.rows(names), label)
    calibration = calibrate(margins[best, judged], label[judged])
    return Fitted(
        method=entrants[best].method,
        features=names,
        predict=lambda rows: calibration(margin(pipeline, rows)),
        export=lambda: calibrated(
            from_pipeline(pipeline, len(names)), calibration, gives_probabilities(pipeline)
        ),
        validated=calibration(margins[best, judged])[:, 1],
        training={
            "candidates": [
                {"method": each.method, "settings": each.settings, "auc": round(float(mean), 4)}
                for each, mean in zip(entrants, means, strict=True)
            ]
        },
    )
