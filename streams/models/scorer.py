"""The models that a monitor runs, whom each is asked about, and when each may alert."""

from pathlib import Path

import numpy as np

from streams.models.card import DROPOUT_MODELS, Card, Name
from streams.models.folder import Folder
from streams.models.model import Model, Rows, matrix
from streams.models.reasons import explain
from streams.monitor.alerts.risk import Risk
from streams.monitor.baseline import EARLY_DAYS, baseline
from streams.monitor.cohort import Cohort
from streams.monitor.features import features
from streams.monitor.ragged import Bools, Ints

COUNTS_FOR_DAYS = 28  # after which behaviour says more than `intake` and `day14` do


def asked(name: Name, cohort: Cohort) -> Bools:
    """Whom a model scores today. Training takes its rows from the same people."""
    if name == "engagement":
        return cohort.followed
    day = cohort.known_day - cohort.activity.start
    if name == "intake":
        return cohort.followed & (day <= COUNTS_FOR_DAYS)
    last = EARLY_DAYS + COUNTS_FOR_DAYS if name == "day14" else cohort.rules.provisional_days
    return cohort.followed & (day >= EARLY_DAYS) & (day <= max(last, EARLY_DAYS))


def inputs(model: Model, cohort: Cohort) -> tuple[Ints, Rows]:
    """Those whom it can score, and their rows."""
    card = model.card
    who = np.flatnonzero(asked(card.name, cohort))
    if not len(who):
        return who, np.zeros((0, len(card.features)), np.float32)
    if card.name == "engagement":
        return who, matrix(features(cohort), card.features)[who]
    rows = matrix(baseline(cohort, who, card.features), card.features)
    enough = model.can_score(rows)
    return who[enough], rows[enough]


class Models:
    """A Scorer. It picks up changes to its folder, and starters fill in for what that lacks."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = Folder(folder)

    @property
    def cards(self) -> dict[Name, Card]:
        return {name: model.card for name, model in self._folder.current().items()}

    @property
    def problems(self) -> dict[Name, str]:
        """Why a model in the folder is not the one that is running."""
        self._folder.current()
        return self._folder.problems

    def __call__(self, cohort: Cohort) -> list[Risk]:
        return [_score(model, cohort) for model in self._folder.current().values()]

    def early_patterns(self, cohort: Cohort) -> list[dict[str, float] | None]:
        """For each person who is asked about, the chance of each pattern, likeliest first."""
        found: list[dict[str, float] | None] = [None] * cohort.size
        model = self._folder.current()["early-pattern"]
        who, rows = inputs(model, cohort)
        for i, chances in zip(who, model.probabilities(rows) if len(who) else [], strict=True):
            pairs = zip(model.card.classes, chances.tolist(), strict=True)
            found[i] = dict(sorted(pairs, key=lambda pair: -pair[1]))
        return found

    def notice(self, alert_on_starters: bool) -> str | None:
        """What a reader of these scores must know."""
        cards, lines = self.cards, []
        alerts = "alerts on everyone" if alert_on_starters else "alerts only on simulated people"
        starters = [name for name, card in cards.items() if card.starter]
        if "engagement" in starters:
            lines.append(
                "Dropout risk comes from a starter model, trained on simulated people. It ranks "
                f"the worklist and {alerts}. `weighpoint train` fits one to your own history."
            )
        elif starters:
            lines.append(
                f"A starter model, trained on simulated people, stands in for "
                f"{', '.join(starters)}. A starter {alerts}."
            )
        lines += [
            f"The {name} model did not beat chance on held-out people, so it never alerts."
            for name, card in cards.items()
            if name in DROPOUT_MODELS and not (card.starter or card.beats_chance)
        ]
        return " ".join(lines) or None


def _score(model: Model, cohort: Cohort) -> Risk:
    card = model.card
    who, rows = inputs(model, cohort)
    probability, may_alert = np.full(cohort.size, np.nan), np.zeros(cohort.size, bool)
    if len(who):
        chances = model.probabilities(rows)
        probability[who] = chances[:, 1] if card.name in DROPOUT_MODELS else chances.max(1)
    if card.name in DROPOUT_MODELS and card.beats_chance:
        # Lower scores neither open an alert nor keep one open.
        high = np.flatnonzero(probability >= card.threshold * cohort.rules.risk_clear_share)
        trusted = not card.starter or cohort.rules.alert_on_starters
        may_alert[high] = [trusted or cohort.histories[i].simulated for i in high.tolist()]

    def reason(i: int) -> str:
        outcome = "dropping out"
        if card.name == "engagement":
            outcome = f"no weigh-in or visit in the next {cohort.activity.horizon[i]:.0f} days"
        why = explain(model, rows[np.searchsorted(who, i)], cohort.rules.entry_lag_days)
        risk = min(probability[i], 0.99)  # nobody is certain to go
        return f"{risk:.0%} risk of {outcome}{' (starter model)' * card.starter}: {why}."

    return Risk(card.name, probability, card.threshold, may_alert, reason)


def no_models(cohort: Cohort) -> list[Risk]:
    """The Scorer for making training data."""
    return []
