"""How each model stands in each program, by its last check."""

from typing import NamedTuple

from streams.database import jobs
from streams.database import models as stored
from streams.database.models import Checked, Role
from streams.models.card import DROPOUT_MODELS, Card
from streams.models.findings import Check
from streams.models.scorer import may_alert
from streams.models.wording import verdict_words
from streams.monitor.rules import Rules
from streams.state.people import People


class Standing(NamedTuple):
    card: Card
    role: Role  # whatever model is in use counts as adopted
    rules: Rules
    checked: Checked | None

    @property
    def program(self) -> str:
        return self.rules.name

    @property
    def found(self) -> Check:
        return self.checked.found if self.checked else Check(self.card.name, "too_few")

    @property
    def would_alert(self) -> bool:
        forced = self.rules.alert_on_starters or self.found.data == "simulated"
        return "dropout_risk" not in self.rules.off and may_alert(
            self.card, self.found.binding, forced
        )

    @property
    def alerts(self) -> bool:
        return self.role == "adopted" and self.would_alert

    @property
    def stopped(self) -> bool:
        """A check took away its right to alert."""
        in_use = self.role == "adopted" and "dropout_risk" not in self.rules.off
        return in_use and not self.alerts and bool(self.checked and self.checked.stopped_at)

    @property
    def alert_words(self) -> str:
        if "dropout_risk" in self.rules.off:
            return "Dropout risk alerts are turned off in this program."
        if self.role != "adopted":
            return f"If adopted, it would {'not ' * (not self.would_alert)}alert."
        if not self.alerts:
            return "It has stopped alerting." if self.stopped else "It does not alert."
        if self.found.binding == "passes":
            return "It alerts."
        if not self.card.starter:
            return "It alerts meanwhile, since it beat chance in training."
        if not self.rules.alert_on_starters:
            return "It alerts on simulated people, who prove nothing about real ones."
        return "It alerts all the same, since alert_on_starters is set."


def standings(people: People) -> list[Standing]:
    """Those in use come first."""
    db, config = people.db, people.config
    checks = {(each.version, each.program): each for each in stored.checks(db)}
    cards: list[tuple[Card, Role]] = [(config.models.cards[n], "adopted") for n in DROPOUT_MODELS]
    in_use = {card.version for card, _ in cards}
    cards += [(each.card, each.role) for each in stored.trained(db) if each.role in stored.WAITING]
    names = sorted({name for version, name in checks if version in in_use})
    programs = [config.programs.of(name) for name in names if config.programs.knows(name)]
    return [
        Standing(card, role, rules, checks.get((card.version, rules.name)))
        for card, role in cards
        for rules in programs or [config.programs.default]
    ]


def notices(people: People) -> list[str]:
    """What a manager has to be told."""
    job = jobs.read(people.db, "check")
    told = [
        f"The {each.card.name} model has stopped alerting in {each.program}. "
        f"{verdict_words(each.found)} The other alerts go on. A newly trained model may do better."
        for each in (standings(people) if stored.any_stopped(people.db) else ())
        if each.stopped
    ]
    return told + [f"The models could not be checked. {job.said}"] * job.failed
