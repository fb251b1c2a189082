"""Alerts as they leave Weighpoint: CloudEvents 1.0 in JSON."""

from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime
from typing import Literal

import msgspec
from msgspec import Struct

from streams.monitor.alerts.decide import Change
from streams.monitor.participant import AlertKind
from streams.store.contract import Message

# Turns an alert that opened or resolved into messages for one destination's queue.
Route = Callable[[Change, float], Iterable[Message]]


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


class AlertEvent(Struct):
    specversion: Literal["1.0"]
    id: str  # the same on every delivery; opening and resolving have one each
    source: str
    type: Literal["weighpoint.alert.opened", "weighpoint.alert.resolved"]
    subject: str
    time: datetime
    datacontenttype: Literal["application/json"]
    data: AlertData


def alert_event(change: Change, namespace: str, now: float) -> AlertEvent:
    participant, alert = change
    resolved = alert.resolved_on is not None
    return AlertEvent(
        specversion="1.0",
        id=f"{alert.id}-resolved" if resolved else alert.id,
        source=f"urn:weighpoint:{namespace}",
        type="weighpoint.alert.resolved" if resolved else "weighpoint.alert.opened",
        subject=participant.id,
        time=datetime.fromtimestamp(now, UTC),
        datacontenttype="application/json",
        data=AlertData(
            *(alert.id, participant.id, alert.kind, alert.reason),
            *(alert.onset, alert.opened_on, alert.resolved_on),
            coach=participant.summary.coach if participant.summary else None,
            simulated=participant.history.simulated,
        ),
    )


def to_queue(queue: str, namespace: str) -> Route:
    """Keyed by alert, so that a resolution replaces an opening that has not been sent."""

    def route(change: Change, now: float) -> list[Message]:
        body = msgspec.json.encode(alert_event(change, namespace, now))
        return [Message(queue, change.alert.id, body, now)]

    return route
