"""Whatever touches every reading is plain Python about one person, which Numba compiles."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

import numpy as np
from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba keeps a function's machine code until its own file changes, but that code includes whatever
# it calls. So it is kept under a name that changes with any of the monitor's files.
_SOURCE = crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.rglob("*.py")))))

# Numba would compile a function again for each narrower integer, and for each constant.
int64 = cast(Callable[[Any], int], np.int64)


def compiled(function: Function) -> Function:
    return _compile(function, _nrt=True)


def borrowing(function: Function) -> Function:
    """Compiles a function that makes no array and returns none, so it need not count references
    to those that it is given. That counting took two fifths of a digest."""
    return _compile(function, _nrt=False)


def summing(function: Function) -> Function:
    """As `borrowing`, for a loop that only adds up whole arrays. Free to choose the order and with
    no index to check, the compiler takes several elements at a time. The last bits of a sum may
    then differ from one processor to another."""
    return _compile(function, _nrt=False, boundscheck=False, fastmath={"reassoc"})


def _compile(function: Function, **own: object) -> Function:
    function.__qualname__ += f"_{_SOURCE:08x}"
    # A wrong index raises, as in Python. Dividing by zero gives NaN or infinity, as in NumPy.
    options: dict[str, Any] = {"boundscheck": True, "error_model": "numpy", "nogil": True, **own}
    options["forceinline"] = True  # a call would pass every array of a tuple, field by field
    try:
        return cast(Function, njit(function, cache=True, **options))
    except RuntimeError:  # there is no folder to keep it in, so each process compiles it
        return cast(Function, njit(function, **options))
