"""Empties one destination's queue. Each has a courier of its own, so none waits for another."""

import logging
from abc import ABC, abstractmethod
from collections import defaultdict

from streams import metrics
from streams.database import outbox
from streams.database.outbox import Message
from streams.delivery.channels import TIMEOUT_SECONDS, Undelivered
from streams.delivery.health import Health, health_of, note_health
from streams.state.people import People

LEASE_SECONDS = 3 * TIMEOUT_SECONDS
_AT_ONCE = 50
_LONGEST_PAUSE = 60  # of a failing destination
_LONGEST_WAIT = 600  # of a message that keeps failing, perhaps by its own fault
log = logging.getLogger(__name__)


class Courier(ABC):
    def __init__(self, name: str, people: People) -> None:
        self.name, self._people, self._db = name, people, people.db

    def _clock(self) -> float:
        return self._people.clock()

    def deliver(self) -> bool:
        """Sends one round. True if more may be waiting."""
        if self._clock() < health_of(self._db, self.name).not_before:
            return False
        return any(self._deliver(queue) for queue in self._open_queues())

    @abstractmethod
    def _open_queues(self) -> list[str]: ...

    @abstractmethod
    def _send(self, messages: list[Message]) -> bool:
        """Sends these as one message. False if they no longer hold, and nothing was sent."""

    def _deliver(self, queue: str) -> bool:
        began = self._clock()
        claimed = outbox.claim(self._db, queue, began, LEASE_SECONDS, _AT_ONCE)
        # Keys that agree up to their last line are about one person.
        by_person: defaultdict[str, list[Message]] = defaultdict(list)
        for message in claimed:
            by_person[message.key.rsplit("\n", 1)[0]].append(message)
        bundles = list(by_person.values())
        # The last of a full claim may have been cut in two; it goes whole in the next round.
        cut = len(claimed) == _AT_ONCE and len(bundles) > 1
        while len(bundles) > cut and self._clock() < began + TIMEOUT_SECONDS:
            if not self._attempt(bundles.pop(0)):
                break
        if bundles:
            outbox.postpone(
                self._db, [m for bundle in bundles for m in bundle], claimed[0].queued_at
            )
        return bool(claimed)

    def _attempt(self, bundle: list[Message]) -> bool:
        try:
            sent = self._send(bundle)
        except Undelivered as failure:
            now, health = self._clock(), health_of(self._db, self.name)
            pause = max(_backoff(health.failures, _LONGEST_PAUSE), failure.retry_after)
            wait = max(_backoff(bundle[0].attempts - 1, _LONGEST_WAIT), pause)
            after = Health(health.delivered_at, health.failures + 1, str(failure), now + pause)
            if failure.partly:  # the destination works, so other messages need not wait
                after = Health(now, 0, str(failure))
            note_health(self._db, self.name, after)
            outbox.postpone(self._db, bundle, now + wait)
            metrics.DELIVERY_FAILURES.labels(bundle[0].queue).inc()
            log.warning("Destination %s: %s Trying again in %.0f s.", self.name, failure, wait)
            return failure.partly
        outbox.sent(self._db, bundle)
        if sent:
            note_health(self._db, self.name, Health(self._clock()))
            metrics.DELIVERED.labels(bundle[0].queue).inc()
        return True


def _backoff(failures: int, longest: float) -> float:
    return min(2.0 ** min(failures, 20), longest)
