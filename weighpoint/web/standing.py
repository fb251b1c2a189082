"""Where a participant stands on the program's growth chart, which shows nobody else's weight."""

import math
import threading
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from streams.database import roster
from streams.engine.engine import Engine
from streams.monitor.participant import Participant, cohort_of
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
            place = f"That is ahead of {_SHARES[ahead[0]]} of the people at this stage."
        elif own > then[max(then)]:
            place = f"That is behind {_SHARES[100 - max(then)]} of the people at this stage."
        else:
            place = "Most people at this stage have lost as much or more."
        change = f"{'down' if own < 0 else 'up'} {abs(own):.1f}%"
        return f"At week {week} their trend was {change}. {place}"


@dataclass
class GrowthChart:
    """Keeps each program's reference, so that a view reads one person and not the cohort."""

    _references: dict[str, Reference] = field(default_factory=dict)
    _stale_at: dict[str, float] = field(default_factory=dict)
    _building: threading.Lock = field(default_factory=threading.Lock)

    def standing(self, participant: Participant, engine: Engine) -> Standing | None:
        rules = engine.people.config.programs.of(participant.program)
        (own,) = trend_change(cohort_of([participant], rules))
        reference = None if np.isnan(own[0]) else self._current(engine, rules)
        if not reference or not reference.lines:
            return None
        known = own[~np.isnan(own)].round(1).tolist()
        every = np.concatenate([known, *reference.lines.values()])
        return Standing(
            reference, known, math.floor(every.min() - 0.2), math.ceil(every.max() + 0.2)
        )

    def _current(self, engine: Engine, rules: Rules) -> Reference | None:
        # While one view rebuilds it, the others make do with the old one.
        is_stale = engine.clock() >= self._stale_at.get(rules.name, -math.inf)
        if is_stale and self._building.acquire(blocking=False):
            try:
                self._references[rules.name] = reference = _build(engine, rules)
                kept = _KEPT_SECONDS if reference.lines else _KEPT_EMPTY_SECONDS
                self._stale_at[rules.name] = engine.clock() + kept
            finally:
                self._building.release()
        return self._references.get(rules.name)


def _build(engine: Engine, rules: Rules) -> Reference:
    ids = roster.page(engine.db, roster.Filters(program=rules.name), None)
    sample = engine.people.some(ids[:: len(ids) // MOST_PEOPLE + 1])
    weeks = [week[~np.isnan(week)] for week in trend_change(cohort_of(sample, rules)).T]
    lines = {}
    for p in LINES:
        enough = [week for week in weeks if len(week) * min(p, 100 - p) >= 100 * BEYOND]
        if len(enough) > 1:
            lines[p] = [round(float(np.percentile(week, p)), 1) for week in enough]
    return Reference(lines, any(each.simulated for each in sample))
