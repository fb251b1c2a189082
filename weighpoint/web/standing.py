"""Where a participant stands on the program's growth chart, which shows nobody else's weight."""

import math
import threading
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from streams.database.log import pages_of_ids
from streams.engine.engine import Engine
from streams.monitor.participant import Participant, cohort_of
from streams.monitor.ragged import Floats
from streams.monitor.rules import Rules
from trainers.reports.growth import WEEKS, trend_change

LINES = (10, 25, 50, 75, 90)
BEYOND = 5  # people on either side of a line, or it would trace one of them
MOST_PEOPLE = 2000
_KEPT_SECONDS, _KEPT_EMPTY_SECONDS = 3600, 60
_SHARES = {10: "9 in 10", 25: "three quarters", 50: "half", 75: "a quarter", 90: "1 in 10"}


class Reference(NamedTuple):
    lines: dict[int, list[float]]  # a percentile's change in percent, from week 0 until too few
    simulated: bool


@dataclass(frozen=True)
class Standing:
    reference: Reference
    own: list[float]
    low: int
    high: int

    def x(self, week: int) -> float:
        return round(100 * week / WEEKS, 2)

    def y(self, change: float) -> float:
        return round(100 * (self.high - change) / (self.high - self.low), 2)

    def line(self, changes: list[float]) -> list[str]:
        return [f"{self.x(week)},{self.y(change)}" for week, change in enumerate(changes)]

    def band(self, percentile: int) -> list[str]:
        """The outline from this line to its mirror above the median."""
        lines = self.reference.lines
        return self.line(lines[percentile]) + self.line(lines[100 - percentile])[::-1]

    @property
    def ticks(self) -> list[int]:
        step = next(s for s in (1, 2, 5, 10, 100) if (self.high - self.low) / s <= 6)
        return list(range(math.ceil(self.low / step) * step, self.high + 1, step))

    @property
    def sentence(self) -> str:
        week = min(len(self.own), len(self.reference.lines[50])) - 1
        if not week:
            return "They join the chart after a week of weights."
        own = self.own[week]
        then = {p: line[week] for p, line in self.reference.lines.items() if len(line) > week}
        if ahead := [p for p, change in then.items() if own < change]:
            place = f"ahead of more than {_SHARES[ahead[0]]}"
        elif own > then[max(then)]:
            place = f"behind more than {_SHARES[100 - max(then)]}"
        else:
            place = f"level with or behind {_SHARES[100 - max(then)]}"
        change = f"{'down' if own < 0 else 'up'} {abs(own):.1f}%"
        return f"At week {week} their trend was {change}, {place} of those weighed that long."


@dataclass
class GrowthChart:
    """Keeps the reference, so that a view reads one person and not the cohort."""

    _reference: Reference | None = None
    _stale_at: float = -math.inf
    _building: threading.Lock = field(default_factory=threading.Lock)

    def standing(self, participant: Participant, engine: Engine) -> Standing | None:
        (own,) = _changes([participant], engine.people.config.rules)
        if np.isnan(own[0]) or not (reference := self._current(engine)) or not reference.lines:
            return None
        known = own[~np.isnan(own)].round(1).tolist()
        every = np.concatenate([known, *reference.lines.values()])
        return Standing(
            reference, known, math.floor(every.min() - 0.2), math.ceil(every.max() + 0.2)
        )

    def _current(self, engine: Engine) -> Reference | None:
        # While one view rebuilds it, the others make do with the old one.
        if engine.clock() >= self._stale_at and self._building.acquire(blocking=False):
            try:
                self._reference = _build(engine)
                kept = _KEPT_SECONDS if self._reference.lines else _KEPT_EMPTY_SECONDS
                self._stale_at = engine.clock() + kept
            finally:
                self._building.release()
        return self._reference


def _build(engine: Engine) -> Reference:
    ids = [id for page in pages_of_ids(engine.db, 10_000) for id in page]
    sample = engine.people.some(ids[:: len(ids) // MOST_PEOPLE + 1])
    weeks = [week[~np.isnan(week)] for week in _changes(sample, engine.people.config.rules).T]
    lines = {}
    for p in LINES:
        enough = [week for week in weeks if len(week) * min(p, 100 - p) >= 100 * BEYOND]
        if len(enough) > 1:
            lines[p] = [round(float(np.percentile(week, p)), 1) for week in enough]
    return Reference(lines, any(each.simulated for each in sample))


def _changes(participants: list[Participant], rules: Rules) -> Floats:
    return trend_change(cohort_of(participants, rules))
