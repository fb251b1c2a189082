"""From Kafka's messages to the engine's batches, with the offsets that they account for."""

import logging
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate, chain, groupby

import msgspec

from streams import metrics
from streams.database import log as logs
from streams.database.erasure import key_of
from streams.database.offsets import Advance
from streams.database.outbox import REJECTED_QUEUE, Message
from streams.database.refusals import SetAside
from streams.engine.batch import Batch
from streams.engine.engine import Engine
from streams.engine.failures import put_aside
from streams.engine.importing import parser_for
from streams.engine.overlap import apply_each
from streams.errors import cause
from streams.events.identity import event_id
from streams.events.messages import named_in, read_message
from streams.events.parse import Parser
from streams.events.restating import restate
from streams.events.schema import BaseEvent, Event, Rejection
from streams.kafka.reader import Fetch, Reader
from streams.kafka.topic import Progress
from streams.monitor.history.add import REFUSALS, Outcome
from streams.monitor.history.log import Row, events_in

log = logging.getLogger(__name__)

_EVENT_BYTES = 160  # about; messages may each hold many events, so their size bounds a batch
_EXCERPT_BYTES = 10_000
_BY = "kafka"
_REPORTED = (Outcome.OVERFLOW, Outcome.FAILED)

# Given the next offset of each partition, a fetch that begins at its own, if one is there.
More = Callable[[Mapping[int, int]], Fetch | None]
# Is told after each batch how far the log has come, and whether an alert opened or resolved.
Done = Callable[[Mapping[int, int], bool], None]
_Origin = tuple[int, int, int, bool]  # partition, offset, line, and whether the message is whole


