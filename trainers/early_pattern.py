"""`early-pattern`: which pattern will they follow? Multinomial regression (Zhou et al. 2024).

The paper also adjusts for total duration, which nobody knows on day 14.
"""

from dataclasses import replace

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from streams.models.findings import MIN_EACH
from streams.monitor.baseline import EARLY
from streams.monitor.weight.patterns import PATTERNS, Pattern
from trainers.datasets import Dataset, Untrainable
from trainers.export import from_pipeline
from trainers.fitted import Fitted
from trainers.options import Options
from trainers.simulator.calibration import ZHOU_GROUPS

_RARE = 0.05
_OR = " or "


def prepare(dataset: Dataset, options: Options) -> Dataset:
    """A rare pattern joins the rest of its group, and a rare group the next one."""
    counts = dict(zip(PATTERNS, np.bincount(dataset.label, minlength=len(PATTERNS)), strict=True))

    def rare(patterns: list[Pattern]) -> bool:
        return bool(sum(counts[each] for each in patterns) < max(MIN_EACH, _RARE * len(dataset)))

    classes: list[list[Pattern]] = []
    for group in ZHOU_GROUPS.values():
        apart = [[each] for each in group if counts[each]]
        for patterns in [[each for (each,) in apart]] if any(map(rare, apart)) else apart:
            if classes and rare(classes[-1]):
                classes[-1] += patterns
            else:
                classes.append(patterns)
    if len(classes) > 1 and rare(classes[-1]):
        classes[-2:] = [classes[-2] + classes[-1]]
    if len(classes) < 2:
        found = ", ".join(f"{count} {name}" for name, count in counts.items() if count) or "none"
        raise Untrainable(
            f"It needs at least two patterns with {MIN_EACH} people each, who were weighed twice "
            f"in their first two weeks and until their pattern was settled. This data has {found}."
        )
    about = dataset.about.assign(pattern=np.array(PATTERNS)[dataset.label])
    return in_classes(replace(dataset, about=about), [_OR.join(each) for each in classes])


def in_classes(dataset: Dataset, classes: list[str]) -> Dataset:
    """Labelled by these classes. A pattern that none of them holds gets -1."""
    numbers = {pattern: n for n, name in enumerate(classes) for pattern in name.split(_OR)}
    label = [numbers.get(pattern, -1) for pattern in dataset.about["pattern"]]
    return replace(dataset, about=dataset.about.assign(label=label), classes=tuple(classes))


def fit(dataset: Dataset, options: Options) -> Fitted:
    pipeline = make_pipeline(
        SimpleImputer(strategy="median"), StandardScaler(), LogisticRegression(max_iter=500)
    ).fit(dataset.rows(EARLY), dataset.label)
    return Fitted(
        method="multinomial logistic regression",
        features=list(EARLY),
        predict=pipeline.predict_proba,
        export=lambda: from_pipeline(pipeline, len(EARLY)),
    )
