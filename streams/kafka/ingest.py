"""From Kafka's messages to the engine's batches, with the offsets that they account for."""

import logging
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

from streams import metrics
from streams.database.offsets import Advance
from streams.engine.batch import Batch
from streams.engine.engine import Engine
from streams.engine.overlap import apply_each
from streams.kafka.decoder import Decoder
from streams.kafka.reader import Fetch, Reader
from streams.kafka.topic import Progress

log = logging.getLogger(__name__)

_EVENT_BYTES = 160  # about; messages may each hold many events, so their size bounds a batch

# Given the next offset of each partition, a fetch that begins at its own, if one is there.
More = Callable[[Mapping[int, int]], Fetch | None]


class Stored(NamedTuple):
    offsets: Mapping[int, int]  # every message before these is in the log
    alerted: bool  # the latest batch opened or resolved an alert


class Ingest:
    """Not safe across threads: the worker calls it from one."""

    def __init__(
        self,
        engine: Engine,
        progress: Progress,
        reader: Reader,
        topic: str,
        pulse: Callable[[], None],
    ) -> None:
        """`pulse` is called after each batch of a catch-up, and may raise to end it."""
        self._engine, self._progress, self._reader = engine, progress, reader
        self._topic, self._pulse = topic, pulse
        self._stored: dict[int, int] | None = None  # as the last `consume` left them

    def consume(self, fetches: Sequence[Fetch], more: More = lambda _: None) -> Iterator[Stored]:
        """Puts these in the log, and all before them in their partitions. Yields after each batch.

        It goes on with `more` for as long as that has any, so a backlog's batches keep overlapping.
        """
        stored, expected = self._close_gaps(fetches)
        yield from self._store(chain(fetches, self._following(more, expected)), stored)
        self._stored = stored
        yield Stored(stored, False)  # they may all have been read before

    def _store(self, fetches: Iterable[Fetch], stored: dict[int, int]) -> Iterator[Stored]:
        """Decodes them into batches for the engine, and moves `stored` on after each."""
        decoder = Decoder(self._engine, self._progress, self._topic)
        batches = decoder.batches(self._cut(fetches, stored.copy()), stored.copy())
        for batch, applied in apply_each(self._engine, batches):
            decoder.report(applied.outcomes)
            assert batch.advance
            stored |= batch.advance.to
            yield Stored(stored, bool(applied.transitions))

    def catch_up(self, to: Mapping[int, int]) -> dict[int, int]:
        """Reads what the group has passed and the log lacks, as after the database was restored."""
        stored, self._stored = self._progress.read(), None
        starts = {p: stored.get(p, 0) for p, offset in to.items() if stored.get(p, 0) < offset}
        if not starts:
            return stored
        firsts = self._reader.first_offsets(starts)
        for _ in self._store(self._reader.read(starts, to), stored):
            self._pulse()
        # Offsets without a message, such as a transaction's marker, count as read too.
        reached = {p: to[p] for p in starts}
        self._engine.apply(Batch(advance=Advance(self._progress.epoch, stored, reached)))
        if gone := sum(max(min(firsts[p], to[p]) - start, 0) for p, start in starts.items()):
            log.error("Kafka had deleted %d messages that the log lacks. Send them again.", gone)
            metrics.RETENTION_PASSED.inc()
        return stored | reached

    def _close_gaps(self, fetches: Sequence[Fetch]) -> tuple[dict[int, int], dict[int, int]]:
        """Reads whatever the log lacks before these. Returns how far each partition is stored
        then, and where its next fetch should begin."""
        # Each commit checks the offsets, so they are read only after a fault or at a jump.
        stored, self._stored = self._stored, None
        firsts = {fetch.partition: fetch.offsets[0] for fetch in reversed(fetches)}
        if stored is None or not firsts.items() <= stored.items():
            stored = self._progress.read()
        for fetch in fetches:
            self._progress.note(fetch)
        expected, gaps = stored.copy(), {}
        for partition, offsets, *_ in fetches:
            if offsets[0] > expected.get(partition, 0):
                gaps[partition] = offsets[0]
            expected[partition] = max(offsets[-1] + 1, expected.get(partition, 0))
        return self.catch_up(gaps) if gaps else stored, expected

    def _following(self, more: More, expected: dict[int, int]) -> Iterator[Fetch]:
        while fetch := more(expected):
            self._progress.note(fetch)
            expected[fetch.partition] = fetch.offsets[-1] + 1
            yield fetch

    def _cut(self, fetches: Iterable[Fetch], read: dict[int, int]) -> Iterator[list[Fetch]]:
        """Into batches, leaving out what has been `read` before."""
        some, room = list[Fetch](), self._engine.room * _EVENT_BYTES
        for fetch in fetches:
            begin = bisect_left(fetch.offsets, read.get(fetch.partition, 0))
            read[fetch.partition] = max(fetch.offsets[-1] + 1, read.get(fetch.partition, 0))
            sizes = [0, *accumulate(map(len, fetch.values))]
            while begin < len(fetch.offsets):
                end = min(bisect_left(sizes, sizes[begin] + room), len(fetch.offsets))
                some.append(fetch.cut(slice(begin, end)))
                room, begin = room - (sizes[end] - sizes[begin]), end
                if room <= 0:
                    yield some
                    some, room = [], self._engine.room * _EVENT_BYTES
        if some:
            yield some
