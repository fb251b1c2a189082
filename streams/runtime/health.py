"""Liveness follows progress, and readiness follows the servers. Neither ever waits for one."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from streams import metrics

log = logging.getLogger(__name__)

STALLED_SECONDS = 120.0


class Health:
    def __init__(self) -> None:
        self._beats: dict[str, float] = {}
        self._failing: set[str] = set()
        metrics.LIVE.set_function(lambda: not self.stalled())
        metrics.READY.set_function(lambda: not self.unready())

    def beat(self, loop: str) -> None:
        """A loop that waits for a server still beats, since a restart would not help it."""
        self._beats[loop] = time.monotonic()

    def report(self, need: str, *, well: bool) -> None:
        (self._failing.discard if well else self._failing.add)(need)

    @contextmanager
    def needing(self, need: str) -> Iterator[None]:
        try:
            yield
        except Exception:
            self.report(need, well=False)
            raise
        self.report(need, well=True)

    def forget(self, loop: str) -> None:
        self._beats.pop(loop, None)
        self._failing.discard(loop)

    def stalled(self) -> list[str]:
        now = time.monotonic()
        return [
            f"No progress in {loop} for {now - beat:.0f} s."
            for loop, beat in self._beats.copy().items()
            if now - beat > STALLED_SECONDS
        ]

    def unready(self) -> list[str]:
        return [
            f"{need.capitalize()} is held up; the log says why."
            for need in sorted(self._failing.copy())
        ]


class Patience:
    """How one step waits out a passing fault: longer each time, logging only what is new."""

    def __init__(self, health: Health, step: str) -> None:
        self._health, self._step = health, step
        self._pause, self._complaint = 0.05, ""

    def after(self, fault: Exception) -> float:
        """Seconds to wait before trying again."""
        self._health.beat(self._step)
        self._health.report(self._step, well=False)
        if str(fault) != self._complaint:
            log.warning("%s is waiting. %s", self._step.capitalize(), fault)
        self._pause, self._complaint = min(2 * self._pause, 2), str(fault)
        return self._pause

    def rewarded(self) -> None:
        self._health.beat(self._step)
        self._health.report(self._step, well=True)
        if self._complaint:
            log.info("%s goes on.", self._step.capitalize())
