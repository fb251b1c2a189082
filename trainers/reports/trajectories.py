"""The analysis of Zhou et al. 2024, on a program's own cohort."""

import numpy as np
import pandas as pd
from matplotlib.ticker import LogLocator, NullFormatter
from statsmodels.nonparametric.smoothers_lowess import lowess
from statsmodels.stats.proportion import proportion_confint

from streams.monitor.ragged import Floats
from trainers.reports import growth, inference
from trainers.reports.document import FEWEST, Document, TooFew, panels, words
from trainers.reports.page import COLOURS, figure
from trainers.reports.sample import GROUP_OF, Sample, describe, readings_in, select
from trainers.reports.source import Source

PUBLISHED = {
    "steady_decrease": 30.6,
    "plateau_then_decline": 15.8,
    "plateau_then_increase": 46.9,
    "no_substantial_decrease": 6.7,
}
REFERENCE = "steady_decrease"
PERCENTILES = (1, 5, 10, 25, 50, 75, 90, 95, 99)
_ORDER = list(GROUP_OF)
_COLOUR = dict(zip(PUBLISHED, COLOURS, strict=False))
TABLES = (
    *("selection", "summary", "people", "groups", "patterns", "loess", "growth-chart"),
    *("odds-ratios", "cross-validation", "sensitivity", "anova", "tukey"),
)
_MEASURES = {
    "records": "Records",
    "duration_days": "Duration, days",
    "first_kg": "First weight, kg",
    "last_kg": "Last weight, kg",
    "loss_percent": "Loss, %",
    "early_kg_a_day": "Early rate, kg a day",
    "early_records": "Early records",
}
_RATE, _COUNT, _DURATION = "Early rate, +0.1 kg a day", "Early records, +1", "Duration, +30 days"
_MODELS = {
    "As published": [_RATE, _COUNT, _DURATION],
    "Without duration": [_RATE, _COUNT],
    "With age and sex": [_RATE, _COUNT, _DURATION, "Age, +10 years", "Male"],
}
_FEWEST_FOR_ODDS = 10
_MOST_DOTS = 6000


def trajectory_report(source: Source) -> Document:
    doc = Document("trajectories", "Weight trajectories", source, TABLES)
    doc.lead += " The analysis follows Zhou et al. 2024, on each person's latest episode."
    sample, flow = select(source)
    with doc.section("Selection"):
        _selection(doc, sample, flow)
    for title, write in {
        "Patterns": _shares,
        "The readings in each pattern": _readings,
        "Growth charts": _growth,
        "Do the first 14 days foretell the pattern?": _odds,
        "Cross-validation": _validation,
        "Sensitivity to the thresholds": _sensitivity,
        "Differences between the groups": _differences,
    }.items():
        with doc.section(title):
            if not len(source.cohort.weights.kg):
                raise TooFew("The data has no weights.")
            if not len(sample):
                raise TooFew("Nobody passed the selection, so there is too little to analyse.")
            write(doc, sample)
    return doc


def _selection(doc: Document, sample: Sample, flow: pd.DataFrame) -> None:
    doc.say(
        "What is left after each step. Holding implausible readings and keeping one a day are the "
        "monitor's steps; the others are the paper's. Rows that were refused on reading count as "
        "records only, and only when this report reads the files itself."
    )
    doc.table("selection", flow)
    days, kg, _ = readings_in(sample.source)
    if not len(kg):
        raise TooFew("The data has no weights.")
    before, after = describe(days, kg), sample.people
    doc.say(f"{len(after):,} of {len(before):,} people with weights were selected.", finding=True)
    summary = {
        f"{when}_{statistic}": people[before.columns].agg(how).to_numpy(float)
        for when, people in (("before", before), ("after", after))
        for statistic, how in (("mean", "mean"), ("sd", "std"), ("median", "median"))
    }
    names = {"for_each_person": [_MEASURES[each] for each in before.columns]}
    doc.table("summary", pd.DataFrame({**names, **summary}))
    doc.keep("people", after.set_index("participant_id").reset_index())


def _shares(doc: Document, sample: Sample) -> None:
    def shares(column: str, order: list[str]) -> pd.DataFrame:
        count = sample.people[column].value_counts().reindex(order, fill_value=0).to_numpy()
        low, high = proportion_confint(count, len(sample), method="wilson")
        parts = {"percent": count / len(sample), "low_percent": low, "high_percent": high}
        return pd.DataFrame(
            {column: order, "people": count} | {k: 100 * v for k, v in parts.items()}
        )

    doc.say(
        "The paper reports four groups, among 667 people in a commercial program. Its table of "
        "criteria was not available, so the seven patterns are named by Weighpoint's own, and the "
        "shares are only roughly comparable. Intervals are Wilson's, at 95%."
    )
    groups = shares("group", list(PUBLISHED)).assign(paper_percent=list(PUBLISHED.values()))
    patterns = shares("pattern", list(_ORDER)).assign(group=[GROUP_OF[each] for each in _ORDER])
    doc.table("groups", groups)
    drawing, (panel,) = figure(size=(7, 3))
    y, share = np.arange(len(groups)), groups["percent"]
    error = np.abs([share - groups["low_percent"], groups["high_percent"] - share])
    panel.barh(y - 0.2, share, 0.38, xerr=error, label=f"This cohort ({len(sample):,})")
    panel.barh(y + 0.2, groups["paper_percent"], 0.38, color="#aaaaaa", label="Zhou et al. (667)")
    panel.set_yticks(y, list(map(words, PUBLISHED)))
    panel.invert_yaxis()
    panel.set_xlabel("Percent of people")
    drawing.legend(frameon=False, loc="outside upper center", ncols=2)
    doc.figure(drawing, "The share in each group, beside the paper's.")
    doc.table("patterns", patterns)


