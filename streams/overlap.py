"""A run of batches, each assessed while the store writes the one before."""

from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from itertools import chain, islice

from streams.engine import Engine
from streams.jobs import Applied, Batch, Draft, Loaded
from streams.monitor.history import Outcome
from streams.process import short_turns

Landed = tuple[Batch, Applied]


def apply_each(engine: Engine, batches: Iterable[Batch]) -> Iterator[Landed]:
    """As `engine.apply` on each in turn, with the same writes in the same order."""
    batches = iter(batches)
    unwritten = list(islice(batches, 2))
    if len(unwritten) > 1:
        # One thread, so that loads and writes keep their order.
        with short_turns(), ThreadPoolExecutor(1, "store") as thread:
            batches = chain(unwritten, batches)
            flights = (_Flight(engine, thread, batch) for batch in batches)
            unwritten = yield from _fly(flights, engine.store.is_remote)
    for batch in chain(unwritten, batches):
        yield batch, engine.apply(*batch)


def _fly(flights: Iterator["_Flight"], load_ahead: bool) -> Generator[Landed, None, list[Batch]]:
    """Gives up at the first conflict or failure. Returns what it has taken and not written."""
    before, current = None, next(flights, None)
    while current:
        current.start_loading()
        if (following := next(flights, None)) and load_ahead:
            following.start_loading()
        drafted = current.prepare(before)
        # A draft builds on the write before it, so it is void unless all of that went in.
        sound = not (before and before.conflicts.result()) and drafted
        if sound:
            if following:
                following.load()  # or it would have to wait for this write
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
        if before:  # it was loaded ahead of that write, which it has to start from
            theirs = before.load().states
            for name, value in before.batch.receipt.marks.items():
                loaded.marks[name] = max(value, loaded.marks.get(name, value))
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

    def land(self) -> Landed:
        self._job.accept(self.draft, self.conflicts.result())
        return self.batch, self._engine.finish(self.batch, self._job, self._began)
