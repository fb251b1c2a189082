"""The courier for a program: each opening, and the resolution of each that it may have."""

import msgspec
from sqlalchemy import delete, select

from streams.database.outbox import Message
from streams.database.tables import told
from streams.delivery import routes
from streams.delivery.channels import Refused, WebhookChannel
from streams.delivery.courier import Courier
from streams.delivery.destinations import Destination
from streams.delivery.messages import AlertEvent
from streams.state.people import People


class WebhookCourier(Courier):
    def __init__(self, name: str, destination: Destination, people: People) -> None:
        super().__init__(name, people)
        assert destination.webhook
        assert destination.secret
        self._route = destination.route
        self._channel = WebhookChannel(
            destination.webhook.get_secret_value(), destination.secret.get_secret_value()
        )

    def _open_queues(self) -> list[str]:
        return [routes.queue(self.name)]

    def _send(self, messages: list[Message]) -> bool:
        (message,) = messages
        event = msgspec.json.decode(message.body, type=AlertEvent)
        this = told.c.destination == self.name, told.c.alert_id == event.data.alert_id
        may_know = bool(self._db.rows(select(told).where(*this)))
        if event.data.resolved_on:
            if may_know:
                self._channel.send(event.id, message.body)
                self._db.run(delete(told).where(*this))
            return may_know
        if not self._holds(event):
            return False

        # Noted first, or a crash in mid-send could leave the receiver an alert that never ends.
        self._db.put(told, [(self.name, event.data.alert_id, event.subject)])
        try:
            self._channel.send(event.id, message.body)
        except Refused:
            if not may_know:
                self._db.run(delete(told).where(*this))
            raise
        return True

    def _holds(self, opening: AlertEvent) -> bool:
        person = self._people.find(opening.subject)
        return person is not None and any(
            alert.id == opening.data.alert_id
            and self._route.covers(person.details.coach, person.program, alert.kind)
            for alert in person.open_alerts
        )
