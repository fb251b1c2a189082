"""Loops that touch every reading are plain Python, which Numba turns into machine code.

Numba keeps that code until the loop's own file changes, and misses a change in any other file.
So a compiled function calls only compiled functions of its own file.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Loop = TypeVar("Loop", bound=Callable[..., Any])


def compiled(loop: Loop) -> Loop:
    # A wrong index raises, as in Python. Dividing by zero gives NaN or infinity, as in NumPy.
    options: dict[str, Any] = {"boundscheck": True, "error_model": "numpy", "nogil": True}
    try:
        return cast(Loop, njit(loop, cache=True, **options))
    except RuntimeError:  # there is no folder to keep it in, so each process compiles it
        return cast(Loop, njit(loop, **options))
