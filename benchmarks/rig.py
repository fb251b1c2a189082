"""The engine as a worker runs it, from raw messages to the committed write, without Kafka."""

import time
from datetime import timedelta

from benchmarks.workload import RULES, Line, Program, chunks
from streams.delivery.messages import to_queue
from streams.engine import Engine
from streams.events.times import midnight, to_day
from streams.kafka.batches import HAND_BYTES
from streams.kafka.ingest import Ingest
from streams.kafka.queues import ALERTS_QUEUE
from streams.kafka.reader import Raw
from streams.models.scorer import Models
from streams.store.contract import Receipt, Store
from streams.store.progress import Log
from weighpoint.settings.operation import Operation

_LOG = Log("bench")


class Rig:
    def __init__(self, store: Store, program: Program, people: int) -> None:
        self.store, self.program, self.people = store, program, people
        self.models, self._offsets, self._days = Models(), dict[int, int](), 0
        routes = [to_queue(ALERTS_QUEUE, "bench")]
        self.engine = Engine(store, RULES, self.models, routes, clock=self._noon)
        settle = Operation().settle_seconds
        self._ingest = Ingest(self.engine, None, "bench.events", settle, lambda: None)
        store.write([], Receipt(_LOG.joined))
        program.fill(store, range(people))

    def next_day(self, events: int) -> list[Line]:
        """Moves the clock on a day, and returns that day's events."""
        self._days += 1
        self.engine.watch.survey()  # a worker's upkeep thread does this
        return self.program.day(self._days - 1, self.people, events)

    def seconds(self, lines: list[Line], batch: int | None = None) -> float:
        """In the portions that a worker takes from a backlog, unless `batch` sets their size."""
        batch = batch or HAND_BYTES * len(lines) // sum(len(line) for _, line in lines)
        began = time.perf_counter()
        for some in chunks(lines, batch):
            first, now = self._offsets.get(0, 0), self._noon()
            messages = [Raw(0, first + i, line, now) for i, (_, line) in enumerate(some)]
            self._ingest.consume(messages, _LOG, self._offsets)
        return time.perf_counter() - began

    def _noon(self) -> float:
        day = self.program.today + timedelta(max(self._days - 1, 0))
        return midnight(to_day(day), RULES.timezone) + 12 * 3600
