"""What a store promises. It keeps bytes and ranks, and knows nothing of what they mean.

Every method is safe from any thread or process, and raises Unavailable on a passing fault.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from streams.format import bulk_size


class Stored(Struct, frozen=True, gc=False):
    version: int
    bulk: bytes
    rest: bytes

    @property
    def state(self) -> bytes:
        return self.bulk + self.rest


NOBODY = Stored(0, b"", b"")


class Message(NamedTuple):
    """Waits in an outbox queue. A newer message with the same key takes its place."""

    queue: str
    key: str
    body: bytes
    queued_at: float
    attempts: int = 0  # how often it was claimed, this time included


class Record(NamedTuple):
    """A small value outside any participant's state."""

    table: str
    key: str
    value: bytes
    at: float


class Write(Struct, frozen=True, gc=False):
    """All of it happens, if the participant still has the version that was read; or none."""

    participant_id: str
    version: int  # 0 for someone new
    state: bytes
    listed: Mapping[str, float] = {}
    unlisted: Sequence[str] = ()
    messages: Sequence[Message] = ()
    kept: int = 0  # the size of the stored bulk, if that stays and `state` is only what follows it

    def parts(self) -> tuple[bytes, bytes]:
        """The state's bulk, which is empty if it is kept; and the rest."""
        if self.kept:
            return b"", self.state
        size = bulk_size(self.state)
        return self.state[:size], self.state[size:]

    def onto(self, before: Stored) -> Stored:
        """What a load gives once this is written."""
        bulk, rest = self.parts()
        return Stored(max(self.version + 1, 1), before.bulk if self.kept else bulk, rest)


class Receipt(NamedTuple):
    """Says that a batch is done. It is kept only if all of the batch's writes are."""

    marks: Mapping[str, float] = {}
    messages: Sequence[Message] = ()
    records: Sequence[Record] = ()
    # Marks that the batch builds on. If one is missing or lower, nothing at all is written.
    expects: Mapping[str, float] = {}


NO_RECEIPT = Receipt()


class Store(ABC):
    is_remote = False  # a load is then mostly waiting, and can run beside other work

    @abstractmethod
    def load(self, participant_ids: Sequence[str]) -> list[Stored | None]: ...

    @abstractmethod
    def write(self, writes: Sequence[Write], receipt: Receipt = NO_RECEIPT) -> list[str]:
        """One atomic step, with at most one write a participant.

        Returns the participants whom someone else changed first.
        Raises Rewound if the store lacks what the receipt expects.
        """

    @abstractmethod
    def remove(self, participant_id: str, tombstone: Record) -> bool:
        """Swaps their state and every listing for the record. False if they were not there."""

    @abstractmethod
    def participant_ids(self) -> Iterator[str]:
        """Everyone, in order."""

    @abstractmethod
    def listed(
        self, name: str, *, limit: int, offset: int = 0, up_to: float = math.inf
    ) -> list[tuple[str, float]]:
        """Participants in a sorted list with their ranks, lowest first, then by id."""

    @abstractmethod
    def count(self, name: str, up_to: float = math.inf) -> int: ...

    @abstractmethod
    def list_names(self, prefix: str = "") -> list[str]:
        """The lists that have members and whose name starts so, in order."""

    @abstractmethod
    def marks(self) -> dict[str, float]:
        """Named numbers that only ever rise, such as offsets."""

    @abstractmethod
    def acquire(self, mark: str, now: float, seconds: float) -> bool:
        """A lease: raises the mark to `now + seconds`, unless it still lies ahead."""

    @abstractmethod
    def claim(self, queue: str, now: float, lease: float, limit: int) -> list[Message]:
        """Messages that are due, oldest first. Unless settled, they are due again after `lease`."""

    @abstractmethod
    def sent(self, messages: Sequence[Message]) -> None:
        """Removes them. One that was replaced meanwhile falls due at once instead."""

    @abstractmethod
    def postpone(self, messages: Sequence[Message], until: float) -> None: ...

    @abstractmethod
    def backlog(self, queue: str) -> tuple[int, float | None]:
        """How many messages wait, and when the oldest was queued."""

    @abstractmethod
    def queues(self) -> list[str]:
        """At least those in which something waits."""

    @abstractmethod
    def waiting(self, queue: str) -> Iterator[Message]:
        """Every message, in no order, without claiming it."""

    @abstractmethod
    def get_many(self, table: str, keys: Sequence[str]) -> list[bytes | None]: ...

    @abstractmethod
    def tables(self) -> list[str]:
        """At least those that hold a record."""

    @abstractmethod
    def scan(self, table: str) -> Iterator[Record]:
        """Every record, in no order. Safe while records are deleted."""

    @abstractmethod
    def records(self, table: str, *, limit: int, offset: int = 0) -> list[Record]:
        """Newest first."""

    @abstractmethod
    def delete(self, table: str, key: str) -> bool:
        """True for just one of any callers who race to delete it."""

    @abstractmethod
    def trim(self, table: str, keep: int) -> None:
        """Deletes all but the newest."""

    @abstractmethod
    def compact(self) -> bool:
        """Rewrites the store's files without what was deleted. False if it is not allowed to."""

    @abstractmethod
    def check_format(self) -> None:
        """Raises if a newer version has taken the store over."""

    @abstractmethod
    def close(self) -> None: ...

    def get(self, table: str, key: str) -> bytes | None:
        return self.get_many(table, [key])[0]

    def put(self, *records: Record) -> None:
        self.write([], Receipt(records=records))
