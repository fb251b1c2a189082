"""Several batches in a row. This is the one place where waiting overlaps with work."""

import logging
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice

from streams.engine.batch import Applied, Batch
from streams.engine.engine import Draft, Engine
from streams.errors import WeighpointError, cause

log = logging.getLogger(__name__)

Ended = tuple[Batch, Applied]


@dataclass
class _Job:
    batch: Batch
    draft: Draft
    written: Future[None] | None = None


def apply_each(engine: Engine, batches: Iterable[Batch]) -> Iterator[Ended]:
    """As `Engine.apply` on each in turn."""
    batches = iter(batches)
    first = list(islice(batches, 2))
    if len(first) == 1:
        yield first[0], engine.apply(first[0])
    else:
        yield from _overlapped(engine, chain(first, batches))


def _overlapped(engine: Engine, batches: Iterable[Batch]) -> Iterator[Ended]:
    """One is drafted while the one before it is written.

    After any fault in that, `apply` takes over the batches that are under way.
    """
    jobs = deque[_Job]()  # at most two: one that is being written, and one that is next
    try:
        for batch in batches:
            load = draft = None
            with _left_to_apply():
                load = engine.load(batch, [job.draft.patches for job in jobs])
            # Only now, as a draft runs compiled code and so leaves the interpreter to the writer.
            if (yield from _move_on(engine, jobs)) and load:
                with _left_to_apply():
                    draft = engine.draft(load)
            del load  # so that its memory serves the next
            if draft:
                jobs.append(_Job(batch, draft))
                continue
            while jobs:
                yield from _move_on(engine, jobs)
            yield batch, engine.apply(batch)
        while jobs:
            yield from _move_on(engine, jobs)
    finally:
        wait([job.written for job in jobs if job.written])


def _move_on(engine: Engine, jobs: deque[_Job]) -> Generator[Ended, None, bool]:
    """Waits for the write that is under way, and begins the next. False if that one had failed."""
    written = jobs[0].written if jobs else None
    if written and (error := written.exception()):
        _note(error)
        while jobs:  # the next may have built on it
            batch = jobs.popleft().batch
            yield batch, engine.apply(batch)
        return False
    ended = jobs.popleft() if written else None
    if jobs:
        jobs[0].written = engine.writer.submit(engine.write, jobs[0].draft)
    if ended:
        engine.count(ended.batch, ended.draft.applied, ended.draft.commit.now)
        yield ended.batch, ended.draft.applied
    return True


@contextmanager
def _left_to_apply() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _note(error)


def _note(error: BaseException) -> None:
    """`apply` may not meet the same fault, and a bug must not pass unseen."""
    if isinstance(error, Exception) and not isinstance(error, WeighpointError):
        log.warning("A batch failed beside another (%s), and is applied by itself.", cause(error))
