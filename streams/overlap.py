"""A run of batches, each assessed while the store writes the one before and loads the next."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from itertools import tee
from typing import TypeVar

from streams.engine import Engine
from streams.jobs import Applied, Batch, Draft
from streams.monitor.history import Outcome

T = TypeVar("T")


def apply_each(engine: Engine, batches: Iterable[Batch]) -> Iterator[Applied]:
    """As `engine.apply` on each in turn, with the same writes in the same order."""
    at_once, one_by_one = tee(batches)
    for applied in _overlapped(engine, at_once) if engine.store.is_remote else ():
        next(one_by_one)
        yield applied
    for batch in one_by_one:
        yield engine.apply(*batch)


def _overlapped(engine: Engine, batches: Iterable[Batch]) -> Iterator[Applied]:
    """Stops at the first conflict or failure, and has then written only what it has yielded."""
    with ThreadPoolExecutor(1, "store") as thread:  # one, so that loads and writes keep their order
        flights = (_Flight(engine, thread, batch) for batch in batches)
        before: _Flight | None = None
        for flight in _one_ahead(flights):  # so the next one's load has begun
            drafted = flight.prepare(before)
            # A draft builds on the write before it, so it is void unless all of that went in.
            clear = before is None or not before.conflicts.result()
            if drafted and clear:
                flight.write()
            if before:
                yield before.land()
            if not (drafted and clear):
                return
            before = flight
        if before:
            yield before.land()


def _one_ahead(items: Iterator[T]) -> Iterator[T]:
    item = next(items, None)
    while item is not None:
        following = next(items, None)
        yield item
        item = following


class _Flight:
    draft: Draft[list[Outcome]]
    conflicts: Future[list[str]]

    def __init__(self, engine: Engine, thread: Executor, batch: Batch) -> None:
        self._engine, self._thread, self._batch = engine, thread, batch
        self._began, self._job = engine.clock(), engine.job_for(batch)
        self._loading = thread.submit(engine.load, self._job.pending)

    def prepare(self, before: "_Flight | None") -> bool:
        """False if it fails. `Engine.apply` will meet the same fault, and knows what to do."""
        self.states = (loaded := self._loading.result()).states
        # These were loaded ahead of the last write, so whoever is in both starts from that.
        if before:
            for write in before.draft.writes:
                if (id := write.participant_id) in self.states:
                    self.states[id] = write.onto(before.states[id])
        try:
            self.draft = self._engine.draft(self._job, loaded)
        except Exception:
            return False
        return True

    def write(self) -> None:
        store, receipt = self._engine.store, self._job.receipt
        self.conflicts = self._thread.submit(store.write, self.draft.writes, receipt)

    def land(self) -> Applied:
        self._job.accept(self.draft, self.conflicts.result())
        return self._engine.finish(self._batch, self._job, self._began)
