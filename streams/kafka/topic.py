"""Reads the stored offsets, and notices when the database or the topic is not the one it was."""

import logging
import threading
import time
from collections.abc import Mapping

from streams import metrics
from streams.database import installation, offsets
from streams.database.connection import Database
from streams.kafka.reader import Fetch

log = logging.getLogger(__name__)

_RESTART_MS = 1000  # no broker is back sooner


class StartOver(Exception):
    """Faust's idea of the topic is out of date, and only a new process has another."""


class Progress:
    """How far the events topic is in the log."""

    def __init__(self, db: Database, topic_id: str, committed: Mapping[int, int]) -> None:
        """The group commits only what is stored, so a database below `committed` has gone back."""
        self._db, self.topic_id, self._lock = db, topic_id, threading.Lock()
        found = installation.read(db)
        if is_new := found.topic_id not in (None, topic_id):
            log.error("The events topic is new. Send again what no worker had read.")
            metrics.TOPIC_LOST.inc()
        self._seen = dict(committed)
        if found.topic_id != topic_id:
            offsets.start_again(db, topic_id, found.topic_epoch, time.time())
            found = installation.read(db)
        if found.topic_epoch > 1 and not offsets.read(db):  # the group's offsets are of the old one
            self._seen = {}
            if not is_new:
                log.error("The events topic has lost its tail. Send again what no worker had read.")
                metrics.TOPIC_LOST.inc()
        self.epoch, self.began = found.topic_epoch, found.topic_began
        # Messages that the broker may have lost since they were read. The watermark looks for them.
        self.in_doubt, self._last = set(offsets.last_read(db)), dict[int, Fetch]()

    def note(self, fetch: Fetch) -> None:
        """A broker that restarts may lose its tail, and give those offsets to new messages. So
        after each pause in a partition, the message before it is in doubt."""
        last = self._last.get(fetch.partition)
        if last is None or last.offsets[-1] + 1 != fetch.offsets[0]:
            self.in_doubt.update(offsets.last_read(self._db))
        if last and abs(fetch.times[0] - last.times[-1]) > _RESTART_MS:
            self.in_doubt.add(last.last)
        self._last[fetch.partition] = fetch.cut(slice(-1, None))

    def read(self) -> dict[int, int]:
        """The offset in each partition before which all is stored."""
        with self._lock:
            stored, found = offsets.read(self._db), installation.read(self._db)
            if (found.topic_id, found.topic_epoch) != (self.topic_id, self.epoch):
                raise StartOver("The events topic is read again from its beginning.")
            if behind := sum(max(seen - stored.get(p, 0), 0) for p, seen in self._seen.items()):
                log.warning(
                    "The database has lost its last %d messages; reading them again.", behind
                )
                metrics.DATABASE_REWOUND.inc()
                installation.renew(self._db, found.generation)
            self._seen = stored
            return stored.copy()

    def lose_tail(self) -> StartOver:
        offsets.start_again(self._db, self.topic_id, self.epoch, time.time())
        return StartOver("The broker has lost messages that were read already.")
