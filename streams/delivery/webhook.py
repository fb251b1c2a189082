"""The courier for a program: each opening, and the resolution of each that it may have."""

from collections.abc import Callable

import msgspec

from streams.delivery import routes
from streams.delivery.channels import Refused, WebhookChannel
from streams.delivery.courier import Courier
from streams.delivery.destinations import Destination
from streams.delivery.messages import AlertEvent
from streams.store import people
from streams.store.contract import Message, Record, Store

TOLD = "told"  # the open alerts that a destination may know of


class WebhookCourier(Courier):
    def __init__(
        self, name: str, destination: Destination, store: Store, clock: Callable[[], float]
    ) -> None:
        super().__init__(name, store, clock)
        assert destination.webhook
        assert destination.secret
        self._destination = destination
        self._channel = WebhookChannel(
            destination.webhook.get_secret_value(), destination.secret.get_secret_value()
        )

    def _open_queues(self) -> list[str]:
        return [routes.queue(self.name)]

    def _send(self, messages: list[Message]) -> bool:
        (message,) = messages
        event = msgspec.json.decode(message.body, type=AlertEvent)
        key = f"{self.name}\n{event.data.alert_id}"
        told = self._store.get(TOLD, key) is not None
        if event.data.resolved_on:
            if told:
                self._channel.send(event.id, message.body)
                self._store.delete(TOLD, key)
            return told
        if not self._holds(event):
            return False
        # Noted first, or a crash in mid-send could leave the receiver an alert that never ends.
        about = msgspec.json.encode({"participant_id": event.subject})  # which `erase` looks for
        self._store.put(Record(TOLD, key, about, self._clock()))
        try:
            self._channel.send(event.id, message.body)
        except Refused:
            if not told:
                self._store.delete(TOLD, key)
            raise
        return True

    def _holds(self, opening: AlertEvent) -> bool:
        participant = people.find(self._store, opening.subject)
        return participant is not None and any(
            alert.id == opening.data.alert_id and self._destination.covers(participant, alert.kind)
            for alert in participant.open_alerts
        )