@dataclass
class _Read:
    """The messages of one batch."""

    events: list[Event] = field(default_factory=list)
    origins: list[_Origin] = field(default_factory=list)  # one for each event
    rejections: list[Rejection] = field(default_factory=list)
    notices: list[Message] = field(default_factory=list)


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

    def consume(
        self, fetches: Sequence[Fetch], more: More = lambda _: None, done: Done = lambda *_: None
    ) -> None:
        """Returns once these, and all before them in their partitions, are in the log.

        It goes on with `more` for as long as that has any, so a backlog's batches keep overlapping.
        """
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
        if gaps:
            stored = self.catch_up(gaps)
        self._store(chain(fetches, self._following(more, expected)), stored, done)
        self._stored = stored
        done(stored, False)  # they may all have been read before

    def catch_up(self, to: Mapping[int, int]) -> dict[int, int]:
        """Reads what the group has passed and the log lacks, as after the database was restored."""
        stored, self._stored = self._progress.read(), None
        starts = {p: stored.get(p, 0) for p, offset in to.items() if stored.get(p, 0) < offset}
        if not starts:
            return stored
        firsts = self._reader.first_offsets(starts)
        self._store(self._reader.read(starts, to), stored, lambda *_: self._pulse())
        # Offsets without a message, such as a transaction's marker, count as read too.
        reached = {p: to[p] for p in starts}
        self._engine.apply(Batch(advance=Advance(self._progress.epoch, stored, reached)))
        if gone := sum(max(min(firsts[p], to[p]) - start, 0) for p, start in starts.items()):
            log.error("Kafka had deleted %d messages that the log lacks. Send them again.", gone)
            metrics.RETENTION_PASSED.inc()
        return stored | reached

    def _following(self, more: More, expected: dict[int, int]) -> Iterator[Fetch]:
        while fetch := more(expected):
            self._progress.note(fetch)
            expected[fetch.partition] = fetch.offsets[-1] + 1
            yield fetch

    def _store(self, fetches: Iterable[Fetch], stored: dict[int, int], done: Done) -> None:
        """Moves `stored` on as it goes."""
        engine, under_way = self._engine, deque[_Read]()

        def batches() -> Iterator[Batch]:
            for some in self._cut(fetches, stored.copy()):
                read = self._read(some)
                if any(event.sheet is not None for event in read.events):
                    self._restate(read, some, [e for each in under_way for e in each.events])
                under_way.append(read)
                to = {fetch.partition: fetch.offsets[-1] + 1 for fetch in some}
                checksums = {fetch.partition: fetch.last.checksum for fetch in some}
                yield Batch(
                    read.events,
                    by=_BY,
                    fed=[not origin[3] for origin in read.origins],
                    arrived=min(fetch.times[0] for fetch in some) / 1000,
                    rejections=read.rejections,
                    messages=read.notices,
                    advance=Advance(self._progress.epoch, stored.copy(), to, checksums),
                )
                stored.update(to)

        for batch, applied in apply_each(engine, batches()):
            read = under_way.popleft()
            metrics.REJECTED.inc(len(batch.rejections))
            if not set(applied.outcomes).isdisjoint(_REPORTED):
                self._report(read, applied.outcomes)
            assert batch.advance
            done({**batch.advance.was, **batch.advance.to}, bool(applied.transitions))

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

    def _read(self, fetches: list[Fetch]) -> _Read:
        read, parser, failed = _Read(), self._parser(), list[SetAside]()
        events, origins = read.events, read.origins
        for partition, offsets, values, wholes, _ in fetches:
            for offset, value, whole in zip(offsets, values, wholes, strict=True):
                try:
                    if event := parser.native(value):
                        events.append(event)
                        origins.append((partition, offset, 1, whole))
                        continue
                    parsed = read_message(value, parser)
                except Exception as error:
                    failed.append(SetAside(None, cause(error), value))
                    self._reject(read, partition, offset, 1, REFUSALS[Outcome.FAILED], value)
                    continue
                events += parsed.events
                origins += [(partition, offset, row, whole) for row in parsed.rows]
                for each, text in zip(parsed.rejections, parsed.texts, strict=True):
                    self._reject(read, partition, offset, each.row, each.reason, text)
        if failed:
            engine = self._engine
            put_aside(engine.db, failed, engine.options.failure_limit, engine.clock())
            metrics.FAILED.inc(len(failed))
        return read

    def _restate(self, read: _Read, fetches: list[Fetch], unwritten: list[Event]) -> None:
        """Compares the rows of a sent table with the log, as an import does, so that the latest
        change to a cell wins. `unwritten` are the events of batches that are still under way."""
        aliases = self._engine.people.situation().aliases
        events = Batch(read.events).under(aliases).events
        ids = {event.participant_id for event in events if event.sheet is not None}
        logged = logs.read(self._engine.db, ids)
        before = {id: events_in(rows) for id, rows in logged.items()}
        sent_at = {
            (each.partition, offset): ms / 1000
            for each in fetches
            for offset, ms in zip(each.offsets, each.times, strict=True)
        }
        for event in unwritten:
            before.get(event.participant_id, []).append(event)
        pairs, read.events, read.origins = zip(events, read.origins, strict=True), [], []
        for (id, place), message in groupby(
            pairs, lambda pair: (pair[0].participant_id, pair[1][:2])
        ):
            news, origins = map(list, zip(*message, strict=True))
            if any(event.sheet is not None for event in news):
                with suppress(Exception):  # the engine finds the culprit, and sets it aside
                    if not _is_overtaken(news, sent_at[place], self._progress.began, logged[id]):
                        news = restate(before[id], news).events
            before.get(id, []).extend(news)
            read.events += news
            read.origins += origins + origins[-1:] * (len(news) - len(origins))

    def _report(self, read: _Read, outcomes: list[Outcome]) -> None:
        """Events that the engine refused."""
        late = _Read()
        for event, origin, outcome in zip(read.events, read.origins, outcomes, strict=True):
            if outcome in _REPORTED:
                self._reject(late, *origin[:3], REFUSALS[outcome], msgspec.json.encode(event))
        self._engine.apply(Batch(rejections=late.rejections, messages=late.notices))

    def _reject(
        self, read: _Read, partition: int, offset: int, line: int, reason: str, text: bytes
    ) -> None:
        about = next(iter(named_in(text)), "")
        if key_of(about) in self._engine.people.last_situation.erased:
            return
        place = f"{self._topic}/{partition}/{offset}"
        where = {"partition": partition, "offset": offset}
        excerpt = text[:_EXCERPT_BYTES].decode(errors="replace")
        notice = {"topic": self._topic, **where, "line": line, "reason": reason, "text": excerpt}
        body, now = msgspec.json.encode(notice), self._engine.clock()
        read.notices.append(Message(REJECTED_QUEUE, f"{place}/{line}", body, now, about))
        read.rejections.append(Rejection(place, line, reason, about))

    def _parser(self) -> Parser:
        return parser_for(self._engine.people.config.rules, self._engine.clock())


def _is_overtaken(news: list[Event], sent_at: float, began: float, rows: list[Row]) -> bool:
    """Whether a message was read before this reading of the topic `began`.

    The log then has all of it, and later events that this reading did not bring. Held against the
    log, its old cells would count as changed, and undo what came since.
    """
    if sent_at >= began:
        return False
    since = (r for r in rows if sent_at < r.recorded_at and (r.recorded_at < began or r.by != _BY))
    if not any(isinstance(item, BaseEvent) for row in since for item in row.items):
        return False
    return {*map(event_id, news)} <= {*map(event_id, events_in(rows))}
