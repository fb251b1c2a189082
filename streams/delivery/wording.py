"""Alerts in words. Mail and chat pass through others' servers, so by default they say little."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import quote

from streams.database.lists import Filter
from streams.events.schema import Unit
from streams.monitor.alerts import SAFETY_KINDS, Alert, by_concern
from streams.monitor.participant import Participant
from streams.monitor.rules import RULES, Rules, reason

KINDS: dict[Filter, str] = {
    **{kind: rule.label for kind, rule in RULES.items()},
    "to_confirm": "Reading to confirm",
    "snoozed": "Snoozed",
    "unanswered": "Unanswered",
    "unacknowledged": "Unacknowledged safety",
}
DIGEST_LINES = 20


class Text(NamedTuple):
    title: str
    body: str


@dataclass(frozen=True)
class Wording:
    url: str
    unit: Unit
    details: bool

    def alerts(
        self, participant: Participant, alerts: Sequence[Alert], rules: Rules, *, escalated: bool
    ) -> Text:
        who = self._who(participant) if self.details else "A participant"
        if escalated:
            headline = f"{who} has an urgent alert that nobody has acknowledged"
        elif any(alert.kind in SAFETY_KINDS for alert in alerts):
            headline = f"{who} needs your attention today"
        else:
            headline = f"{who} needs your attention"

        def why(alert: Alert) -> str:
            facts = participant.facts_today(alert, rules)
            if facts.get("drug"):
                facts = facts | {"drug": _plain(facts["drug"])}
            return reason(alert.kind, facts, rules.unit or self.unit)

        concerns = by_concern(alerts).values() if self.details else []
        reasons = [f"{KINDS[each[0].kind]}: {' '.join(map(why, each))}" for each in concerns]
        link = f"{self.url}/participant?id={quote(participant.id, safe='')}"
        lines = [f"{headline}.", *reasons, link, f"Reference {alerts[0].id}"]
        return Text(f"Weighpoint: {headline}", "\n".join(lines))

    def digest(
        self,
        first: Sequence[tuple[Participant, list[Alert]]],
        count: int,
        stopped_models: Sequence[tuple[str, str]],
    ) -> Text:
        headline = f"{count:,} {'person' if count == 1 else 'people'} to contact today"
        people = [
            f"{self._who(participant)}: "
            + ", ".join(KINDS[each[0].kind] for each in by_concern(alerts).values())
            for participant, alerts in first
        ]
        lines = [f"{headline}.", *people * self.details, f"{self.url}/"]
        lines += [
            f"The {model} model has stopped alerting in {_plain(program)}: {self.url}/models"
            for model, program in stopped_models
        ]
        return Text(f"Weighpoint: {headline}", "\n".join(lines))

    def _who(self, participant: Participant) -> str:
        return _plain(participant.details.name or participant.id)


def _plain(typed: str) -> str:
    """Chat services read <!channel>, @everyone and [links](...) out of plain text."""
    return re.sub(r"[^\w .,'-]", " ", typed)[:80]
