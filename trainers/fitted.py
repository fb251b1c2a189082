"""What every trainer returns, and the calibration that makes 30% mean 30%."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import onnx
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

from trainers.datasets import Dataset

# A hard sigmoid and a pure leaf give exact 0 and 1, which have no log odds.
SUREST = 1e-3
_LEAST_SLOPE = 0.01


def log_odds(probability: np.ndarray) -> np.ndarray:
    odds: np.ndarray = logit(np.clip(probability.astype(float), SUREST, 1 - SUREST))
    return odds


class Calibration(NamedTuple):
    """Platt scaling of a model's margin."""

    slope: float
    intercept: float

    def __call__(self, margin: np.ndarray) -> np.ndarray:
        """The probabilities of staying and of leaving."""
        risk = expit(self.slope * margin + self.intercept)
        return np.stack([1 - risk, risk], axis=1)


def calibrate(margin: np.ndarray, label: np.ndarray) -> Calibration:
    """From real rows that the model had not seen: oversampled ones would inflate every risk."""
    left, stayed = label.sum(), (1 - label).sum()
    target = np.where(label == 1, (left + 1) / (left + 2), 1 / (stayed + 2))

    def loss(line: np.ndarray) -> float:
        z = line[0] * margin + line[1]
        return float(-np.mean(target * log_expit(z) + (1 - target) * log_expit(-z)))

    # Noise can fit a falling line, which would turn the model's ranking upside down.
    best = minimize(loss, [1.0, 0.0], bounds=[(_LEAST_SLOPE, None), (None, None)])
    return Calibration(*best.x.tolist())


@dataclass(frozen=True)
class Fitted:
    method: str
    features: list[str]
    predict: Callable[[np.ndarray], np.ndarray]  # from rows of `features`; a column a class
    export: Callable[[], onnx.ModelProto]
    # Risks of training people from models that had not seen them. They set the threshold.
    validated: np.ndarray | None = None
    training: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    rivals: dict[str, Callable[[Dataset], np.ndarray]] = field(default_factory=dict)
