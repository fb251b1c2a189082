"""What the store's marks mean: above all, how far the events topic has been read."""

from collections.abc import Mapping
from typing import NamedTuple

Marks = Mapping[str, float]

LAST_EVENT = "last_event"  # these five are times
LAST_ERASURE = "last_erasure"
LAST_REVOCATION = "last_revocation"  # of a token, a user or a password
BACKFILLING_UNTIL = "backfilling_until"
_READ_TO = "read_to"
JOINED, OFFSET = "joined:", "offset:"


class Log(NamedTuple):
    """One life of the events topic. Marks only rise, so offsets that start again need new names."""

    topic_id: str
    epoch: int = 1  # rises when the broker loses the topic's tail

    @property
    def joined(self) -> dict[str, float]:
        """Set once the store is fit to follow this log. A store without it is new, or was lost."""
        return {JOINED + self.topic_id: self.epoch}

    def marks(self, offsets: Mapping[int, int]) -> dict[str, float]:
        """Every message before these offsets is in the store. Zero needs no mark."""
        return {f"{self._prefix}{p}": offset for p, offset in offsets.items() if offset}

    def offsets(self, marks: Marks) -> dict[int, int]:
        return {
            int(name.removeprefix(self._prefix)): int(offset)
            for name, offset in marks.items()
            if name.startswith(self._prefix)
        }

    @property
    def _prefix(self) -> str:
        return f"{OFFSET}{self.topic_id}:{self.epoch}:"


def followed(marks: Marks, topic_id: str) -> Log | None:
    epoch = marks.get(JOINED + topic_id)
    return None if epoch is None else Log(topic_id, int(epoch))


def read_to_marks(times: Mapping[int, float]) -> dict[str, float]:
    """Every message produced before these times, one for each partition, is in the store."""
    return {_READ_TO: min(times.values(), default=0)}


def watermark(marks: Marks) -> float | None:
    """The time to which every partition has been read. None if no worker feeds this store."""
    return marks.get(_READ_TO)
