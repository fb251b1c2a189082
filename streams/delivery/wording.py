"""Alerts in words. Mail and chat pass through others' servers, so by default they say little."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import quote

from streams.events.schema import KG_PER, Unit
from streams.monitor.participant import SAFETY, Alert, Participant
from streams.store.lists import Filter

KINDS: dict[Filter, str] = {
    "rapid_loss": "Rapid loss",
    "missed_appointments": "Missed visits",
    "silent": "Gone quiet",
    "dropout_risk": "Dropout risk",
    "regain": "Regain",
    "pattern_change": "Pattern change",
    "slow_start": "Slow start",
    "to_confirm": "Reading to confirm",
    "snoozed": "Snoozed",
    "unacknowledged": "Unacknowledged safety",
}
DIGEST_LINES = 20


class Text(NamedTuple):
    title: str
    body: str


def in_unit(sentence: str, unit: Unit) -> str:
    """Rules give their reasons in kilograms."""
    if unit == "kg":
        return sentence
    return re.sub(
        r"(\d+\.?\d*) kg\b", lambda m: f"{float(m[1]) / KG_PER[unit]:.1f} {unit}", sentence
    )


@dataclass(frozen=True)
class Wording:
    url: str
    unit: Unit
    details: bool

    def alerts(self, participant: Participant, alerts: Sequence[Alert], escalated: bool) -> Text:
        who = self._who(participant) if self.details else "A participant"
        if escalated:
            headline = f"{who} has an urgent alert that nobody has acknowledged"
        elif any(alert.kind == SAFETY for alert in alerts):
            headline = f"{who} needs your attention today"
        else:
            headline = f"{who} needs your attention"
        reasons = [f"{KINDS[a.kind]}: {in_unit(a.reason, self.unit)}" for a in alerts]
        link = f"{self.url}/participant?id={quote(participant.id, safe='')}"
        lines = [f"{headline}.", *reasons * self.details, link, f"Reference {alerts[0].id}"]
        return Text(f"Weighpoint: {headline}", "\n".join(lines))

    def digest(self, first: Sequence[tuple[Participant, list[Alert]]], count: str) -> Text:
        headline = f"{count} {'person' if count == '1' else 'people'} to contact today"
        people = [
            f"{self._who(participant)}: {', '.join(KINDS[alert.kind] for alert in alerts)}"
            for participant, alerts in first[:DIGEST_LINES]
        ]
        lines = [f"{headline}.", *people * self.details, f"{self.url}/"]
        return Text(f"Weighpoint: {headline}", "\n".join(lines))

    def _who(self, participant: Participant) -> str:
        name = (participant.summary and participant.summary.name) or participant.id
        # Chat services read <!channel>, @everyone and [links](...) out of plain text.
        return re.sub(r"[^\w .,'-]", " ", name)[:80]
