"""Reads the store's offsets, and notices when the store or the topic is not the one it was."""

import logging
import threading
from collections.abc import Mapping

from streams import metrics
from streams.errors import Unavailable
from streams.store import progress
from streams.store.contract import Receipt, Store

log = logging.getLogger(__name__)


class StartOver(Exception):
    """Faust's idea of the topic is out of date, and only a new process has another."""


class StoreLost(Unavailable):
    def __init__(self) -> None:
        super().__init__("The store does not follow the events topic yet.")


class Ledger:
    def __init__(self, store: Store, topic_id: str, committed: Mapping[int, int]) -> None:
        """The group commits only what is stored, so a store below `committed` has lost data."""
        self._store, self.topic_id = store, topic_id
        self._log: progress.Log | None = None
        self._seen = dict(committed)
        self._lock = threading.Lock()

        marks = store.marks()
        followed = progress.followed(marks, topic_id)
        is_new = not followed and any(name.startswith(progress.JOINED) for name in marks)
        if is_new or (followed and followed.epoch > 1 and not followed.offsets(marks)):
            what = "is new" if is_new else "has lost its tail"
            log.error("The events topic %s. Send again what no worker had read.", what)
            metrics.TOPIC_LOST.inc()
            self._seen = {}

    def read(self) -> tuple[progress.Log, dict[int, int], progress.Marks]:
        """The log, the offset in each partition before which all is stored, and every mark."""
        with self._lock:
            marks = self._store.marks()
            followed = progress.followed(marks, self.topic_id)
            offsets = followed.offsets(marks) if followed else {}
            behind = sum(max(seen - offsets.get(p, 0), 0) for p, seen in self._seen.items())
            self._seen = offsets
            if followed is None:
                if behind:
                    log.error("The store has lost everything. It will be rebuilt.")
                    metrics.STORE_LOST.inc()
                raise StoreLost
            if self._log not in (None, followed):
                raise StartOver("The events topic is read again from its beginning.")
            if behind:
                log.warning("The store has lost its last %d messages; reading them again.", behind)
                metrics.STORE_REWOUND.inc()
            self._log = followed
            return followed, offsets, marks


def advancing(log: progress.Log, stored: Mapping[int, int], to: Mapping[int, int]) -> Receipt:
    """Moves offsets on, unless the store has meanwhile lost what came before them."""
    return Receipt(log.marks(to), expects=log.joined | log.marks(stored))
