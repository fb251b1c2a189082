"""From Kafka's messages to events, and to a rejection for each that cannot be one."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby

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
from streams.errors import cause
from streams.events.identity import event_id
from streams.events.messages import named_in, read_message
from streams.events.parse import Parser
from streams.events.restating import restate
from streams.events.schema import BaseEvent, Event, Rejection
from streams.kafka.reader import Fetch
from streams.kafka.topic import Progress
from streams.monitor.history.add import REFUSALS, Outcome
from streams.monitor.history.log import Row, events_in

BY = "kafka"  # who the log says recorded them

_EXCERPT_BYTES = 10_000
_REPORTED = (Outcome.OVERFLOW, Outcome.FAILED)
_Origin = tuple[int, int, int, bool]  # partition, offset, line, and whether the message is whole


@dataclass
class Decoded:
    """The messages of one batch."""

    events: list[Event] = field(default_factory=list)
    origins: list[_Origin] = field(default_factory=list)  # one for each event
    rejections: list[Rejection] = field(default_factory=list)
    notices: list[Message] = field(default_factory=list)


class Decoder:
    """For one run of batches, several of which may be under way at once."""

    def __init__(self, engine: Engine, progress: Progress, topic: str) -> None:
        self._engine, self._progress, self._topic = engine, progress, topic
        self._under_way = deque[Decoded]()

    def batches(self, groups: Iterable[list[Fetch]], was: dict[int, int]) -> Iterator[Batch]:
        """One for each group of fetches. `was` has the offsets at which the first begins."""
        for fetches in groups:
            read = self._decode(fetches)
            if any(event.sheet is not None for event in read.events):
                self._restate(read, fetches)
            self._under_way.append(read)
            to = {fetch.partition: fetch.offsets[-1] + 1 for fetch in fetches}
            checksums = {fetch.partition: fetch.last.checksum for fetch in fetches}
            yield Batch(
                read.events,
                by=BY,
                fed=[not whole for _, _, _, whole in read.origins],
                arrived=min(fetch.times[0] for fetch in fetches) / 1000,
                rejections=read.rejections,
                messages=read.notices,
                advance=Advance(self._progress.epoch, was, to, checksums),
            )
            was = was | to

    def report(self, outcomes: list[Outcome]) -> None:
        """The oldest batch is in the log. This rejects the events that the engine refused."""
        read = self._under_way.popleft()
        metrics.REJECTED.inc(len(read.rejections))
        if set(outcomes).isdisjoint(_REPORTED):
            return
        late = Decoded()
        for event, origin, outcome in zip(read.events, read.origins, outcomes, strict=True):
            if outcome in _REPORTED:
                self._reject(late, *origin[:3], REFUSALS[outcome], msgspec.json.encode(event))
        self._engine.apply(Batch(rejections=late.rejections, messages=late.notices))

    def _decode(self, fetches: list[Fetch]) -> Decoded:
        read, parser, failed = Decoded(), self._parser(), list[SetAside]()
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

    def _restate(self, read: Decoded, fetches: list[Fetch]) -> None:
        """Compares the rows of a sent table with the log, as an import does, so that the latest
        change to a cell wins."""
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
        for event in (event for each in self._under_way for event in each.events):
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

    def _reject(
        self, read: Decoded, partition: int, offset: int, line: int, reason: str, text: bytes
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
    since = (r for r in rows if sent_at < r.recorded_at and (r.recorded_at < began or r.by != BY))
    if not any(isinstance(item, BaseEvent) for row in since for item in row.items):
        return False
    return {*map(event_id, news)} <= {*map(event_id, events_in(rows))}
