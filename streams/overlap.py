"""A run of batches, each assessed while the store writes the one before."""

from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from itertools import chain

from streams.engine import Engine
from streams.jobs import Applied, Batch, Draft, Loaded
from streams.monitor.history import Outcome


def apply_each(engine: Engine, batches: Iterable[Batch]) -> Iterator[tuple[Batch, Applied]]:
    """As `engine.apply` on each in turn, with the same writes in the same order."""
    batches = iter(batches)
    unwritten = yield from _overlapped(engine, batches)
    for batch in chain(unwritten, batches):
        yield batch, engine.apply(*batch)


def _overlapped(
    engine: Engine, batches: Iterator[Batch]
) -> Generator[tuple[Batch, Applied], None, list[Batch]]:
    """Gives up at the first conflict or failure. Returns what it has taken and not written."""
    with ThreadPoolExecutor(1, "store") as thread:  # one, so that loads and writes keep their order
        flights = (_Flight(engine, thread, batch) for batch in batches)
        before, current = None, next(flights, None)
        while current:
            following = next(flights, None)
            if not (before or following):
                return [current.batch]  # alone, it would only pay for the thread
            if following and engine.store.is_remote:
                current.start_loading()
                following.start_loading()
            drafted = current.prepare(before)
            # A draft builds on the write before it, so it is void unless all of that went in.
            sound = not (before and before.conflicts.result()) and drafted
            if sound:
                if following:
                    following.load()
                current.write()
            if before:
                yield before.land()
            if not sound:
                return [flight.batch for flight in (current, following) if flight]
            before, current = current, following
        if before:
            yield before.land()
    return []


class _Flight:
    """A batch on its way: loaded, prepared, written and landed."""

    draft: Draft[list[Outcome]]
    conflicts: Future[list[str]]

    def __init__(self, engine: Engine, thread: Executor, batch: Batch) -> None:
        self._engine, self._thread, self.batch = engine, thread, batch
        self._began, self._job = engine.clock(), engine.job_for(batch)
        self._loading: Future[Loaded] | None = None

    def start_loading(self) -> Future[Loaded]:
        self._loading = self._loading or self._thread.submit(self._engine.load, self._job.pending)
        return self._loading

    def load(self) -> Loaded:
        return self.start_loading().result()

    def prepare(self, before: "_Flight | None") -> bool:
        """False if it fails. `Engine.apply` will meet the same fault, and knows what to do."""
        loaded = self.load()
        if before:  # it was loaded ahead of that write, so whoever is in both starts from there
            theirs = before.load().states
            for write in before.draft.writes:
                if (id := write.participant_id) in loaded.states:
                    loaded.states[id] = write.onto(theirs[id])
        try:
            self.draft = self._engine.draft(self._job, loaded)
        except Exception:
            return False
        return True

    def write(self) -> None:
        store, receipt = self._engine.store, self._job.receipt
        self.conflicts = self._thread.submit(store.write, self.draft.writes, receipt)

    def land(self) -> tuple[Batch, Applied]:
        self._job.accept(self.draft, self.conflicts.result())
        return self.batch, self._engine.finish(self.batch, self._job, self._began)
