"""Slows down guessing: past a few free attempts, each failure doubles the wait."""

import threading
import time
from collections.abc import Callable

_LONGEST_SECONDS = 900
_FORGET_SECONDS = 3600
_REMEMBERED = 100_000


class Throttle:
    def __init__(self, free: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._free, self._clock, self._lock = free, clock, threading.Lock()
        self._attempts: dict[str, tuple[int, float]] = {}  # how many, and when the last was

    def attempt(self, key: str) -> float:
        """The seconds still to wait, or 0 to go ahead.

        It counts as a failure until `succeeded`, so that guesses sent at once count too.
        """
        with self._lock:
            now = self._clock()
            count, last = self._attempts.get(key, (0, now))
            if now - last > _FORGET_SECONDS:
                count = 0
            if count >= self._free:
                wait = last + min(5 * 2.0 ** min(count - self._free, 20), _LONGEST_SECONDS) - now
                if wait > 0:
                    return wait
            self._attempts.pop(key, None)
            self._attempts[key] = (count + 1, now)
            if len(self._attempts) > _REMEMBERED:
                del self._attempts[next(iter(self._attempts))]
            return 0

    def succeeded(self, key: str) -> None:
        with self._lock:
            self._attempts.pop(key, None)
