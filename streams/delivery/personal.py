"""The courier for a person: one message a participant, quiet hours, a digest, escalations."""

from collections.abc import Callable

import msgspec
from sqlalchemy import select

from streams.database import lists, outbox
from streams.database.outbox import Message
from streams.database.tables import digests
from streams.delivery import routes
from streams.delivery.channels import AppriseChannel, Undelivered
from streams.delivery.courier import Courier
from streams.delivery.destinations import Destination
from streams.delivery.hours import digest_day, is_quiet
from streams.delivery.routes import Notice
from streams.delivery.wording import DIGEST_LINES, Text, Wording
from streams.monitor.alerts import Alert, by_concern
from streams.monitor.participant import Participant
from streams.state.people import People


class PersonalCourier(Courier):
    def __init__(
        self,
        name: str,
        destination: Destination,
        people: People,
        wording: Wording,
        stopped_models: Callable[[], list[tuple[str, str]]],  # each model's name, and the program
    ) -> None:
        super().__init__(name, people)
        assert destination.apprise
        self._channel = AppriseChannel(name, destination.apprise.get_secret_value())
        self._destination, self._wording = destination, wording
        self._stopped_models = stopped_models

    @property
    def _zone(self) -> str:
        return self._destination.timezone or self._people.config.rules.timezone

    def deliver(self) -> bool:
        self._queue_digest()
        return super().deliver()

    def _open_queues(self) -> list[str]:
        if is_quiet(self._clock(), self._zone, self._destination.quiet_hours):
            return []
        return [routes.escalation_queue(self.name), routes.queue(self.name)]

    def _queue_digest(self) -> None:
        now, last = self._clock(), select(digests.c.day).where(digests.c.destination == self.name)
        day = digest_day(now, self._zone, self._destination.digest_at)
        if day and self._db.value(last) != day:
            # No participant's id is empty, so this key joins nobody's bundle.
            message = Message(
                routes.queue(self.name), "\ndigest", msgspec.json.encode(Notice("digest")), now
            )
            with self._db.writing():
                outbox.sent(self._db, [message])  # yesterday's, if one recipient never took it
                outbox.enqueue(self._db, [message])
                self._db.put(digests, [(self.name, day)])

    def _send(self, messages: list[Message]) -> bool:
        notices = [msgspec.json.decode(message.body, type=Notice) for message in messages]
        recipients, failed, sent = self._channel.recipients, 0, False
        for recipient in recipients:
            # One who has had some of these is told only of the rest.
            owed = [n for n, m in zip(notices, messages, strict=True) if recipient not in m.reached]
            if not owed or not (
                text := self._digest() if owed[0].about == "digest" else self._about(owed)
            ):
                continue
            if not self._channel.send(recipient, *text):
                failed += 1
                continue
            sent = True
            if len(recipients) > 1:
                outbox.note_reached(self._db, messages, recipient)
        if failed == len(recipients):
            raise Undelivered("It cannot be reached, or it refused the message.")
        if failed:
            raise Undelivered(
                f"{failed} of its {len(recipients)} recipients refused the message.", partly=True
            )
        return sent

    def _about(self, notices: list[Notice]) -> Text | None:
        participant = self._people.find(notices[0].participant_id)
        if participant is None:
            return None
        queued = {notice.alert_id for notice in notices}
        covered, news = self._covered(participant), list[Alert]()
        for concern in by_concern(covered).values():
            # A concern is sent with its first alert. Those that join it later are no news.
            first = min(concern, key=covered.index)
            if first.id in queued and participant.handling(first) == "new":
                news += concern
        if not news:
            return None
        rules = self._people.config.programs.of(participant.program)
        escalated = notices[0].about == "escalation"
        return self._wording.alerts(participant, news, rules, escalated=escalated)

    def _digest(self) -> Text | None:
        route = self._destination.route
        programs = route.programs and list(filter(route.covers_program, lists.programs(self._db)))
        ids = lists.with_alerts(self._db, route.coaches, route.kinds, programs)
        first = [(each, self._covered(each)) for each in self._people.some(ids[:DIGEST_LINES])]
        # Models are a manager's business, so a digest for some coaches leaves them out.
        models = self._stopped_models() if route.coaches is None else []
        stopped = [each for each in models if route.covers(None, each[1], "dropout_risk")]
        return self._wording.digest(first, len(ids), stopped) if ids else None

    def _covered(self, participant: Participant) -> list[Alert]:
        """Asked again when sending: the participant may have moved since."""
        route, whose = self._destination.route, (participant.details.coach, participant.program)
        return [alert for alert in participant.pending_alerts if route.covers(*whose, alert.kind)]
