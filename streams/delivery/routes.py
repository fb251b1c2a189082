"""Which alerts are queued for which destination, in the commit that opens or resolves them."""

from collections.abc import Set
from dataclasses import dataclass
from typing import Literal

import msgspec
from msgspec import Struct

from streams.database.outbox import ALERTS_QUEUE, Message
from streams.database.settings import Configuration, Route
from streams.delivery.messages import alert_event
from streams.monitor.alerts import SAFETY_KINDS, Transition
from streams.monitor.participant import Participant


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


@dataclass(frozen=True)
class Router:
    config: Configuration
    namespace: str
    now: float

    def messages(self, transition: Transition) -> list[Message]:
        if transition.alert.withheld:
            return []
        messages = [self._event(ALERTS_QUEUE, transition)] if self.config.kafka else []
        for name, route in self.config.routes.items():
            # The coach may have changed since the opening, so the courier decides on a resolution.
            if route.is_webhook and transition.alert.resolved_on:
                messages.append(self._event(queue(name), transition))
            elif not transition.alert.resolved_on:
                messages += self._opening(name, route, transition)
        return messages

    def handover(
        self, just_opened: Set[str], now: Participant, old_coach: str, old_program: str
    ) -> list[Message]:
        """The alerts that were open already, for the destinations that have come to cover them."""
        about = now.details.coach, now.simulated, now.program
        return [
            message
            for alert in now.open_alerts  # which has none that is withheld
            if alert.id not in just_opened
            for name, route in self.config.routes.items()
            if not route.covers(old_coach, old_program, alert.kind)
            for message in self._opening(name, route, Transition(now.id, alert, *about))
        ]

    def _opening(self, name: str, route: Route, transition: Transition) -> list[Message]:
        id, alert, coach, _, program = transition
        if not route.covers(coach, program, alert.kind):
            return []
        if route.is_webhook:
            return [self._event(queue(name), transition)]
        # A person's keys sort together, so their alerts are claimed together.
        key, messages = f"{id}\n{alert.id}", []
        if route.alerts:
            body = msgspec.json.encode(Notice("alert", id, alert.id))
            messages.append(Message(queue(name), key, body, self.now, id))
        if alert.kind in SAFETY_KINDS and route.escalate_after_hours is not None:
            body = msgspec.json.encode(Notice("escalation", id, alert.id))
            due = self.now + 3600 * route.escalate_after_hours
            messages.append(Message(escalation_queue(name), key, body, due, id))
        return messages

    def _event(self, queue: str, transition: Transition) -> Message:
        """Keyed by alert, so that a resolution replaces an opening that has not been sent."""
        body = msgspec.json.encode(alert_event(transition, self.namespace, self.now))
        return Message(queue, transition.alert.id, body, self.now, transition.participant_id)
