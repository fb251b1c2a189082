"""`intake`: will this person drop out? The Feel4Diabetes pipeline (Tziastas et al.)."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from imblearn import FunctionSampler
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from mlxtend.feature_selection import SequentialFeatureSelector
from sklearn import config_context
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier

from streams.events.profile import OWN
from trainers.contest import Candidate, contest, grid
from trainers.datasets import Dataset, Untrainable
from trainers.evaluation import auc
from trainers.fitted import Fitted
from trainers.options import Options
from trainers.oversampling import class_counts, oversample
from trainers.splits import folds

PAPER_FEATURES = (
    *("smoker", "bmi", "waist_cm", "findrisc", "daily_activity", "daily_fruit_vegetables"),
    *("past_high_glucose", "family_diabetes", "age", "encouraged_to_walk"),
)
# An SVM's cost grows with the square of its rows in training, and with their number in serving.
_SVM_ROWS = 2500
_SAME_THING = 0.98  # a correlation; `plan=gold` says all that `plan=silver` does
_TOO_GOOD = 0.95


def prepare(dataset: Dataset, options: Options) -> Dataset:
    """Drops incomplete columns and then rows. This looks at no label, so it precedes the split."""
    dataset.require_both_classes()
    most, features = options.max_missing_percent / 100, dataset.features
    sparse = features.columns[features.isna().mean() > most]
    features = features.drop(columns=sparse)
    features = features.loc[:, features.nunique() > 1]
    if features.empty:
        raise Untrainable(
            "It needs profile fields that differ between people and are known for at least "
            f"{1 - most:.0%} of them." + f" Too incomplete: {_listed(sparse)}." * bool(len(sparse))
        )
    fields = features.isna().T.groupby(_field).all()
    whole = (fields.mean() <= most).to_numpy()
    dataset = replace(dataset, features=features).where(whole)
    if len(sparse):
        dataset = dataset.noting(f"Left out as over {most:.0%} missing: {_listed(sparse)}.")
    if not whole.all():
        dataset = dataset.noting(f"Left out {(~whole).sum():,} rows, over {most:.0%} missing.")
    dataset.require_both_classes()
    return dataset


def fit(dataset: Dataset, options: Options) -> Fitted:
    candidates = _candidates(options.seed)
    fitted = contest(dataset, lambda _: candidates, partial(_select, options=options), fold_count=5)
    rows = _complete(dataset, fitted.features)
    _, balanced = oversample(rows, dataset.label, SMOTE, options.seed)
    suspects = [
        name
        for name, column in zip(fitted.features, rows.T, strict=True)
        if abs(auc(dataset.label, column) - 0.5) > _TOO_GOOD - 0.5
    ]
    warning = (
        f"{_listed(suspects)} alone all but gives the outcome. If it was recorded after "
        "enrolment, these results are false: name it in train.drop_columns."
    )
    training = {"resampling": {"method": "SMOTE"} | class_counts(dataset.label, balanced)}
    return replace(fitted, training=fitted.training | training, notes=[warning] * bool(suspects))


def _select(dataset: Dataset, options: Options) -> list[str]:
    """A screen by each feature's own AUC, then sequential backward floating selection."""
    names = [name for name in dataset.features if dataset.features[name].nunique() > 1]
    if not names:
        raise Untrainable("It needs profile fields that differ between more than a few people.")
    rows, label = StandardScaler().fit_transform(_complete(dataset, names)), dataset.label
    kept: list[int] = []
    for i in np.argsort([-abs(auc(label, column) - 0.5) for column in rows.T], kind="stable"):
        alike = np.abs(rows[:, kept].T @ rows[:, i]) / len(rows) > _SAME_THING
        if len(kept) < options.candidates and not alike.any():
            kept.append(i)
    if len(kept) > options.selected:
        # Hundreds of trial fits, each tiny. Ridge on 0 and 1 ranks as a ridge classifier does, and
        # without the checks of its input it takes under half the time.
        inner = folds(dataset, 3, "selection")
        selector = SequentialFeatureSelector(
            Ridge(),
            k_features=options.selected,
            forward=False,
            floating=True,
            scoring=_validation_auc,
            cv=[(np.flatnonzero(~fold), np.flatnonzero(fold)) for fold in inner],
        )
        with config_context(assume_finite=True, skip_parameter_validation=True):
            selector.fit(rows[:, kept], label)
        kept = [kept[i] for i in selector.k_feature_idx_]
    return [str(names[i]) for i in sorted(kept)]


def _validation_auc(judge: Any, rows: np.ndarray, label: np.ndarray) -> float:
    return auc(label, rows @ judge.coef_.ravel())


def _complete(dataset: Dataset, names: Sequence[Any]) -> np.ndarray:
    return np.asarray(SimpleImputer(strategy="median").fit_transform(dataset.rows(names)))


def _candidates(seed: int) -> list[Candidate]:
    smote = FunctionSampler(func=oversample, kw_args={"sampler": SMOTE, "seed": seed})
    balanced = SimpleImputer(strategy="median"), smote
    forest = RandomForestClassifier(60, min_samples_leaf=5, random_state=seed)
    boosted = XGBClassifier(n_estimators=80, subsample=0.8, n_jobs=1, random_state=seed)
    thinned = FunctionSampler(func=_at_most, kw_args={"count": _SVM_ROWS, "seed": seed})
    svm = make_pipeline(*balanced, thinned, StandardScaler(), SVC())
    return [
        *grid("random forest", make_pipeline(*balanced, forest), max_depth=[4, 8]),
        *grid(
            "XGBoost",
            make_pipeline(*balanced, boosted),
            max_depth=[2, 4],
            learning_rate=[0.03, 0.1],
        ),
        *grid("SVM", svm, C=[0.3, 3], gamma=[0.01, 0.1]),
    ]


def _at_most(
    rows: np.ndarray, label: np.ndarray, count: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    keep = np.random.default_rng(seed).permutation(len(rows))[:count]
    return rows[keep], label[keep]


def _field(feature: str) -> str:
    return feature.removeprefix(OWN).partition("=")[0]


def _listed(features: Any, most: int = 12) -> str:
    fields = list(dict.fromkeys(map(_field, features)))
    return ", ".join(fields[:most]) + f" and {len(fields) - most} more" * (len(fields) > most)
