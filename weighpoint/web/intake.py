"""Makes events durable: in Kafka where there is one, else in the store."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec
from pydantic import BaseModel, Field

from streams import importing, metrics
from streams.engine import BATCH, Engine
from streams.errors import Unavailable, WeighpointError
from streams.events.identity import event_id
from streams.events.messages import Parsed, read_message
from streams.events.parse import BadEvent, Parser
from streams.events.reading import Reading
from streams.events.schema import Event, Rejection
from streams.jobs import Batch
from streams.monitor.history import OVERFLOW_REASON, Outcome
from streams.overlap import apply_each
from streams.store import rejections

_KEPT = (Outcome.ADDED, Outcome.DUPLICATE, Outcome.CORRECTED, Outcome.CONFLICT)
_REFUSALS = {
    "overflow": OVERFLOW_REASON,
    "erased": "the participant was erased",
    "failed": "the monitor fails on this event, so it is set aside",
}


class Rejected(BaseModel):
    row: int = Field(description="Its line, or its place in the array or Bundle, from 1.")
    reason: str


class Ingested(BaseModel):
    accepted: int
    rejected: list[Rejected]
    skipped: int = Field(description="Well-formed, but about something else, like blood pressure.")
    conflicts: list[str] = Field(
        description="Ids that now stand for two different events. Unknown when behind Kafka."
    )


@dataclass
class Intake:
    engine: Engine
    produce: Callable[[Sequence[Event]], None] | None = None

    def read(self, body: bytes, place: str) -> Parsed:
        return read_message(body, self._parser(), place)

    def parsed(self, record: dict[str, Any]) -> Event:
        try:
            return self._parser().record(record)
        except BadEvent as error:
            raise WeighpointError(f"Not saved: {error}.") from None

    def checked(self, events: Sequence[Event]) -> list[Event]:
        return [self.parsed(msgspec.to_builtins(event)) for event in events]

    def take(self, parsed: Parsed, place: str, settle: float) -> Ingested:
        """A feed's events. A backfill may come in several requests, so its alerts settle first."""
        refused, conflicts = [], []
        if self.produce:
            self.produce(parsed.events)
        else:
            for at, outcome in self._apply(parsed.events, settle).items():
                if outcome == Outcome.CONFLICT:
                    conflicts.append(event_id(parsed.events[at]))
                elif outcome not in _KEPT:
                    refused.append(Rejection(place, parsed.rows[at], _REFUSALS[outcome]))
        if rejected := sorted([*parsed.rejections, *refused], key=lambda each: each.row):
            metrics.EVENTS.labels("unknown", "rejected").inc(len(parsed.rejections))
            with suppress(Unavailable):  # the sender is told in any case
                self.engine.store.put(*rejections.as_records(rejected, self.engine.clock()))
                self.engine.store.trim(rejections.TABLE, rejections.KEEP)
        return Ingested(
            accepted=len(parsed.events) - len(refused),
            rejected=[Rejected(row=each.row, reason=each.reason) for each in rejected],
            skipped=parsed.skipped,
            conflicts=conflicts,
        )

    def enter(self, events: Sequence[Event]) -> None:
        """A person's entry goes both ways: to the topic, from which a lost store is rebuilt, and
        straight to the store, so that the next page shows it. The worker then finds a duplicate.
        """
        if self.produce:
            self.produce(events)
        for outcome in self._apply(events, settle=0).values():
            if outcome not in _KEPT:
                raise WeighpointError(f"Not saved: {_REFUSALS[outcome]}.")

    def load(self, reading: Reading, on_batch: Callable[[list[Event]], None]) -> Counter[Outcome]:
        """An upload, which goes both ways too."""

        def both(batch: list[Event]) -> None:
            on_batch(batch)
            if self.produce:
                self.produce(batch)

        return importing.apply(reading, self.engine, both)

    def _apply(self, events: Sequence[Event], settle: float) -> dict[int, Outcome]:
        """In batches that each hold all of a person's events."""
        batch_of: dict[str, int] = {}
        batches: defaultdict[int, list[int]] = defaultdict(list)
        for at, event in enumerate(events):
            batches[batch_of.setdefault(event.participant_id, len(batch_of) // BATCH)].append(at)
        outcomes: dict[int, Outcome] = {}
        todo = (Batch([events[at] for at in places], settle=settle) for places in batches.values())
        for places, (_, applied) in zip(
            batches.values(), apply_each(self.engine, todo), strict=True
        ):
            outcomes.update(zip(places, applied.outcomes, strict=True))
        return outcomes

    def _parser(self) -> Parser:
        return importing.parser_for(self.engine.rules, self.engine.clock())
