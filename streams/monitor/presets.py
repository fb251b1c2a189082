"""Tells when the gaps in a program's data suit another preset than the chosen one."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from streams.events.schema import Appointment, Event, WeighIn
from streams.events.times import stamp
from streams.monitor.settings import Program


class GapSurvey:
    def __init__(self) -> None:
        self._gaps: list[int] = []
        self._visits = self._days = 0

    def add(self, events: Iterable[Event]) -> None:
        """Give each person's events in one call."""
        seen: defaultdict[str, dict[int, bool]] = defaultdict(dict)
        for event in events:
            visit = isinstance(event, Appointment) and event.status == "attended"
            if visit or isinstance(event, WeighIn):
                days, day = seen[event.participant_id], stamp(event.time).day("UTC")
                days[day] = visit or days.get(day, False)
        for days in seen.values():
            self._days += len(days)
            self._visits += sum(days.values())
            if len(days) > 2:
                # The gap in which a typical day falls: a fortnight of daily weights does not
                # outvote a year of visits.
                gaps = np.sort(np.diff(sorted(days)))
                self._gaps.append(gaps[np.searchsorted(gaps.cumsum(), gaps.sum() / 2)])

    def advice(self, chosen: Program) -> str | None:
        if not self._gaps or chosen == "glp1":  # any gap suits that one
            return None
        gap, by_visits = float(np.median(self._gaps)), 2 * self._visits > self._days
        fitting: list[Program]
        if gap < 5:
            fitting = ["online"]
        elif gap > 35:
            fitting = ["clinic"]
        elif by_visits:
            fitting = ["group"]
        else:
            fitting = ["online", "group"] if gap < 12 else ["clinic", "group"]
        if chosen in fitting:
            return None
        return (
            f"People here are typically seen every {gap:g} days, which fits the {fitting[0]} "
            f'preset better than {chosen}. Set program = "{fitting[0]}" in weighpoint.toml.'
        )