def _readings(doc: Document, sample: Sample) -> None:
    weights, pattern = sample.weights, sample.people["pattern"].to_numpy()
    change = 100 * (weights.kg / weights.first(weights.kg)[weights.days.owner] - 1)
    found, curves = [each for each in _ORDER if each in pattern], []
    drawing, grid = panels(len(found), 4, "Days since the first weight", "Change, %")
    for panel, name in zip(grid, found, strict=True):
        own = (pattern == name)[weights.days.owner]
        day, y = sample.day[own], change[own]
        dots = np.random.default_rng(0).permutation(len(day))[:_MOST_DOTS]
        alpha = float(np.clip(12 / np.sqrt(len(dots)), 0.1, 0.7))
        panel.scatter(day[dots], y[dots], 4, _COLOUR[GROUP_OF[name]], alpha=alpha, linewidths=0)
        smooth = lowess(y, day, frac=0.75, it=0, xvals=(at := np.unique(day).astype(float)))
        panel.plot(at, smooth, color="black")
        panel.set_title(f"{words(name)} ({(pattern == name).sum():,})", size=9)
        curves.append(pd.DataFrame({"pattern": name, "day": at, "change_percent": smooth}))
    doc.keep("loess", pd.concat(curves))
    doc.figure(
        drawing,
        "Change from the first weight, with a LOESS curve (local lines, span 0.75) through all of "
        f"a pattern's readings. At most {_MOST_DOTS:,} are drawn in a panel. Later days hold "
        "only those who stayed longer, so the curve is not any one person's.",
    )


def percentiles(change: Floats) -> pd.DataFrame:
    lines = {f"p{each}": np.percentile(change, each, axis=0) for each in PERCENTILES}
    return pd.DataFrame({"week": range(change.shape[1]), "people": len(change), **lines})


def _growth(doc: Document, sample: Sample) -> None:
    change, pattern = growth.fitted_change(sample.fits), sample.people["pattern"].to_numpy()
    members = {"everyone": change} | {name: change[pattern == name] for name in _ORDER}
    charts = {
        name: percentiles(theirs) for name, theirs in members.items() if len(theirs) >= FEWEST
    }
    if not charts:
        raise TooFew(f"The sample is too small: percentiles need at least {FEWEST} people.")
    drawing, grid = panels(len(charts), 4, "Week", "Fitted change, %")
    for panel, (name, chart) in zip(grid, charts.items(), strict=True):
        for place, each in enumerate(PERCENTILES):
            out = abs(place - 4)
            width, colour = (2, 1.2, 1, 0.9, 0.9)[out], COLOURS[(6, 0, 2, 4, 1)[out]]
            text = f"{each} and {100 - each}" if out else "Median"
            named = text if panel is grid[0] and each <= 50 else None
            panel.plot(chart["week"], chart[f"p{each}"], label=named, lw=width, color=colour)
        panel.set_title(f"{words(name)} ({len(members[name]):,})", size=9)
        panel.set_xticks(range(0, growth.WEEKS + 1, 2))
    drawing.legend(frameon=False, loc="outside upper center", ncols=5, fontsize=9)
    doc.figure(
        drawing,
        "Percentiles 1, 5, 10, 25, 50, 75, 90, 95 and 99 of each person's fitted curve. A curve "
        "whose readings end after week 11 is carried on to week 14. With under 100 people, the "
        "outer lines are little more than the extremes.",
    )
    if few := [words(n).lower() for n, theirs in members.items() if 0 < len(theirs) < FEWEST]:
        doc.say(f"Too few people for a chart: {', '.join(few)}.")
    doc.keep("growth-chart", pd.concat(charts, names=["pattern"]).reset_index("pattern"))


