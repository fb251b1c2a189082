"""The statistics of Zhou et al. 2024: odds ratios, cross-validation, sensitivity and ANOVA."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import f_oneway, tukey_hsd
from statsmodels.discrete.discrete_model import MNLogit

from streams.monitor.ragged import Ints, ratio
from streams.monitor.weight.patterns import PATTERNS
from streams.monitor.weight.trajectory import fit
from streams.monitor.weight.trend import Weights
from trainers.reports.document import TooFew, percent
from trainers.reports.sample import GROUP_OF, Sample

FOLDS = 10
DEGREES = ("linear", "quadratic", "cubic")
THRESHOLDS = (
    *("degree_gain_percent", "leg_percent", "first_leg_percent"),
    *("pattern_regain_kg", "plateau_rate_share", "stall_rate_share"),
)
FACTORS = (0.5, 0.75, 1.25, 1.5)
_Z = 1.959964
# A standard error this large, for one standard deviation of a term, is an estimate running away.
_RUNAWAY = 20


def odds_ratios(terms: pd.DataFrame, outcome: "pd.Series[str]", reference: str) -> pd.DataFrame:
    """Multinomial logistic regression, with Wald's 95% intervals, for one unit of each term."""
    others = sorted(set(outcome) - {reference})
    code = outcome.map({name: n for n, name in enumerate([reference, *others])}).to_numpy()
    scale = terms.std().to_numpy()
    design = np.column_stack([np.ones(len(terms)), (terms - terms.mean()) / scale])
    if np.linalg.matrix_rank(design) < design.shape[1]:
        raise TooFew("Its terms repeat one another, so their effects cannot be told apart.")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # whether it converged is checked below
        try:
            fitted = MNLogit(code, design).fit(disp=False, maxiter=100)
            sound = fitted.mle_retvals["converged"] and (fitted.bse[1:] < _RUNAWAY).all()
        except (np.linalg.LinAlgError, ValueError):
            sound = False
    if not sound:
        raise TooFew("A term separates the groups completely, so the odds have no finite estimate.")
    rows = [
        (group, term, *np.exp((b + np.array([0, -_Z, _Z]) * error) / unit), p)
        for g, group in enumerate(others)
        for term, unit, b, error, p in zip(
            terms,
            scale,
            fitted.params[1:, g],
            fitted.bse[1:, g],
            fitted.pvalues[1:, g],
            strict=True,
        )
    ]
    return pd.DataFrame(rows, columns=["group", "term", "odds_ratio", "low", "high", "p"])


def draw_folds(sample: Sample) -> Ints:
    """Deals each person's weights, shuffled, round the folds."""
    owner = sample.weights.days.owner
    shuffled = np.lexsort((np.random.default_rng(0).random(len(owner)), owner))
    return np.argsort(shuffled) % FOLDS


def cross_validate(sample: Sample, fold: Ints) -> pd.DataFrame:
    """A row for each person and degree: every weight is predicted from their other folds."""
    days, kg = sample.weights.days, sample.weights.kg
    predicted = np.empty((len(kg), len(DEGREES)))
    for weights, own in zip(sample.weights.each, days.slices, strict=True):
        for number in range(FOLDS):
            out = fold[own] == number
            rest = Weights(*(each[~out] for each in weights))
            fitted = fit(rest, len(rest.day) - 1, sample.rules.numbers)
            x = 2 * (weights.day[out] - fitted.first_day) / fitted.span - 1
            predicted[own][out] = x[:, None] ** np.arange(4) @ np.transpose(fitted.curves)
    mean = np.bincount(days.owner, kg) / days.count
    spread = np.bincount(days.owner, (kg - mean[days.owner]) ** 2).round(12)
    parts = []
    for degree, column in zip(DEGREES, predicted.T, strict=True):
        error = np.bincount(days.owner, (kg - column) ** 2)
        scores = {"rmse": np.sqrt(error / days.count), "r2": 1 - ratio(error, spread)}
        parts.append(pd.DataFrame(scores).assign(degree=degree))
    return pd.concat(parts)


def sensitivity(sample: Sample) -> pd.DataFrame:
    """Who gets another pattern when one threshold moves and the others stay."""
    rules, group = sample.rules, np.array([GROUP_OF[each] for each in PATTERNS])
    before, rows = sample.patterns(rules), []
    for name in THRESHOLDS:
        for factor in FACTORS:
            usual = getattr(rules, name)
            after = sample.patterns(replace(rules, **{name: usual * factor}))
            moved = percent(after != before), percent(group[after] != group[before])
            rows.append((name, usual, usual * factor, *moved))
    columns = ["threshold", "setting", "tried", "change_pattern_percent", "change_group_percent"]
    return pd.DataFrame(rows, columns=columns)


def anova(
    people: pd.DataFrame, measures: Sequence[str], fewest: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One-way across the groups that have `fewest` values, and Tukey's test of each pair."""
    tests, pairs = [], []
    for measure in measures:
        known = people[measure].dropna().groupby(people["group"])
        groups = {name: v.to_numpy(float) for name, v in known if len(v) >= fewest}
        names, values = list(groups), list(groups.values())
        if len(groups) < 2 or all(np.ptp(each) < 1e-9 for each in values):
            continue
        freedom = len(groups) - 1, sum(map(len, values)) - len(groups)
        tests.append((measure, *freedom, *f_oneway(*values)))
        tukey = tukey_hsd(*values)
        found = (tukey.statistic, *tukey.confidence_interval(0.95), tukey.pvalue)
        for a, b in combinations(range(len(groups)), 2):
            pairs.append((measure, names[a], names[b], *(each[a, b] for each in found)))
    return (
        pd.DataFrame(tests, columns=["measure", "df_between", "df_within", "F", "p"]),
        pd.DataFrame(pairs, columns=["measure", "group", "less", "difference", "low", "high", "p"]),
    )
