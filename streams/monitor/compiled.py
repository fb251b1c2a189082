"""Loops that touch every reading are plain Python, which Numba turns into machine code.

Numba keeps that code until the loop's own file changes, and misses a change to a function in any
other. So a compiled function calls only compiled functions of its own file.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeVar, cast

import numpy as np
from msgspec.structs import asdict
from numba import njit
from numba.core.caching import FunctionCache

from streams.monitor.rules import Rules

Loop = TypeVar("Loop", bound=Callable[..., Any])


def compiled(loop: Loop) -> Loop:
    # A wrong index raises, as in Python. Dividing by zero gives NaN or infinity, as in NumPy.
    dispatcher: Any = njit(loop, boundscheck=True, error_model="numpy")
    with suppress(RuntimeError):  # there is no folder to keep it in, so each process compiles it
        dispatcher._cache = _Cache(loop)
    return cast(Loop, dispatcher)


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's own raises on a torn file or a full disk, for which a participant would be blamed."""

    def load_overload(self, *which: Any) -> Any:
        try:
            return super().load_overload(*which)
        except Exception:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *what: Any) -> None:
        with suppress(Exception):
            super().save_overload(*what)

    def _index_key(self, *which: Any) -> object:
        """Constants are compiled in, those from other files too."""
        found = self._py_func.__globals__.items()
        constants = [(k, v) for k, v in found if isinstance(v, int | float | np.ndarray)]
        return super()._index_key(*which), *((k, np.asarray(v).tobytes()) for k, v in constants)


@lru_cache(maxsize=64)
def numbers(rules: Rules) -> Rules:
    """The rules' numbers under the same names, as a record that compiled code can read."""
    found = {name: value for name, value in asdict(rules).items() if type(value) in (int, float)}
    found.pop("length_days", None)  # it may be None, and every record must have the same fields
    return cast(Rules, np.array(tuple(found.values()), [(name, float) for name in found])[()])