def _odds(doc: Document, sample: Sample) -> None:
    people = sample.people
    scaled = [10 * people["early_kg_a_day"], people["early_records"], people["duration_days"] / 30]
    scaled += [people["age"] / 10, people["male"]]
    terms = pd.concat(scaled, axis=1, keys=_MODELS["With age and sex"])
    doc.say(
        "Multinomial odds ratios of being in each of the paper's groups against steady loss (its "
        "steady decrease), with 95% intervals. The early rate is the change over the first 14 "
        "days, divided by 14, so a higher rate is a slower loss. Duration is not known on day 14: "
        "only the model without it could serve as a forecast. The early weights are also part of "
        "the curve that names the pattern, which accounts for some of the association."
    )
    results = {}
    for model, names in _MODELS.items():
        try:
            results[model] = _odds_of(doc, model, terms[names].dropna(), people["group"])
        except TooFew as reason:
            doc.say(f"{model}: not estimated. {reason}")
    if not results:
        return
    table = pd.concat(results, names=["model"]).reset_index("model")
    drawing, (panel,) = figure(size=(7, 3.4))
    rate = table[table["term"] == _RATE]
    groups = [each for each in PUBLISHED if each in set(rate["group"])]
    for place, model in enumerate(results):
        rows = rate[rate["model"] == model]
        y = np.array([groups.index(each) for each in rows["group"]]) + 0.2 * (place - 1)
        error = np.abs(rows[["low", "high"]].to_numpy().T - rows["odds_ratio"].to_numpy())
        panel.errorbar(rows["odds_ratio"], y, xerr=error, fmt="o", label=model)
    panel.axvline(1, color="#aaaaaa", zorder=0)
    panel.set(xscale="log", xlabel="Odds ratio for losing 0.1 kg a day less in the first 14 days")
    if rate["high"].max() / rate["low"].min() < 1000:
        panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    panel.xaxis.set_major_formatter("{x:g}")
    panel.xaxis.set_minor_formatter(NullFormatter())
    panel.set_yticks(range(len(groups)), list(map(words, groups)))
    panel.invert_yaxis()
    drawing.legend(frameon=False, loc="outside upper center", ncols=3)
    doc.figure(drawing, "The early rate's odds ratios against steady loss, with 95% intervals.")
    doc.table("odds-ratios", table)


def _odds_of(
    doc: Document, model: str, terms: pd.DataFrame, groups: "pd.Series[str]"
) -> pd.DataFrame:
    sizes = groups[terms.index].value_counts()
    enough = sizes.index[sizes >= _FEWEST_FOR_ODDS]
    if REFERENCE not in enough or len(enough) < 2:
        known = " and a known age and sex" * ("Male" in terms)
        raise TooFew(
            f"It needs {_FEWEST_FOR_ODDS} people in steady loss and as many in another group, "
            f"each with two weights in the first 14 days{known}. The sample is too small."
        )
    terms = terms[groups[terms.index].isin(enough)]
    constant = [name for name in terms.columns if np.ptp(terms[name].to_numpy()) < 1e-9]
    if _RATE in constant:
        raise TooFew("The early rate is the same for everyone.")
    table = inference.odds_ratios(terms.drop(columns=constant), groups[terms.index], REFERENCE)
    left_out = [f"{words(n).lower()} (too few people)" for n in sizes.index.difference(enough)]
    left_out += [f"{name.split(',')[0].lower()} (the same for everyone)" for name in constant]
    doc.say(
        f"{model}: {len(terms):,} people{'. Left out: ' * bool(left_out)}{', '.join(left_out)}."
    )
    return table


def _validation(doc: Document, sample: Sample) -> None:
    doc.say(
        f"Each person's weights are dealt at random into {inference.FOLDS} folds, and each fold is "
        "predicted from the others. The table sums up people's own RMSE and R². Medians say more "
        "than means here: a cubic through a handful of weights can miss by a long way, and R² is "
        "below zero where a curve predicts worse than the person's mean."
    )
    scores = inference.cross_validate(sample, inference.draw_folds(sample))
    table = scores.groupby("degree", sort=False).agg(
        median_rmse_kg=("rmse", "median"),
        mean_rmse_kg=("rmse", "mean"),
        median_r2=("r2", "median"),
        mean_r2=("r2", "mean"),
    )
    table["chosen_for_people"] = np.bincount(sample.people["degree"], minlength=4)[1:]
    doc.table("cross-validation", table.reset_index())


def _sensitivity(doc: Document, sample: Sample) -> None:
    table = inference.sensitivity(sample)
    doc.keep("sensitivity", table)
    doc.say("The percent of people whose pattern changes when one threshold alone is scaled.")
    wide = table.drop_duplicates("threshold")[["threshold", "setting"]]
    moved = table["change_pattern_percent"].to_numpy().reshape(len(wide), -1)
    for factor, column in zip(inference.FACTORS, moved.T, strict=True):
        wide[f"at_{factor}_times,_percent"] = column
    doc.show(wide)


def _differences(doc: Document, sample: Sample) -> None:
    measures = [each for each in _MEASURES if each != "last_kg"]
    tests, pairs = inference.anova(sample.people, measures, FEWEST)
    if tests.empty:
        raise TooFew(f"The sample is too small: it needs two groups of at least {FEWEST} people.")
    doc.say(
        f"One-way ANOVA across the groups of at least {FEWEST} people. Loss differs by "
        "construction, since the patterns are named from it."
    )
    doc.table("anova", tests.replace({"measure": _MEASURES}))
    doc.say("Tukey's test of each pair: the difference in means, with its 95% interval.")
    doc.table("tukey", pairs.replace({"measure": _MEASURES}))
