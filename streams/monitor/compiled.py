"""Loops that touch every reading are plain Python, which Numba turns into machine code.

Numba keeps that code until the loop's own file changes, and misses a change in any other. So a
compiled function calls only compiled functions of its own file.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar, cast

import numpy as np
from msgspec.structs import asdict
from numba import njit

from streams.monitor.rules import Rules

Loop = TypeVar("Loop", bound=Callable[..., Any])

# A wrong index raises, as in Python. Dividing by zero gives NaN or infinity, as in NumPy.
_OPTIONS: dict[str, Any] = {"boundscheck": True, "error_model": "numpy"}


def compiled(loop: Loop) -> Loop:
    try:
        return cast(Loop, njit(cache=True, **_OPTIONS)(loop))
    except RuntimeError:  # there is no folder to keep it in, so each process compiles it
        return cast(Loop, njit(**_OPTIONS)(loop))


@lru_cache(maxsize=64)
def numbers(rules: Rules) -> Rules:
    """The rules' numbers under the same names, as a record that compiled code can read."""
    found = {name: value for name, value in asdict(rules).items() if type(value) in (int, float)}
    found.pop("length_days", None)  # it may be None, and every record must have the same fields
    return cast(Rules, np.array(tuple(found.values()), [(name, float) for name in found])[()])
