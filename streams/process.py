"""Sets Python's collector, its threads and the C allocator up for work in batches."""

import ctypes
import gc
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h
_USUAL_TURN = sys.getswitchinterval()


def tune_for_batches() -> None:
    """Best called before any thread starts."""
    # A batch makes tens of thousands of objects that all die with it. By default the collector
    # would walk them again and again meanwhile.
    gc.set_threshold(50_000)
    # glibc would hand each batch's arrays back to the kernel, only to fault them in again.
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 128 << 20)
        mallopt(_M_ARENA_MAX, 1)  # or each thread would keep that much for itself


@contextmanager
def short_turns() -> Iterator[None]:
    """A thread that has waited for the store need not then wait 5 ms for the interpreter.

    Not for all of the time: a small batch would be interrupted again and again.
    """
    sys.setswitchinterval(0.0002)
    try:
        yield
    finally:
        sys.setswitchinterval(_USUAL_TURN)
