"""Results on people whom a model has not seen."""

import numpy as np
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score

_RESAMPLES = 200


def evaluate(
    label: np.ndarray, probability: np.ndarray, person: np.ndarray, seed: int
) -> dict[str, float]:
    """The AUC's interval resamples people, since one person's rows are not independent."""
    rng = np.random.default_rng(seed)
    people, whose = np.unique(person, return_inverse=True)
    aucs = []
    for _ in range(_RESAMPLES):
        weight = np.bincount(rng.integers(len(people), size=len(people)), minlength=len(people))[
            whose
        ]
        if 0 < weight @ label < weight.sum():
            aucs.append(roc_auc_score(label, probability, sample_weight=weight))
    low, high = np.quantile(aucs, [0.025, 0.975])
    results = {
        "auc": roc_auc_score(label, probability),
        "auc_low": low,
        "auc_high": high,
        "pr_auc": average_precision_score(label, probability),
        "brier": brier_score_loss(label, probability),
        "base_rate": label.mean(),
    }
    return {name: round(float(value), 4) for name, value in results.items()}
