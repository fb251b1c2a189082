"""SMOTE and ADASYN, for training folds only."""

from typing import Any

import numpy as np

_NEIGHBOURS = 5
_BALANCED = 0.9


def oversample(
    rows: np.ndarray, label: np.ndarray, sampler: Any, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Adds made-up rows of the rarer class after the real ones, which must be complete."""
    fewer, more = sorted(np.bincount(label, minlength=2))
    if fewer < 2 or fewer >= _BALANCED * more:
        return rows, label
    # Neighbours are found on one scale, but the model gets the original one: a scaler in front
    # of trees does not survive export.
    spread = np.where(np.ptp(rows, axis=0) > 0, rows.std(0), 1)
    neighbours = "k_neighbors" if hasattr(sampler(), "k_neighbors") else "n_neighbors"
    method = sampler(random_state=seed, **{neighbours: int(min(_NEIGHBOURS, fewer - 1))})
    try:
        scaled, all_labels = method.fit_resample(rows / spread, label)
    except (RuntimeError, ValueError):  # ADASYN adds only where the classes mingle
        return rows, label
    made_up = scaled[len(rows) :] * spread
    # Or a tree learns that being 0.4 of a smoker, as only made-up people are, means dropping out.
    whole = (rows == np.round(rows)).all(0)
    made_up[:, whole] = np.round(made_up[:, whole])
    return np.vstack([rows, made_up]).astype(rows.dtype), all_labels


def class_counts(before: np.ndarray, after: np.ndarray) -> dict[str, list[int]]:
    """Of those who stayed and those who left."""
    return {"before": np.bincount(before).tolist(), "after": np.bincount(after).tolist()}
