"""From raw Kafka messages to the engine, with the offsets that they account for."""

from collections.abc import Iterable, Mapping, Sequence

import msgspec

from streams import metrics
from streams.engine import Engine
from streams.events.parse import BadEvent, Parser
from streams.events.schema import Event, Rejection
from streams.events.times import day_at, stamp
from streams.kafka.cluster import Cluster
from streams.kafka.queues import REJECTED_QUEUE
from streams.kafka.reader import Raw, Reader
from streams.monitor.history import OVERFLOW_REASON, Outcome
from streams.store import progress, rejections
from streams.store.contract import Message, Receipt

_BYTES_AT_ONCE = 1_000_000
_EXCERPT_BYTES = 10_000
_OLD_DAYS = 14

Line = tuple[Raw, int, bytes]  # a message, a line's number in it, and the line


class Ingest:
    """Not safe across threads: the worker calls it from one."""

    def __init__(self, engine: Engine, cluster: Cluster, settle: float) -> None:
        self._engine, self._topic, self._settle = engine, cluster.events, settle
        self._reader = Reader(cluster, cluster.events)
        self.backfilling_until = 0.0

    def consume(self, messages: Sequence[Raw]) -> None:
        """Returns once these, and all before them in their partitions, are in the store."""
        marks = self._engine.store.marks()
        expected = {p: progress.stored_offset(marks, p) for p in {m.partition for m in messages}}
        gaps = {}
        for partition, offset, _ in messages:
            if offset > expected[partition]:
                gaps[partition] = offset
            expected[partition] = max(expected[partition], offset + 1)
        if gaps:
            self.catch_up(gaps)
        self._apply_in_parts(messages)

    def catch_up(self, offsets: Mapping[int, int]) -> None:
        """Reads what the group has passed and the store lacks, as after the store lost data."""
        marks = self._engine.store.marks()
        starts = {p: progress.stored_offset(marks, p) for p in offsets}
        if starts := {p: start for p, start in starts.items() if start < offsets[p]}:
            for messages in self._reader.read(starts, offsets):
                self._apply_in_parts(messages)
            self._engine.store.write([], Receipt(progress.offset_marks(offsets)))

    def close(self) -> None:
        self._reader.close()

    def _apply_in_parts(self, messages: Sequence[Raw]) -> None:
        """Messages may each hold many events, so their size bounds a batch, not their count."""
        begin = size = 0
        for end, message in enumerate(messages, start=1):
            size += len(message.value or b"")
            if size >= _BYTES_AT_ONCE or end == len(messages):
                with metrics.BATCH_SECONDS.time():
                    self._apply(messages[begin:end])
                begin, size = end, 0

    def _apply(self, messages: Sequence[Raw]) -> None:
        engine, rules = self._engine, self._engine.rules
        today = day_at(engine.clock(), rules.timezone)
        parser = Parser(today, rules.timezone, rules.min_kg, rules.max_kg)
        events: list[Event] = []
        lines: list[Line] = []
        bad: list[tuple[Line, str]] = []
        for message in messages:
            for line in _lines(message):
                try:
                    events.append(parser.json(line[2]))
                    lines.append(line)
                except BadEvent as error:
                    bad.append((line, str(error)))

        offsets = progress.offset_marks({m.partition: m.offset + 1 for m in messages})
        receipt = self._receipt(bad)._replace(marks=offsets)
        outcomes, changes = engine.apply(events, receipt, settle=self._settle)
        if Outcome.OVERFLOW in outcomes:
            full = zip(lines, outcomes, strict=True)
            over = [(line, OVERFLOW_REASON) for line, each in full if each == Outcome.OVERFLOW]
            engine.store.write([], self._receipt(over))
        if bad or Outcome.OVERFLOW in outcomes:
            engine.store.trim(rejections.TABLE, rejections.KEEP)

        # A stream of old events is a catch-up, even if the worker keeps pace with it.
        if 2 * sum(stamp(e.time).day("UTC") < today - _OLD_DAYS for e in events) > len(events):
            self.backfilling_until = engine.clock() + self._settle
        metrics.count_events(events, outcomes, len(bad))
        metrics.count_alerts(changes)

    def _receipt(self, bad: Iterable[tuple[Line, str]]) -> Receipt:
        now, messages, rejected = self._engine.clock(), [], []
        for ((partition, offset, _), number, text), reason in bad:
            place = f"{self._topic}/{partition}/{offset}"
            notice = {
                "topic": self._topic,
                "partition": partition,
                "offset": offset,
                "line": number,
                "reason": reason,
                "text": text[:_EXCERPT_BYTES].decode(errors="replace"),
            }
            body = msgspec.json.encode(notice)
            messages.append(Message(REJECTED_QUEUE, f"{place}/{number}", body, now))
            rejected.append(Rejection(place, number, reason))
        return Receipt(messages=messages, records=rejections.as_records(rejected, now))


def _lines(message: Raw) -> list[Line]:
    value = (message.value or b"").removeprefix(b"\xef\xbb\xbf")
    lines = [(message, n, line) for n, line in enumerate(value.splitlines(), 1) if line.strip()]
    # An indented event spans lines. An empty message is a line too, so that it is reported.
    if not lines or lines[0][2].strip() == b"{":
        return [(message, 1, value)]
    return lines
