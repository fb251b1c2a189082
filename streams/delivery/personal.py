"""The courier for a person: one message a participant, quiet hours, a digest, escalations."""

from collections.abc import Callable

import msgspec

from streams.delivery import routes
from streams.delivery.channels import AppriseChannel
from streams.delivery.courier import Courier
from streams.delivery.destinations import Destination
from streams.delivery.hours import digest_day, is_quiet
from streams.delivery.routes import Notice
from streams.delivery.wording import Text, Wording
from streams.monitor.participant import Alert, Participant
from streams.store import lists, people
from streams.store.contract import Message, Receipt, Record, Store

_DIGESTS = "digests"
_DIGEST_COUNTS = 1000


class PersonalCourier(Courier):
    def __init__(
        self,
        name: str,
        destination: Destination,
        store: Store,
        clock: Callable[[], float],
        wording: Wording,
        program_zone: str,
    ) -> None:
        super().__init__(name, store, clock)
        assert destination.apprise
        self._channel = AppriseChannel(name, destination.apprise.get_secret_value())
        self._destination, self._wording = destination, wording
        self._zone = destination.timezone or program_zone

    def deliver(self) -> bool:
        self._queue_digest()
        return super().deliver()

    def _open_queues(self) -> list[str]:
        if is_quiet(self._clock(), self._zone, self._destination.quiet_hours):
            return []
        return [routes.escalation_queue(self.name), routes.queue(self.name)]

    def _queue_digest(self) -> None:
        now = self._clock()
        day = digest_day(now, self._zone, self._destination.digest_at)
        if day and self._store.get(_DIGESTS, self.name) != day.encode():
            body = msgspec.json.encode(Notice("digest"))
            # No participant's id is empty, so this key joins nobody's bundle.
            message = Message(routes.queue(self.name), "\ndigest", body, now)
            done = Record(_DIGESTS, self.name, day.encode(), now)
            self._store.write([], Receipt(messages=[message], records=[done]))

    def _send(self, messages: list[Message]) -> bool:
        notices = [msgspec.json.decode(message.body, type=Notice) for message in messages]
        text = self._digest() if notices[0].about == "digest" else self._about(notices)
        if text:
            self._channel.send(*text)
        return text is not None

    def _about(self, notices: list[Notice]) -> Text | None:
        participant = people.find(self._store, notices[0].participant_id)
        if participant is None:
            return None
        queued = {notice.alert_id for notice in notices}
        news = [
            alert
            for alert in self._covered(participant)
            if alert.id in queued and participant.handling(alert) == "new"
        ]
        escalated = notices[0].about == "escalation"
        return self._wording.alerts(participant, news, escalated) if news else None

    def _digest(self) -> Text | None:
        coaches, kinds = self._destination.coaches, self._destination.kinds
        ids = {
            id
            for coach in ([None] if coaches is None else coaches)
            for name in ([lists.WORKLIST] if kinds is None else map(lists.having, kinds))
            for id, _ in self._store.listed(lists.of(name, coach), limit=_DIGEST_COUNTS)
        }
        listed = people.load(self._store, sorted(ids))
        listed.sort(key=lambda each: each.listings.get(lists.WORKLIST, 0))
        due = [(each, alerts) for each in listed if (alerts := self._covered(each))]
        count = f"{'At least ' * (len(ids) >= _DIGEST_COUNTS)}{len(due):,}"
        return self._wording.digest(due, count) if due else None

    def _covered(self, participant: Participant) -> list[Alert]:
        """Asked again when sending: the participant may have moved to another coach."""
        alerts = participant.pending_alerts
        return [alert for alert in alerts if self._destination.covers(participant, alert.kind)]
