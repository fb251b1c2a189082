"""`engagement`: will there be no activity within the horizon?"""

from functools import partial

from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

from trainers.contest import Candidate, contest, grid
from trainers.datasets import Dataset
from trainers.fitted import Fitted
from trainers.options import Options

# Below every real value, so that a tree can split on "not known".
_MISSING = -1000.0
# All else equal, staying away longer never makes someone safer.
_RISING = {"days_absent", "gaps_absent", "log_gaps_absent", "missed_in_a_row"}
_RISING |= {"days_since", "log_days_since"}  # of any signal


def prepare(dataset: Dataset, options: Options) -> Dataset:
    dataset.require_both_classes()
    return dataset.noting("The results leave out the first week, and people who had lapsed.")


def fit(dataset: Dataset, options: Options) -> Fitted:
    return contest(dataset, partial(_candidates, seed=options.seed), _informative, fold_count=3)


def _informative(dataset: Dataset) -> list[str]:
    return [str(name) for name, column in dataset.features.items() if column.nunique() > 1]


def _candidates(names: list[str], seed: int) -> list[Candidate]:
    """All small, since this model runs at every event."""
    rising = tuple(int(name.rpartition(":")[2] in _RISING) for name in names)
    marked = SimpleImputer(strategy="constant", fill_value=_MISSING, keep_empty_features=True)
    forest = RandomForestClassifier(
        50, max_depth=8, min_samples_leaf=30, max_samples=0.5, random_state=seed
    )
    boosted = XGBClassifier(
        n_estimators=120,
        learning_rate=0.06,
        min_child_weight=10,
        reg_lambda=50,  # in place of subsampling, whose draws differ from platform to platform
        monotone_constraints=rising,
        max_bin=64,
        n_jobs=1,
    )
    linear = make_pipeline(
        SimpleImputer(strategy="median"), StandardScaler(), LogisticRegression(max_iter=500)
    )
    return [
        *grid("logistic regression", linear, C=[0.01, 0.3]),
        *grid("random forest", make_pipeline(marked, forest)),
        *grid("XGBoost", make_pipeline(marked, boosted), max_depth=[2, 4]),
    ]
