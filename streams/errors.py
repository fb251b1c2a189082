"""Bad data and a passing fault are different things: one is reported, the other retried."""

import traceback
from pathlib import Path


class WeighpointError(Exception):
    """Its message tells the user what is wrong and how to mend it."""


class Unreadable(WeighpointError):
    """A whole file cannot be read, or could be read in more than one way."""


class Unavailable(WeighpointError):
    """A server cannot answer now. The same call may succeed later."""


class Collision(Unavailable):
    """Nothing was written, because what the write was worked out from has changed since."""

    def __init__(self) -> None:
        super().__init__("Other writers keep changing the same participants.")


def cause(error: Exception) -> str:
    """Its type and place. Its text is left out of logs, since it may quote a participant's data."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} in {Path(frame.filename).name}, line {frame.lineno}"
