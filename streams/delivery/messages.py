"""Alerts as they leave Weighpoint: CloudEvents 1.0 in JSON."""

from datetime import UTC, date, datetime
from typing import Literal

from msgspec import Struct

from streams.monitor.alerts import AlertKind, Facts, Transition
from streams.monitor.rules import reason


class AlertData(Struct):
    alert_id: str
    participant_id: str
    kind: AlertKind
    reason: str
    onset: date
    opened_on: date
    resolved_on: date | None
    coach: str | None
    simulated: bool
    facts: Facts = {}  # what `reason` was worded from
    program: str | None = None


class AlertEvent(Struct):
    specversion: Literal["1.0"]
    id: str  # the same on every delivery; opening and resolving have one each
    source: str
    type: Literal["weighpoint.alert.opened", "weighpoint.alert.resolved"]
    subject: str
    time: datetime
    datacontenttype: Literal["application/json"]
    data: AlertData


def alert_event(transition: Transition, namespace: str, now: float) -> AlertEvent:
    participant_id, alert, coach, simulated, program = transition
    resolved = alert.resolved_on is not None
    return AlertEvent(
        specversion="1.0",
        id=f"{alert.id}-resolved" if resolved else alert.id,
        source=f"urn:weighpoint:{namespace}",
        type="weighpoint.alert.resolved" if resolved else "weighpoint.alert.opened",
        subject=participant_id,
        time=datetime.fromtimestamp(now, UTC),
        datacontenttype="application/json",
        data=AlertData(
            *(alert.id, participant_id, alert.kind, reason(alert.kind, alert.facts)),
            *(alert.onset, alert.opened_on, alert.resolved_on),
            coach=coach,
            simulated=simulated,
            facts=alert.facts,
            program=program or None,
        ),
    )
