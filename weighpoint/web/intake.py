"""Makes events durable: a feed's in Kafka where there is one, and all others in the log."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec
from fastapi.concurrency import run_in_threadpool
from msgspec.structs import replace
from pydantic import BaseModel, Field

from streams import metrics
from streams.database import refusals
from streams.database.erasure import key_of
from streams.engine import importing
from streams.engine.batch import Batch
from streams.engine.engine import Engine
from streams.errors import Unavailable, WeighpointError
from streams.events.identity import event_id
from streams.events.messages import Parsed, named_in, read_message
from streams.events.parse import BadEvent, Parser
from streams.events.schema import Event, Rejection
from streams.monitor.history.add import REFUSALS, Outcome
from weighpoint.web.pooling import Pool
from weighpoint.web.words import plain_reason

_SMALL_BYTES = 4096  # reading so few takes less time than handing them to a thread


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

    def __post_init__(self) -> None:
        self._store = Pool(self._apply)

    async def read(self, body: bytes, place: str) -> Parsed:
        if len(body) < _SMALL_BYTES:
            return read_message(body, self._parser(), place)
        return await run_in_threadpool(read_message, body, self._parser(), place)

    def parsed(self, record: dict[str, Any]) -> Event:
        try:
            return self._parser().record(record)
        except BadEvent as error:
            raise WeighpointError(f"Not saved: {plain_reason(str(error))}.") from None

    def checked(self, events: Sequence[Event]) -> list[Event]:
        return [self.parsed(msgspec.to_builtins(event)) for event in events]

    async def take(self, parsed: Parsed, place: str, by: str) -> Ingested:
        """A feed's events. A backfill may come in several requests, so its alerts wait."""
        named = (next(iter(named_in(text)), "") for text in parsed.texts)
        rejected = [
            replace(r, participant_id=id) for r, id in zip(parsed.rejections, named, strict=True)
        ]
        conflicts = []
        if self.produce:
            await run_in_threadpool(self.produce, parsed.events)
        else:
            for at, outcome in enumerate(await self._store((by, parsed.events))):
                event = parsed.events[at]
                if outcome == Outcome.CONFLICT:
                    conflicts.append(event_id(event))
                elif outcome in REFUSALS:
                    rejected.append(
                        Rejection(place, parsed.rows[at], REFUSALS[outcome], event.participant_id)
                    )

        if rejected:
            metrics.REJECTED.inc(len(parsed.rejections))
            await run_in_threadpool(self._keep, rejected)
        return Ingested(
            accepted=len(parsed.events) + len(parsed.rejections) - len(rejected),
            rejected=[
                Rejected(row=r.row, reason=r.reason) for r in sorted(rejected, key=lambda r: r.row)
            ],
            skipped=parsed.skipped,
            conflicts=conflicts,
        )

    def enter(self, events: Sequence[Event], by: str) -> None:
        """What a person has typed goes straight into the log, so that the next page shows it."""
        applied = self.engine.apply(Batch(events, by=by))
        for outcome in applied.outcomes:
            if outcome in REFUSALS:
                raise WeighpointError(f"Not saved: {REFUSALS[outcome]}.")

    def _keep(self, rejected: list[Rejection]) -> None:
        with suppress(Unavailable):  # the sender is told in any case
            erased = self.engine.people.situation().erased
            kept = [each for each in rejected if key_of(each.participant_id or "") not in erased]
            refusals.reject(self.engine.db, kept, self.engine.clock())

    def _apply(self, requests: list[tuple[str, Sequence[Event]]]) -> list[list[Outcome]]:
        """In batches that each have one sender, and all of a person's events from them."""
        place_of, room = dict[str, int](), self.engine.room
        batches: defaultdict[tuple[str, int], list[tuple[int, int]]] = defaultdict(list)
        for request, (by, events) in enumerate(requests):
            for at, event in enumerate(events):
                place = place_of.setdefault(event.participant_id, len(place_of))
                batches[by, place // room].append((request, at))
        outcomes = [[Outcome.FAILED] * len(events) for _, events in requests]
        for (by, _), places in batches.items():
            batch = Batch([requests[request][1][at] for request, at in places], by=by, fed=True)
            applied = self.engine.apply(batch)
            for (request, at), outcome in zip(places, applied.outcomes, strict=True):
                outcomes[request][at] = outcome
        return outcomes

    def _parser(self) -> Parser:
        return importing.parser_for(self.engine.people.config.rules, self.engine.clock())
