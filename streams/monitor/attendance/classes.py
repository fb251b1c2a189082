"""When each class meets. A class is a group that has a calendar."""

from collections.abc import Mapping
from typing import Any
from zlib import crc32

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray


class ClassCalendar(Struct, frozen=True):
    """Days are in order. Staff enter the sessions; the rest follows from members' visits."""

    sessions: tuple[int, ...] = ()
    entered: tuple[int, ...] = ()  # the sessions whose attendance has been entered
    awaited: tuple[int, ...] = ()  # the others, where anybody is expected at them
    behind: tuple[tuple[int, int], ...] = ()  # (entered session, code of a coach who has not yet)
    marked: tuple[tuple[int, int], ...] = ()  # (entered session, its marks), if coaches share it


class Classes:
    """Every calendar end to end, a row for each, so that a batch finds its own at once."""

    def __init__(self, calendars: Mapping[int, ClassCalendar]) -> None:
        """They are given by the code of their group."""
        self.calendars = calendars
        # Last comes an empty row, for whoever has no calendar.
        rows = [*(calendars[code] for code in sorted(calendars)), ClassCalendar()]
        self._codes = np.array([*sorted(calendars), 1 << 32])
        self._checksums = np.array([*(crc32(repr(row).encode()) for row in rows[:-1]), 0])
        self.bounds = np.cumsum([0, *(len(row.sessions) for row in rows)])
        self.day = np.array([day for row in rows for day in row.sessions], np.int64)
        self._entered = np.array([day in row.entered for row in rows for day in row.sessions], bool)
        self._behind = [
            (first + row.sessions.index(day)) << 32 | coach
            for first, row in zip(self.bounds.tolist(), rows, strict=False)
            for day, coach in row.behind
            if day in row.sessions
        ]

    def entered(self, at: NDArray[np.int64], coaches: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Whether the session at each position of `day` is entered for that coach's people."""
        is_behind = np.isin(at << 32 | coaches, self._behind)
        entered: NDArray[np.bool_] = self._entered[at] & ~is_behind
        return entered

    def rows(self, groups: NDArray[Any]) -> NDArray[np.int64]:
        rows = self._codes.searchsorted(groups)
        return np.where(self._codes[rows] == groups, rows, len(self.calendars))

    def checksums(self, groups: NDArray[Any]) -> NDArray[np.int64] | int:
        """Each differs whenever that group's calendar does, so that a digest can tell."""
        return self._checksums[self.rows(groups)] if self.calendars else 0


NO_CLASSES = Classes({})
