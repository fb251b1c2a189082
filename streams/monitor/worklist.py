"""Whom to contact first."""

from streams.monitor.actions import last_contact
from streams.monitor.participant import SAFETY, Participant

_SAFETY_FIRST = 10.0
_HALF_LIFE_DAYS = 28
_JUST_CONTACTED_DAYS = 3


def needs_confirming(participant: Participant) -> bool:
    summary = participant.summary
    return bool(summary and summary.to_confirm and summary.status in ("active", "lapsed"))


def priority(participant: Participant) -> float | None:
    """Safety first, then risk times the chance of winning them back. None if not listed."""
    summary, alerts = participant.summary, participant.pending_alerts
    if summary is None or not (alerts or needs_confirming(participant)):
        return None
    last_seen = summary.last_active or min((a.onset for a in alerts), default=summary.as_of)
    overdue = max((summary.as_of - last_seen).days - summary.expected_gap, 0)
    # Every open alert is worth something, even where the model sees no risk.
    need = participant.scores.get("engagement", 0.0) + 0.1 * bool(alerts)
    # Someone who was just called about all of this makes way for those who were not.
    contact = last_contact(participant.actions)
    if (
        contact
        and (summary.as_of - contact.on).days < _JUST_CONTACTED_DAYS
        and all(alert.id in contact.alert_ids for alert in alerts)
    ):
        need /= 20
    safety = _SAFETY_FIRST * any(alert.kind == SAFETY for alert in alerts)
    return float(round(safety + need * 0.5 ** (overdue / _HALF_LIFE_DAYS), 4))
