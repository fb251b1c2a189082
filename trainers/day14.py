"""`day14`: will they drop out within a year? The Tokyo study's network, beside its regression."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from imblearn.over_sampling import ADASYN
from sklearn.linear_model import LogisticRegression

from streams.events.profile import field_of, slug
from streams.models.findings import MIN_EACH
from streams.monitor.baseline import EARLY_DAYS, WEIGHTS
from trainers.datasets import Dataset, Untrainable
from trainers.datasets.tokyo import INPUTS
from trainers.evaluation import auc
from trainers.export import calibrated
from trainers.fitted import Fitted, calibrate, log_odds
from trainers.options import Options
from trainers.oversampling import class_counts, oversample
from trainers.splits import folds, standing

if TYPE_CHECKING:
    from trainers.network import Network

_TUNING_SHARE = 0.15
_LEAST_EPOCHS, _MOST_EPOCHS, _PATIENCE = 5, 80, 12
_LIMIT = 5.0  # standard deviations, so that one typo cannot decide a score


def prepare(dataset: Dataset, options: Options) -> Dataset:
    """Keeps those whom the served model would score."""
    dataset.require_both_classes()
    features = dataset.features.reindex(columns=INPUTS)
    dropped = {field_of(slug(name)) for name in options.drop_columns}
    absent = [name for name in INPUTS if features[name].count() < MIN_EACH or name in dropped]
    if WEIGHTS[0] in absent:
        raise Untrainable(
            f"It needs at least {MIN_EACH} people with two or more weights in days 0-{EARLY_DAYS}. "
            "A table gives them in columns such as weight_day0_kg and weight_day14_kg."
        )
    features = features.drop(columns=absent)
    enough = (features.isna().mean(axis=1) <= 0.5).to_numpy()
    dataset = replace(dataset, features=features).where(enough)
    if absent:
        dataset = dataset.noting(f"Trained without {', '.join(absent)}.")
    if not enough.all():
        dataset = dataset.noting(f"Left out {(~enough).sum():,} who lack most of the inputs.")
    dataset.require_both_classes()
    return dataset


class _Training:
    """Some people's rows: imputed, scaled and oversampled from nobody else's."""

    def __init__(self, people: Dataset, seed: int) -> None:
        known = people.features.reindex(columns=INPUTS)
        spread = known.std()
        self.centre = known.mean().fillna(0).to_numpy(np.float32)
        # An input that never varied has untrained weights, so it is shut off.
        self.scale = (1 / spread.where(spread > 1e-6)).fillna(0).to_numpy(np.float32)
        self.rows, self.label = oversample(self(people.rows(INPUTS)), people.label, ADASYN, seed)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(np.nan_to_num((rows - self.centre) * self.scale).clip(-_LIMIT, _LIMIT))


def fit(dataset: Dataset, options: Options) -> Fitted:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # its sums differ from run to run
    from trainers.network import OUTPUTS, Network

    seed, rows, label = options.seed, dataset.rows(INPUTS), dataset.label
    tuning = standing(dataset, "tuning") < _TUNING_SHARE
    rest = _Training(dataset.where(~tuning), seed)
    networks = {output: Network(len(INPUTS), output, seed) for output in OUTPUTS}
    tuned = {
        output: _tune(network, rest, rest(rows[tuning]), label[tuning])
        for output, network in networks.items()
    }
    output = max(tuned, key=lambda each: tuned[each][0])
    network, epochs = networks[output], tuned[output][1]

    # The tuning split may hold three dropouts, too few to calibrate on.
    margins = np.zeros(len(dataset))
    for fold in folds(dataset, 3, "validation"):
        rest = _Training(dataset.where(~fold), seed)
        network.fit(rest.rows, rest.label, epochs)
        margins[fold] = log_odds(network.predict(rest(rows[fold])))
    calibration = calibrate(margins, label)

    whole = _Training(dataset, seed)
    network.fit(whole.rows, whole.label, epochs)
    regression = LogisticRegression(max_iter=500).fit(whole.rows, whole.label)
    return Fitted(
        method=f"neural network with a {output}",
        features=list(INPUTS),
        predict=lambda rows: calibration(log_odds(network.predict(whole(rows)))),
        export=lambda: calibrated(network.to_onnx(whole.centre, whole.scale, _LIMIT), calibration),
        validated=calibration(margins)[:, 1],
        training={
            "candidates": [
                {"method": f"network, {name}", "settings": {"epochs": count}, "auc": round(area, 4)}
                for name, (area, count) in tuned.items()
            ],
            "resampling": {"method": "ADASYN"} | class_counts(label, whole.label),
        },
        rivals={
            "logistic regression": lambda people: regression.decision_function(
                whole(people.rows(INPUTS))
            )
        },
    )


def _tune(
    network: "Network", training: _Training, rows: np.ndarray, label: np.ndarray
) -> tuple[float, int]:
    """The AUC on these rows at the epoch with the least loss on them, and that epoch."""
    # The network learns from balanced classes, so its loss is weighed the same way.
    weight, sign = 1 / np.bincount(label)[label], np.where(label == 1, -1, 1)
    least, best = np.inf, (0.5, _LEAST_EPOCHS)
    for epoch in network.epochs(training.rows, training.label, _MOST_EPOCHS):
        if epoch < _LEAST_EPOCHS:
            continue
        margin = log_odds(network.predict(rows))
        if (loss := weight @ np.logaddexp(0, sign * margin)) < least:
            least, best = loss, (auc(label, margin), epoch)
        elif epoch >= best[1] + _PATIENCE:
            break
    return best
