"""Which alerts are queued for which destination, in the write that opens or resolves them."""

from collections.abc import Mapping, Sequence
from typing import Literal

import msgspec
from msgspec import Struct

from streams.delivery.destinations import Destination
from streams.delivery.messages import Route, to_queue
from streams.monitor.alerts.decide import Change
from streams.monitor.participant import SAFETY, Participant
from streams.store.contract import Message


class Notice(Struct, omit_defaults=True):
    """A message for a person. It is worded when it is sent, from what holds then."""

    about: Literal["alert", "escalation", "digest"]
    participant_id: str = ""
    alert_id: str = ""


def queue(name: str) -> str:
    return f"notify:{name}"


def escalation_queue(name: str) -> str:
    """Apart from the rest, because these are meant to wait and are no backlog."""
    return f"escalate:{name}"


def notification_routes(destinations: Mapping[str, Destination], namespace: str) -> list[Route]:
    return [
        _to_webhook(name, each, namespace) if each.webhook else _to_person(name, each)
        for name, each in destinations.items()
    ]


def handover(
    routes: Sequence[Route], before: Participant, after: Participant, now: float
) -> list[Message]:
    """Someone's open alerts, for the destinations that cover their new coach but not the old."""

    def messages(participant: Participant) -> list[Message]:
        changes = [Change(participant, alert) for alert in after.open_alerts]
        return [message for each in changes for route in routes for message in route(each, now)]

    had = {message.queue for message in messages(before)}
    return [message for message in messages(after) if message.queue not in had]


def _to_webhook(name: str, destination: Destination, namespace: str) -> Route:
    as_event = to_queue(queue(name), namespace)

    def route(change: Change, now: float) -> list[Message]:
        participant, alert = change
        # The coach may have changed since the opening, so the courier decides on a resolution.
        wanted = alert.resolved_on or destination.covers(participant, alert.kind)
        return list(as_event(change, now)) if wanted else []

    return route


def _to_person(name: str, destination: Destination) -> Route:
    def route(change: Change, now: float) -> list[Message]:
        participant, alert = change
        if alert.resolved_on or not destination.covers(participant, alert.kind):
            return []
        # A person's keys sort together, so their alerts are claimed together.
        key, messages = f"{participant.id}\n{alert.id}", []
        if destination.alerts:
            body = msgspec.json.encode(Notice("alert", participant.id, alert.id))
            messages.append(Message(queue(name), key, body, now))
        if alert.kind == SAFETY and destination.escalate_after_hours is not None:
            body = msgspec.json.encode(Notice("escalation", participant.id, alert.id))
            due = now + 3600 * destination.escalate_after_hours
            messages.append(Message(escalation_queue(name), key, body, due))
        return messages

    return route
