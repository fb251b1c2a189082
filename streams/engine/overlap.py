"""The one place where waiting overlaps with work."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, wait
from typing import TypeVar

T = TypeVar("T")


def beside(thread: Executor, work: Callable[[T], None], items: Iterable[T]) -> Iterator[T]:
    """Yields each item once `thread` has done `work` on it. The next is worked on meanwhile."""
    items = iter(items)
    for item in items:
        working = thread.submit(work, item)
        try:
            for following in items:
                working.result()
                working = thread.submit(work, following)
                yield item
                item = following
            working.result()
        finally:
            wait([working])
        yield item
