"""Whether someone is still in the program, on any day, from what their header says."""

from functools import cache
from typing import Any, Final, Literal, Protocol, get_args

import numpy as np

from streams.monitor.ragged import Bools, Ints, first_match
from streams.monitor.settings import Settings

Status = Literal["exited", "paused", "dropped_out", "completed", "lapsed", "active"]
STATUSES: Final[tuple[Status, ...]] = get_args(Status)


class Columns(Protocol):
    def __getitem__(self, name: str, /) -> Any: ...


@cache
def among(statuses: tuple[Status, ...]) -> Bools:
    """Index it with statuses, to learn which are among these."""
    return np.array([status in statuses for status in STATUSES])


def status_on(known: Columns, today: Ints, rules: Settings) -> Ints:
    """As an index into STATUSES."""
    judged, end, excused_to = today - rules.entry_lag_days, known["end"], known["excused_to"]
    lapses_on, drops_on = known["lapses_on"], known["drops_on"]
    left_early = (lapses_on <= end) & (excused_to <= end) & ~known["completer"]
    return first_match(
        known["exited_on"] <= today,
        known["paused_until"] >= today,
        (judged >= drops_on) & (drops_on <= end) | (judged > end) & left_early,
        (today > end) & ~left_early,
        (judged >= lapses_on) & (judged > excused_to),
    )
