"""The evidence for one model, as a page. It names no participant."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from streams.events.profile import OWN
from streams.models.card import DROPOUT_MODELS, Card
from trainers.evaluation import Metrics
from trainers.reports import baseline
from trainers.reports.page import Image, Section, embed, figure, render
from trainers.reports.survival import draw_retention
from trainers.splits import lots
from trainers.training import Trained

_MEASURES = {
    "pr_auc": "PR-AUC",
    "brier": "Brier score (lower is better)",
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
}


def interval(metrics: Metrics) -> str:
    if "auc" not in metrics:
        return "too few to say"
    return f"{metrics['auc']:.3f} ({metrics['auc_low']:.3f} to {metrics['auc_high']:.3f})"


def saved_alone(metrics: Metrics) -> str:
    own = metrics["saved_model"]
    return (
        "These figures pool five models, each tested on another fifth of the people. The saved "
        f"one alone has an AUC of {interval(own)} on its {own['participants']:,}."
    )


def report(trained: Trained) -> str:
    card = trained.model.card
    lead = (
        f"{card.question} Method: {card.method}. Data: {card.data.participants:,} people; "
        f"{card.data.population}. Version {card.version}."
    )
    sections = [
        _results(trained),
        _groups(card),
        _retention(trained),
        _training(card),
        _people(trained),
    ]
    return render(f"The {card.name} model", lead, sections, simulated=card.starter)


def _image(card: Card, drawing: Figure, caption: str) -> Image:
    return embed(drawing, caption, simulated=card.starter)


def _verdict(card: Card) -> str:
    if card.name not in DROPOUT_MODELS:
        return "It never alerts. AUC, PR-AUC, precision, recall and F1 are means over the patterns."
    options, metrics = card.training["options"], card.metrics
    if not card.beats_chance:
        use = "It did not clearly beat chance, so it was not saved."
    elif card.starter:
        use = "As a starter, it alerts on real people only where it has passed its check."
    else:
        use = "It beat chance, so it may alert until a check says otherwise."
    ratio = options["min_odds_ratio"]
    floor = f" at {ratio:g} times the usual odds or more" * bool(ratio)
    return (
        f"{use} Its threshold, a risk of {card.threshold:.0%}, is set for "
        f"{options['contacts_per_week']} contacts a week among {options['caseload']} people{floor}"
        ", and "
        f"flagged {metrics['flagged']:.0%} of the held-out predictions. The mean predicted risk "
        f"was {metrics['mean_risk']:.1%} and the real rate {metrics['base_rate']:.1%}; the "
        f"calibration slope was {metrics['calibration_slope']:.2f}, where 1 is ideal."
    )


def _results(trained: Trained) -> Section:
    card = trained.model.card
    metrics, guess = card.metrics, card.metrics["majority_guess"]
    columns = {"This model": metrics}
    if even := metrics.get("at_even_odds"):
        columns = {"At its threshold": metrics, "At a threshold of 50%": metrics | even}
    measures = {"Measure": ["AUC (95% interval)", *_MEASURES.values()]}
    for title, each in columns.items():
        measures[title] = [interval(each), *(each[name] for name in _MEASURES)]
    measures["Majority guess"] = ["0.500", *(guess[name] for name in _MEASURES)]
    blocks: list[str | pd.DataFrame | Image] = [
        f"Measured by holding out {card.training['held_out']}: {metrics['rows']:,} predictions "
        f"for {metrics['participants']:,} people. {_verdict(card)}",
        *card.notes,
        pd.DataFrame(measures),
    ]
    if "saved_model" in metrics:
        blocks.insert(1, saved_alone(metrics))
    if metrics["rivals"]:
        among = {"Everyone held out": metrics}
        if early := metrics.get("active_that_week"):
            among["Active that week: the real early warning"] = early
        compared = [
            {"AUC among": who, "This model": interval(each)}
            | {rival.capitalize(): interval(result) for rival, result in each["rivals"].items()}
            for who, each in among.items()
        ]
        blocks.append(pd.DataFrame(compared))
    caption = "ROC curve and calibration. Each dot is an equal share of the held-out predictions."
    return Section("Held-out results", [*blocks, _image(card, _curves(trained), caption)])


def _curves(trained: Trained) -> Figure:
    card, label = trained.model.card, trained.held_out.label
    drawing, (roc, calibration) = figure(2, size=(8.4, 4))
    shown = [1] if card.name in DROPOUT_MODELS else range(len(card.classes))
    highest = 0.0
    for n in shown:
        happened, chance = label == n, trained.chances[:, n]
        name = "everyone" if card.name in DROPOUT_MODELS else card.classes[n]
        roc.plot(*roc_curve(happened, chance)[:2], label=name)
        bins = np.array_split(np.argsort(chance), int(np.clip(len(label) // 60, 2, 20)))
        said, seen = ([values[each].mean() for each in bins] for values in (chance, happened))
        calibration.plot(said, seen, "o-", markersize=4, linewidth=1)
        highest = max(highest, *said, *seen)
    if "auc" in card.metrics.get("active_that_week", {}):
        here = trained.held_out.active_that_week
        roc.plot(*roc_curve(label[here], trained.chances[here, 1])[:2], label="active that week")
    for panel, end in ((roc, 1), (calibration, min(1.1 * highest, 1))):
        panel.plot([0, end], [0, end], ":", color="grey")
    roc.set(xlabel="False positive rate", ylabel="True positive rate")
    roc.legend(frameon=False, fontsize=7 if len(shown) > 1 else 9, loc="lower right")
    calibration.set(xlabel="Predicted", ylabel="Observed")
    return drawing


def _groups(card: Card) -> Section:
    rates = {"Predicted rate": "mean_risk", "Real rate": "base_rate"}  # of dropout models alone
    rows = [
        {"Group": name.capitalize(), "People": each["participants"], "AUC": interval(each)}
        | {heading: each[key] for heading, key in rates.items() if key in each}
        for name, each in card.metrics["groups"].items()
    ]
    return Section("By sex and age", [pd.DataFrame(rows) if rows else "The data gives neither."])


def _retention(trained: Trained) -> Section:
    card, title = trained.model.card, "Retention by predicted class"
    about = trained.held_out.about.assign(predicted=trained.predicted)
    about = about.dropna(subset="days").drop_duplicates("person")
    if about.empty:
        return Section(title, ["This needs a days_followed column in the table."])
    # A dropout dates from the first missed contact. Flagging someone after it foretells nothing.
    gone = about["left"].astype(bool) & (about["days"] <= 0)
    about = about[~gone]
    names = ("lower risk", "over the threshold") if card.name in DROPOUT_MODELS else card.classes
    drawing, (panel,) = figure()
    groups = {
        name: (theirs["days"].to_numpy(), theirs["left"].to_numpy(bool))
        for n, name in enumerate(names)
        if len(theirs := about[about["predicted"] == n])
    }
    draw_retention(panel, groups)
    caption = "Kaplan-Meier retention from each held-out person's first prediction, with 95% bands."
    if gone.any():
        caption += f" It leaves out {gone.sum():,} who had stopped coming by then."
    return Section(title, [_image(card, drawing, caption)])


def _training(card: Card) -> Section:
    blocks: list[str | pd.DataFrame] = [
        f"Inputs: {', '.join(name.removeprefix(OWN) for name in card.features)}. The ONNX file "
        f"differs from the trained model by at most {card.training['onnx_error']:g} on held-out "
        "rows, with and without missing values."
    ]
    if candidates := card.training.get("candidates"):
        rows = [
            (
                each["method"],
                ", ".join(f"{k} {v}" for k, v in each["settings"].items()),
                each["auc"],
            )
            for each in sorted(candidates, key=lambda each: -each["auc"])
        ]
        blocks.append("The winner was chosen among the training people alone.")
        blocks.append(pd.DataFrame(rows, columns=["Candidate", "Settings", "Validation AUC"]))
    if counts := card.training.get("resampling"):
        steps = [(f"{n.capitalize()} {counts['method']}", *counts[n]) for n in ("before", "after")]
        blocks.append(pd.DataFrame(steps, columns=["Training rows", "Stayed", "Dropped out"]))
    else:
        blocks.append("The classes were not resampled.")
    return Section("Training", blocks)


def _people(trained: Trained) -> Section:
    card, dataset = trained.model.card, trained.dataset.where(trained.dataset.judged)
    # The tests assume independent rows, so each person gives one, drawn by lot.
    order = np.argsort(lots(np.arange(len(dataset))))
    one_each = np.zeros(len(dataset), bool)
    one_each[order[~pd.Series(dataset.person[order]).duplicated()]] = True
    people = dataset.where(one_each)
    known = people.features.reindex(columns=card.features)
    known = known.assign(age=people.about["age"].to_numpy(), sex=people.about["sex"].to_numpy())
    known = known.loc[:, known.nunique() > 1].rename(columns={"sex": "male"})
    known = known.rename(columns=lambda name: name.removeprefix(OWN))
    names = [name.capitalize() if "_" not in name else name for name in card.classes]
    each = "on one day drawn by lot" if card.name == "engagement" else "one row a person"
    blocks: list[str | pd.DataFrame | Image] = [
        f"Everyone in the data, {each}: mean ± standard deviation, or count and share.",
        baseline.characteristics(known, people.label, names),
    ]
    if not known.empty:
        violins = baseline.violins(known, people.label, names)
        blocks.append(_image(card, baseline.heatmap(known), "Correlation between the features."))
        blocks.append(_image(card, violins, "Each feature by outcome. The dot is the mean."))
    return Section("Baseline characteristics", blocks)
