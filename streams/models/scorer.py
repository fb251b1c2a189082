"""The models that a monitor runs, whom each is asked about, and when each may alert."""

from collections.abc import Mapping

import numpy as np

from streams.models.card import DROPOUT_MODELS, NAMES, Card, Name
from streams.models.findings import Verdict
from streams.models.folder import starter
from streams.models.model import Model, Rows, matrix
from streams.models.reasons import explain
from streams.monitor.alerts import Facts
from streams.monitor.baseline import EARLY_DAYS, baseline
from streams.monitor.day import Day
from streams.monitor.features import features
from streams.monitor.header import MODELS
from streams.monitor.ragged import Bools, Ints
from streams.monitor.rules.rule import Risk
from streams.monitor.settings import Settings
from streams.monitor.signals import signal_features

COUNTS_FOR_DAYS = 28  # after which behaviour says more than `intake` and `day14` do


def asked(name: Name, day: Day) -> Bools:
    """Whom a model scores today. Training takes its rows from the same people."""
    if name == "engagement":
        return day.followed
    age = day.known_day - day["start"]
    last = EARLY_DAYS + COUNTS_FOR_DAYS if name == "day14" else day.rules.provisional_days
    wanted: Bools = (
        age <= COUNTS_FOR_DAYS
        if name == "intake"
        else (age >= EARLY_DAYS) & (age <= max(last, EARLY_DAYS))
    )
    return day.followed & wanted


def inputs(model: Model, day: Day, among: Bools | bool = True) -> tuple[Ints, Rows]:
    """Those whom it can score, and their rows."""
    card = model.card
    who = np.flatnonzero(asked(card.name, day) & among)
    if not len(who):
        return who, np.zeros((0, len(card.features)), np.float32)
    if card.name == "engagement":
        known = features(day, who) | signal_features(day, who, model.signals)
        return who, matrix(known, card.features)
    rows = matrix(baseline(day, who, card.features), card.features)
    enough = model.can_score(rows)
    return who[enough], rows[enough]


def may_alert(card: Card, verdict: Verdict, starters_forced: bool) -> bool:
    """Until it can be judged, a model is trusted if it learned from real people."""
    if card.name not in DROPOUT_MODELS:
        return False
    if card.starter and starters_forced:
        return card.beats_chance or verdict == "passes"
    if verdict == "too_few":
        return card.beats_chance and not card.starter
    return verdict == "passes"


class Models:
    """A Scorer. Starters fill in for the models that it is not given."""

    def __init__(
        self,
        trained: Mapping[Name, Model] | None = None,
        verdicts: Mapping[tuple[str, str], Verdict] | None = None,
    ) -> None:
        """`verdicts` are by version and program."""
        self.running = {name: (trained or {}).get(name) or starter(name) for name in NAMES}
        self.cards: dict[Name, Card] = {name: each.card for name, each in self.running.items()}
        self.verdicts = verdicts or {}

    def __call__(self, day: Day) -> list[Risk]:
        risks = []
        for name, model in self.running.items():
            real, simulated = (self.may_alert(name, day.rules, simulated=s) for s in (False, True))
            risks.append(_score(model, day, np.where(day["simulated"], simulated, real)))
        return risks

    def may_alert(self, name: Name, rules: Settings, *, simulated: bool = False) -> bool:
        card = self.cards[name]
        verdict = self.verdicts.get((card.version, rules.name), "too_few")
        return may_alert(card, verdict, rules.alert_on_starters or simulated)

    def early_patterns(self, day: Day, among: Bools | bool = True) -> list[dict[str, float] | None]:
        """For each person who is asked about, the chance of each pattern, likeliest first."""
        found: list[dict[str, float] | None] = [None] * day.size
        model = self.running["early-pattern"]
        who, rows = inputs(model, day, among)
        for i, chances in zip(who, model.probabilities(rows) if len(who) else [], strict=True):
            pairs = zip(model.card.classes, chances.tolist(), strict=True)
            found[i] = dict(sorted(pairs, key=lambda pair: -pair[1]))
        return found

    def notice(self, rules: Settings) -> str | None:
        """What a reader of these scores must know."""
        cards, lines, alert_on_starters = self.cards, [], rules.alert_on_starters
        version = cards["engagement"].version
        passed = [at for (v, at), has in self.verdicts.items() if (v, has) == (version, "passes")]
        alerts = "alerts on everyone" if alert_on_starters else "alerts only on simulated people"
        starters = [name for name, card in cards.items() if card.starter]
        if "dropout_risk" in rules.off:
            alerts = f"does not alert in {rules.name}, where dropout_risk is switched off"
        elif passed and "engagement" in starters and not alert_on_starters:
            alerts = f"alerts in {', '.join(sorted(passed))}, where it has passed its check"
        if "engagement" in starters:
            lines.append(
                "Dropout risk comes from a starter model, trained on simulated people. It ranks "
                f"the worklist and {alerts}. `weighpoint train` fits one to your own history."
            )
        elif starters:
            lines.append(
                f"A starter model, trained on simulated people, stands in for "
                f"{', '.join(starters)}. Until it has passed its check, a starter {alerts}."
            )
        lines += [
            f"The {name} model did not beat chance on held-out people, so it does not alert "
            "unless it passes its check."
            for name, card in cards.items()
            if name in DROPOUT_MODELS and not (card.starter or card.beats_chance)
        ]
        return " ".join(lines) or None


def _score(model: Model, day: Day, alerts: Bools) -> Risk:
    card = model.card
    who, rows = inputs(model, day)
    probability, scored_on = np.full(day.size, np.nan), np.zeros(day.size, np.uint64)
    todo, new_rows = who, rows
    if card.name == "intake" and len(who):  # the slowest by far, and a profile seldom changes
        headers, scored_on[who] = day.states.headers, model.fingerprints(rows)
        same = scored_on[who] == headers["intake_scored_on"][who]
        kept = headers["scores"][who[same], MODELS.index("intake")]
        probability[who[same]] = kept.astype(float).round(4)
        todo, new_rows = who[~same], rows[~same]
    if len(todo):
        chances = model.probabilities(new_rows)
        probability[todo] = chances[:, 1] if card.name in DROPOUT_MODELS else chances.max(1)

    def facts(people: Ints) -> list[Facts]:
        causes = explain(model, rows[np.searchsorted(who, people)], day.rules.entry_lag_days)
        return [
            ({"horizon_days": day["horizon"][i].item()} if card.name == "engagement" else {})
            | {"model": card.name, "version": card.version, "starter": card.starter}
            | {"probability": probability[i].item(), "threshold": card.threshold, "causes": theirs}
            for i, theirs in zip(people.tolist(), causes, strict=True)
        ]

    return Risk(
        card.name, probability, card.threshold, alerts, facts, scored_on, bool(model.signals)
    )
