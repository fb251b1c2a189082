"""Tells when the gaps or the drugs in a program's data suit another preset than the chosen one."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

import numpy as np

from streams.events.schema import Appointment, Enrolled, Event, Medication, WeighIn
from streams.monitor.programs import Programs
from streams.monitor.settings import Program


class _Habit(NamedTuple):
    gap: int
    visits: int
    days: int


class GapSurvey:
    def __init__(self) -> None:
        self.named: dict[str, str] = {}  # each person's program, where it is known
        self._habits: dict[str, _Habit] = {}
        self._treated: set[str] = set()

    def add(self, events: Iterable[Event]) -> None:
        """Give each person's events in one call."""
        seen: defaultdict[str, dict[int, bool]] = defaultdict(dict)
        for event in events:
            visit = isinstance(event, Appointment) and event.status == "attended"
            if visit or isinstance(event, WeighIn):
                day = datetime.fromisoformat(event.time).toordinal()  # as it is written will do
                days = seen[event.participant_id]
                days[day] = visit or days.get(day, False)
            elif isinstance(event, Enrolled) and event.program:
                self.named[event.participant_id] = event.program
            elif isinstance(event, Medication):
                self._treated.add(event.participant_id)
        for id, days in seen.items():
            if len(days) > 2:
                # The gap in which a typical day falls: a fortnight of daily weights does not
                # outvote a year of visits.
                gaps = np.sort(np.diff(sorted(days)))
                typical = gaps[np.searchsorted(gaps.cumsum(), gaps.sum() / 2)]
                self._habits[id] = _Habit(int(typical), sum(days.values()), len(days))

    @property
    def unnamed(self) -> list[str]:
        """Those whose events name no program, though an earlier import's may have."""
        return [id for id in self._habits if id not in self.named]

    def advice(self, programs: Programs) -> str | None:
        of = programs.of
        habits: defaultdict[str, list[_Habit]] = defaultdict(list)
        for id, habit in self._habits.items():
            habits[of(self.named.get(id)).name].append(habit)
        treated = Counter(of(self.named.get(id)).name for id in self._treated & set(self._habits))
        lines = []
        for name, own in sorted(habits.items()):
            chosen, gap = of(name).program, float(np.median([each.gap for each in own]))
            fitting = _fitting(gap, by_visits=sum(2 * h.visits - h.days for h in own) > 0)
            why = f"are typically seen every {'day' if gap == 1 else f'{gap:g} days'}"
            if 2 * treated[name] > len(own):
                fitting, why = ["glp1"], "are mostly treated with a drug"
            if chosen in fitting or chosen == "glp1":  # any gap suits that one
                continue
            where, change = f"in {name}", f"Set that program's preset to {fitting[0]}"
            if name == chosen == of(None).name:
                where, change = "here", f'Set program = "{fitting[0]}" in weighpoint.toml'
            lines.append(
                f"People {where} {why}, which fits the "
                f"{fitting[0]} preset better than {chosen}. {change}."
            )
        return " ".join(lines) or None


def _fitting(gap: float, *, by_visits: bool) -> list[Program]:
    """The best comes first."""
    if gap < 5:
        return ["online"]
    if gap > 35:
        return ["clinic"]
    if by_visits:
        return ["group"]
    return ["online", "group"] if gap < 12 else ["clinic", "group"]
