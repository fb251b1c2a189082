"""From raw Kafka messages to the engine, with the offsets that they account for."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import tee
from typing import NamedTuple

import msgspec

from streams import metrics
from streams.engine import Engine
from streams.events.messages import read_message
from streams.events.schema import Event, Rejection
from streams.events.times import stamp
from streams.importing import parser_for
from streams.jobs import Batch
from streams.kafka.ledger import advancing
from streams.kafka.queues import REJECTED_QUEUE
from streams.kafka.reader import Raw, Reader
from streams.monitor.history import OVERFLOW_REASON, Outcome
from streams.overlap import apply_each
from streams.quarantine import FAILED_REASON, SetAside, cause
from streams.store import progress, rejections
from streams.store.contract import Message, Receipt

log = logging.getLogger(__name__)

_BYTES_AT_ONCE = 160_000  # about a thousand events
_STATE_BYTES = 12_000  # about 250 readings
_BATCHES_A_PULSE = 8
_EXCERPT_BYTES = 10_000
_OLD_DAYS = 14
_SAMPLE = 32
_REFUSALS = {Outcome.OVERFLOW: OVERFLOW_REASON, Outcome.FAILED: FAILED_REASON}

Bad = tuple[Raw, int, str, bytes]  # a message, a line's number in it, the reason, and the line


class _Part(NamedTuple):
    batch: Batch
    reached: dict[int, int]  # the offsets that its write accounts for
    origins: list[tuple[Raw, Sequence[int]]]  # each message, and the lines that its events are on
    bad: int
    failed: int  # among the bad


class Ingest:
    """Not safe across threads: the worker calls it from one.

    Its methods take the `stored` offsets, and keep that mapping up to date as they write.
    """

    def __init__(
        self, engine: Engine, reader: Reader, topic: str, settle: float, pulse: Callable[[], None]
    ) -> None:
        """`pulse` is called every few writes of a catch-up, and may raise to end it."""
        self._engine, self._reader, self._topic = engine, reader, topic
        self._settle, self._pulse = settle, pulse

    def consume(self, messages: Sequence[Raw], on: progress.Log, stored: dict[int, int]) -> int:
        """Returns once these, and all before them in their partitions, are in the store.

        The result is how many alerts and rejections they put in the outbox.
        """
        expected, gaps = stored.copy(), {}
        for partition, offset, _, _ in messages:
            if offset >= (wanted := expected.get(partition, 0)):
                if offset > wanted:
                    gaps[partition] = offset
                expected[partition] = offset + 1
        if gaps:
            self.catch_up(gaps, on, stored)
        fresh = [m for m in messages if m.offset >= stored.get(m.partition, 0)]
        return self._apply(fresh, on, stored)

    def catch_up(self, to: Mapping[int, int], on: progress.Log, stored: dict[int, int]) -> None:
        """Reads what the group has passed and the store lacks, as after the store lost data."""
        starts = {p: stored.get(p, 0) for p, offset in to.items() if stored.get(p, 0) < offset}
        if not starts:
            return
        firsts = self._reader.first_offsets(starts)
        for messages in self._reader.read(starts, to):
            for some in _cut(messages, lambda: _BATCHES_A_PULSE * self._room()):
                self._apply(some, on, stored)
                self._pulse()
        # Offsets without a message, such as a transaction's marker, count as read too.
        reached = {p: to[p] for p in starts}
        self._engine.store.write([], advancing(on, stored, reached))
        stored.update(reached)
        if gone := sum(max(min(firsts[p], to[p]) - start, 0) for p, start in starts.items()):
            log.error("Kafka had deleted %d messages that the store lacks. Send them again.", gone)
            metrics.RETENTION_PASSED.inc()

    def _apply(self, messages: Sequence[Raw], on: progress.Log, stored: dict[int, int]) -> int:
        engine, alerts, refused = self._engine, 0, 0
        ahead = stored.copy()  # a part is read before those before it are written
        read, again = tee(self._read(part, on, ahead) for part in _cut(messages, self._room))
        for batch, (outcomes, changes) in apply_each(engine, (part.batch for part in read)):
            _, reached, origins, bad, failed = next(again)
            stored.update(reached)
            metrics.REJECTED.inc(bad - failed)
            metrics.FAILED.inc(failed)
            if not _REFUSALS.keys().isdisjoint(outcomes):
                places = ((message, row) for message, rows in origins for row in rows)
                late = [
                    (*place, _REFUSALS[outcome], msgspec.json.encode(event)[:_EXCERPT_BYTES])
                    for place, event, outcome in zip(places, batch.events, outcomes, strict=True)
                    if outcome in _REFUSALS
                ]
                engine.store.write([], self._notices(late))
                bad += len(late)
            alerts, refused = alerts + len(changes), refused + bad
        if refused:
            engine.store.trim(rejections.TABLE, rejections.KEEP)
        return alerts + refused

    def _read(self, messages: Sequence[Raw], on: progress.Log, offsets: dict[int, int]) -> _Part:
        engine, now = self._engine, self._engine.clock()
        parser = parser_for(engine.rules, now)
        events: list[Event] = []
        origins: list[tuple[Raw, Sequence[int]]] = []
        bad: list[Bad] = []
        failed: list[SetAside] = []
        for message in messages:
            body = message.value or b""
            try:
                parsed = read_message(body, parser)
            except Exception as error:
                failed.append(SetAside("", cause(error), event=body))
                bad.append((message, 1, FAILED_REASON, body[:_EXCERPT_BYTES]))
                continue
            events += parsed.events
            origins.append((message, parsed.rows))
            if parsed.rejections:
                refused = zip(parsed.rejections, parsed.texts, strict=True)
                bad += [(message, each.row, each.reason, text) for each, text in refused]
        if failed:
            engine.quarantine.keep(failed)

        reached = {message.partition: message.offset + 1 for message in messages}
        marks, _, _, expects = advancing(on, offsets, reached)
        offsets.update(reached)
        # A stream of old events is a catch-up, even if the worker keeps pace with it.
        sample = events[:: len(events) // _SAMPLE + 1]
        old = sum(stamp(each.time).day("UTC") < parser.today - _OLD_DAYS for each in sample)
        if 2 * old > len(sample):
            marks = {**marks, progress.BACKFILLING_UNTIL: now + self._settle}
        receipt = self._notices(bad)._replace(marks=marks, expects=expects)
        batch = Batch(events, receipt, self._settle, min([each.time for each in messages]))
        return _Part(batch, reached, origins, len(bad), len(failed))

    def _notices(self, bad: list[Bad]) -> Receipt:
        now, messages, rejected = self._engine.clock(), [], []
        for (partition, offset, _, _), number, reason, text in bad:
            place = f"{self._topic}/{partition}/{offset}"
            notice = {
                "topic": self._topic,
                "partition": partition,
                "offset": offset,
                "line": number,
                "reason": reason,
                "text": text.decode(errors="replace"),
            }
            body = msgspec.json.encode(notice)
            messages.append(Message(REJECTED_QUEUE, f"{place}/{number}", body, now))
            rejected.append(Rejection(place, number, reason))
        return Receipt(messages=messages, records=rejections.as_records(rejected, now))

    def _room(self) -> float:
        """For one batch. Less where histories are long, so that states take no more memory."""
        return _BYTES_AT_ONCE * _STATE_BYTES / max(self._engine.state_bytes, _STATE_BYTES)


def _cut(messages: Sequence[Raw], room: Callable[[], float]) -> Iterator[Sequence[Raw]]:
    """Messages may each hold many events, so their size bounds a part, not their count."""
    begin = 0
    while begin < len(messages):
        left, end = room(), begin
        while end < len(messages) and left > 0:
            left, end = left - len(messages[end].value or b""), end + 1
        yield messages[begin:end]
        begin = end
