"""A batch of people as they stand on a day, read from their headers alone."""

from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from streams.monitor.attendance.status import Columns, Status, among, status_on
from streams.monitor.outages import Outages, no_outages
from streams.monitor.ragged import NEVER, Bools, Ints
from streams.monitor.settings import Settings
from streams.monitor.states import States


class Day:
    """`day["since"]` is that field of every header. Rules, features and models read only this."""

    def __init__(
        self,
        states: States,
        today: Ints,
        rules: Settings,
        *,
        over: bool,
        outages: Outages = no_outages,
    ) -> None:
        """`today` is each person's own calendar day, and `over` says that it has ended."""
        self.states, self.today, self.rules, self.size = states, today, rules, len(states)
        self.over, self.outages = over, outages
        self._columns: dict[str, NDArray[Any]] = {}
        self.status = status_on(self, today, rules)
        self.known_day: Ints = known_day(self, today, over)
        # Those who can have alerts and scores.
        self.followed: Bools = self.has_status("active", "lapsed") & (self["start"] < NEVER)

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._columns:
            column = self.states.headers[name]
            wide = {"i": np.int64, "f": np.float64}.get(column.dtype.kind, column.dtype)
            self._columns[name] = column.astype(wide)
        return self._columns[name]

    def has_status(self, *statuses: Status) -> Bools:
        return among(statuses)[self.status]

    @property
    def ongoing(self) -> Bools:
        """Those about whom another day can change anything, though no event comes."""
        waiting = self.has_status("paused") | (self["episode_until"] < NEVER)
        ongoing: Bools = self.followed | waiting
        return ongoing


@register_jitable
def known_day(known: Columns, today: Any, over: bool) -> Any:
    """At breakfast nobody has missed today yet. Models learn from whole days, so they see
    yesterday until today has news."""
    return today - ((known["last_news"] < today) & (known["start"] < today) & (not over))
