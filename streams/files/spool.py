"""Sorts events by participant on disk, so that a file of any size takes little memory."""

import sqlite3
import weakref
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import chain, groupby
from operator import itemgetter

import msgspec
from msgspec.structs import replace

from streams.errors import Unavailable, Unreadable
from streams.events.schema import Event
from streams.events.sheets import as_sheet

MAX_A_PERSON = 200_000
_HELD = 100_000
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(list[Event]).decode


class Spool:
    def __init__(self, record_of: Callable[[str], str]) -> None:
        self._record_of = record_of
        # Without a name, SQLite makes a private file that is gone even if the process is killed.
        self._db = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.executescript(
            "PRAGMA journal_mode = OFF;"
            "CREATE TABLE parts (person INTEGER, sheet INTEGER, events BLOB);"
            "CREATE INDEX parts_by_person ON parts (person);"
        )
        self._held: defaultdict[tuple[str, int], list[Event]] = defaultdict(list)
        self.people: dict[str, int] = {}  # numbered as they first appear
        self.counts: Counter[str] = Counter()
        self.renamed: dict[str, str] = {}
        self.count = 0

    def add(self, event: Event, sheet: int = 0) -> None:
        """Rows of one table share a `sheet` number above 0, and do not correct each other."""
        self._held[event.participant_id, sheet].append(event)
        self.count += 1
        if not self.count % _HELD:
            self.flush()

    def flush(self) -> None:
        parts = []
        for (given, sheet), events in self._held.items():
            if (id := self._record_of(given)) != given:
                self.renamed[given], events = id, [replace(e, participant_id=id) for e in events]
            parts.append((self.people.setdefault(id, len(self.people)), sheet, _encode(events)))
            self.counts[id] += len(events)
            if self.counts[id] > MAX_A_PERSON:
                raise Unreadable(
                    f"Participant {id} has over {MAX_A_PERSON:,} rows, far more than one history "
                    "may hold. Is the right column taken as the participant?"
                )
        try:
            with self._db:
                self._db.executemany("INSERT INTO parts VALUES (?, ?, ?)", parts)
        except sqlite3.OperationalError as error:
            raise Unavailable(f"The temporary folder (TMPDIR) cannot be used: {error}") from None
        self._held.clear()

    def of(self, participant_id: str) -> list[Event]:
        """One person's events as of the last flush, in the order in which they were read."""
        parts = self._db.execute(
            "SELECT sheet, events FROM parts WHERE person = ? ORDER BY rowid",
            [self.people.get(participant_id)],
        )
        theirs: list[Event] = []
        for sheet, same in groupby(parts, itemgetter(0)):
            events = [*chain.from_iterable(_decode(packed) for _, packed in same)]
            theirs += as_sheet(events) if sheet else events
        return theirs
