"""The steps that every model goes through: split, fit, evaluate, export, and publish."""

from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from streams.errors import WeighpointError
from streams.models.card import DROPOUT_MODELS, Card, Data, Distribution, Name
from streams.models.model import Model, load
from trainers import day14, early_pattern, engagement, intake
from trainers.datasets import Dataset, Untrainable
from trainers.evaluation import Metrics, auc, discrimination, evaluate
from trainers.export import verified
from trainers.fitted import Fitted
from trainers.options import Options
from trainers.splits import folds, lots

_TRAINERS = {
    "engagement": engagement,
    "intake": intake,
    "day14": day14,
    "early-pattern": early_pattern,
}
_FIFTHS = 5
# A fifth of fewer people than this says too little about the early warning.
_ROTATE_BELOW = 2500


@dataclass(frozen=True)
class Trained:
    model: Model
    dataset: Dataset
    held_out: Dataset
    chances: np.ndarray  # of each held-out row, a column a class
    predicted: np.ndarray  # its class


class Duel(NamedTuple):
    """Two models' AUC on people whom neither was trained on."""

    old: float
    new: float
    people: int

    @property
    def lost(self) -> bool:
        return self.new < self.old


def train(
    name: Name,
    dataset: Dataset,
    options: Options,
    on_progress: Callable[[float], None] = lambda _: None,
) -> Trained:
    trainer = _TRAINERS[name]
    dataset = trainer.prepare(dataset, options)
    fifths = folds(dataset, _FIFTHS)
    rotate = name == "engagement" and len(set(dataset.person)) < _ROTATE_BELOW
    # The first is the model that is saved. The others repeat the whole method, the contest too,
    # so that everyone is held out once.
    turns, held = [], fifths if rotate else fifths[:1]
    for done, fifth in enumerate(held):
        on_progress(done / len(held))
        turns.append((fifth, trainer.fit(dataset.where(~fifth), options)))

    chances = np.full((len(dataset), len(dataset.classes)), np.nan)
    predicted = np.zeros(len(dataset), int)
    for fifth, fitted in turns:
        chances[fifth] = fitted.predict(dataset.rows(fitted.features)[fifth]).round(4)
        if name in DROPOUT_MODELS:
            predicted[fifth] = chances[fifth, 1] > _threshold(fitted, options)
        else:
            predicted[fifth] = chances[fifth].argmax(1)
    tested = dataset.judged & ~np.isnan(chances[:, 0])
    held_out, chances, predicted = dataset.where(tested), chances[tested], predicted[tested]

    fitted, learned = turns[0][1], dataset.where(~fifths[0])
    onnx, error = verified(fitted, dataset.rows(fitted.features)[fifths[0]])
    majority = int(np.bincount(learned.label[learned.judged]).argmax())
    metrics = evaluate(held_out, chances, predicted, majority)
    metrics["rivals"] = {
        rival: discrimination(held_out, score(held_out)) for rival, score in fitted.rivals.items()
    }
    if name == "engagement":
        metrics |= _early_warning(held_out, chances[:, 1])
    if rotate:
        saved = fifths[0][tested]
        metrics["saved_model"] = discrimination(held_out.where(saved), chances[saved, 1])
    own = "simulated people" if dataset.simulated else "the program's own participants"
    card = Card(
        name=name,
        question=dataset.question,
        method=fitted.method,
        sha256=sha256(onnx).hexdigest(),
        features=fitted.features,
        typical=_typical(learned, fitted.features),
        classes=list(dataset.classes),
        data=Data(
            kind="simulated" if dataset.simulated else "real",
            participants=len(set(dataset.person)),
            rows=len(dataset),
            population=options.population or own,
            until=dataset.until,
        ),
        threshold=_threshold(fitted, options),
        metrics=metrics,
        distribution=_distribution(chances[:, 1] if name in DROPOUT_MODELS else chances.max(1)),
        unseen_below=float(lots(learned.person).min()),
        training=fitted.training
        | {
            "held_out": "each fifth of the people in turn" if rotate else "a fifth of the people",
            "onnx_error": float(f"{error:.2g}"),
            "options": options.model_dump(exclude={"population"}),
        },
        notes=[*dataset.notes, *fitted.notes],
    )
    return Trained(Model(onnx, card), dataset, held_out, chances, predicted)


def duel(trained: Trained, folder: Path) -> Duel | None:
    """Against the model in the folder, if it has a sound one."""
    new = trained.model
    try:
        old = load(folder, new.card.name)
    except WeighpointError:
        return None
    dataset = trained.dataset
    unseen = min(new.card.unseen_below, old.card.unseen_below or 1)
    people = dataset.where(dataset.judged & (lots(dataset.person) < unseen))

    def area(model: Model) -> float:
        chances = model.probabilities(people.rows_for(model.card.features))
        if model.card.name in DROPOUT_MODELS:
            return auc(people.label, chances[:, 1])
        return auc(early_pattern.in_classes(people, model.card.classes).label, chances)

    return Duel(area(old), area(new), len(set(people.person))) if len(people) else None


def require_better_than_chance(model: Model) -> None:
    if not model.card.beats_chance:
        raise Untrainable("It did not clearly beat chance on held-out people, so it is not saved.")


def save(model: Model, folder: Path) -> None:
    """A worker that looks between the two renames sees a mismatch, and looks again."""
    require_better_than_chance(model)
    folder.mkdir(parents=True, exist_ok=True)
    card = msgspec.json.format(msgspec.json.encode(model.card)) + b"\n"
    files = {folder / f"{model.card.name}.onnx": model.onnx}
    files[folder / f"{model.card.name}.json"] = card
    for path, content in files.items():
        Path(f"{path}.partial").write_bytes(content)
    for path in files:
        Path(f"{path}.partial").replace(path)


def _threshold(fitted: Fitted, options: Options) -> float:
    """The risk above which there are as many people as a coach can contact, or fewer."""
    if fitted.validated is None:
        return 1.0
    usual = fitted.validated.mean()
    odds = options.min_odds_ratio * usual / (1 - usual)
    capacity = np.quantile(fitted.validated, 1 - options.contact_share)
    return round(float(max(capacity, odds / (1 + odds))), 4)


def _early_warning(people: Dataset, risk: np.ndarray) -> Metrics:
    """Most of the overall AUC is spotting those who have already gone."""
    absent = people.features["days_absent"].to_numpy()
    here = people.active_that_week
    present, rival = people.where(here), "days since last activity"
    return {
        "rivals": {rival: discrimination(people, absent)},
        "active_that_week": discrimination(present, risk[here])
        | {"rivals": {rival: discrimination(present, absent[here])}},
    }


def _typical(people: Dataset, names: list[str]) -> dict[str, float]:
    known = people.features.reindex(columns=names)
    medians = known[people.label == 0].median().fillna(known.median()).dropna()
    return {str(name): round(float(value), 4) for name, value in medians.items()}


def _distribution(scores: np.ndarray) -> Distribution:
    edges = np.unique(np.quantile(scores, np.arange(1, 10) / 10).round(4)).tolist()
    return Distribution(edges, Distribution(edges).shares_of(scores).round(4).tolist())
