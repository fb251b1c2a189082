"""The `engagement` model: will there be no activity within the horizon?"""

from hashlib import sha256
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.pipeline import make_pipeline

from streams.errors import WeighpointError
from streams.models.card import Card, Data
from trainers.datasets import Dataset
from trainers.evaluation import evaluate
from trainers.export import save, to_onnx

MIN_EACH = 20
THRESHOLD = 0.5  # more likely gone than not
# Below every real value, so that a tree can split on "not known".
_MISSING = -1000.0


def train(dataset: Dataset, folder: Path, seed: int = 0) -> Card:
    label, person = dataset.label, dataset.person
    left, stayed = len(set(person[label == 1])), len(set(person[label == 0]))
    if min(left, stayed) < MIN_EACH:
        raise WeighpointError(
            f"Training needs at least {MIN_EACH} people who stayed away for a whole horizon and "
            f"{MIN_EACH} who came back within it. This history has {left} and {stayed}."
        )
    known = dataset.features.dropna(axis="columns", how="all")
    rows = known.to_numpy(np.float32)
    folds = StratifiedGroupKFold(5, shuffle=True, random_state=seed)
    fitted, held_out = next(folds.split(rows, label, person))
    pipeline = make_pipeline(
        SimpleImputer(strategy="constant", fill_value=_MISSING, keep_empty_features=True),
        RandomForestClassifier(60, max_depth=9, min_samples_leaf=25, random_state=seed),
    ).fit(rows[fitted], label[fitted])

    onnx = to_onnx(pipeline, "engagement", rows[held_out])
    probability = pipeline.predict_proba(rows[held_out])[:, 1]
    card = Card(
        name="engagement",
        method="random forest",
        sha256=sha256(onnx).hexdigest(),
        features=list(known.columns),
        data=Data(
            kind="simulated" if dataset.simulated else "real",
            participants=len(set(person)),
            rows=len(rows),
            population="simulated people" if dataset.simulated else "the program's own history",
        ),
        threshold=THRESHOLD,
        metrics=evaluate(label[held_out], probability, person[held_out], seed),
    )
    save(onnx, card, folder)
    return card
