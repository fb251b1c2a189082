"""The engine as a worker runs it, from raw messages to the committed write, without Kafka."""

import time

from benchmarks.workload import Line, Program, chunks
from streams.database import offsets
from streams.engine import sweep
from streams.engine.engine import Engine
from streams.kafka.ingest import Ingest
from streams.kafka.reader import Fetch
from streams.kafka.topic import Progress
from streams.warm_up import warm_up
from weighpoint.cli import tune_for_batches

_DAY_SECONDS = 86_400


class Rig:
    def __init__(self, engine: Engine, program: Program, people: int) -> None:
        self.engine, self.program, self.people = engine, program, people
        self._progress, self._days, self._offset = Progress(engine.db, "bench", {}), 0, 0
        self._ingest = Ingest(engine, self._progress, None, "bench.events", lambda: None)
        engine.people.clock = lambda: self.now
        self.go_to(program.noon)
        program.fill(engine, people)
        warm_up()
        tune_for_batches()

    def go_to(self, moment: float) -> None:
        self.now = moment
        offsets.move_watermark(self.engine.db, self._progress.epoch, moment, moment)

    def next_day(self, events: int) -> list[Line]:
        """Moves the clock on a day, and returns that day's events."""
        self.go_to(self.program.noon + self._days * _DAY_SECONDS)
        self._days += 1
        return self.program.day(self._days - 1, self.people, events)

    def seconds(self, lines: list[Line], batch: int | None = None) -> float:
        """As one backlog, unless `batch` sets how many come at a time."""
        began = time.perf_counter()
        for some in chunks(lines, batch or len(lines)):
            places = list(range(self._offset, self._offset + len(some)))
            whole, times = [False] * len(some), [int(1000 * self.now)] * len(some)
            fetch = Fetch(0, places, [line for _, line in some], whole, times)
            list(self._ingest.consume([fetch]))
            self._offset += len(some)
        return time.perf_counter() - began

    def midnight_seconds(self) -> float:
        """Everyone is judged on a day without events. A worker's upkeep takes the survey before."""
        self.go_to(self.program.noon + _DAY_SECONDS)
        sweep.keep_survey(self.engine)
        began = time.perf_counter()
        sweep.catch_up(self.engine)
        return time.perf_counter() - began
