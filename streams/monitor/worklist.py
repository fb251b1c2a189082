"""Whom to contact first."""

from streams.monitor.participant import Participant

_SAFETY_FIRST = 10.0
_HALF_LIFE_DAYS = 28


def priority(participant: Participant) -> float | None:
    """Safety first, then risk times the chance of winning them back. None if not listed."""
    summary, alerts = participant.summary, participant.open_alerts
    if summary is None or not (alerts or (summary.to_confirm and summary.status == "active")):
        return None
    last_seen = summary.last_active or min((a.onset for a in alerts), default=summary.as_of)
    overdue = max((summary.as_of - last_seen).days - summary.expected_gap, 0)
    # Every open alert is worth something, even where the model sees no risk.
    need = participant.scores.get("engagement", 0.0) + 0.1 * bool(alerts)
    safety = _SAFETY_FIRST * any(alert.kind == "rapid_loss" for alert in alerts)
    return float(round(safety + need * 0.5 ** (overdue / _HALF_LIFE_DAYS), 4))
