"""Weighpoint from Python: `read` a program's files, and `replay` them through the monitor.

The libraries behind these load on first use, so that importing this package costs nothing.
"""

from typing import TYPE_CHECKING

from streams.errors import WeighpointError

if TYPE_CHECKING:
    from weighpoint.api import InputWarning, Result, read, replay

__all__ = ["InputWarning", "Result", "WeighpointError", "read", "replay"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'weighpoint' has no attribute {name!r}")
    from weighpoint import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__
