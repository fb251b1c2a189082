"""How each episode ended, or how long it is known to have lasted."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from streams.events.profile import Values, slug
from streams.monitor.attendance.status import STATUSES, Status
from streams.monitor.day import Day
from streams.monitor.ragged import NEVER, NONE, Bools, Ints
from streams.monitor.weight.patterns import NO_PATTERN
from trainers.options import Options

YEAR = 365

Columns = dict[str, np.ndarray]


class Ending(NamedTuple):
    day: int
    left: bool
    completed: bool = False  # if neither, nothing is known after `day`


@dataclass(slots=True)
class SeenEpisode:
    """One episode of one participant, as a replay has seen it so far."""

    person: str
    start: int = NEVER
    end: int = NEVER
    status: Status = "active"
    status_since: int = NEVER
    due: int = NEVER
    exit_reason: str | None = None
    pattern: int = NO_PATTERN
    profile: Values = field(default_factory=dict)  # at enrolment
    fortnight: dict[str, float] = field(default_factory=dict)  # on day 14

    @property
    def over(self) -> bool:
        """A return after this is a second try. It does not undo the dropout."""
        return self.status in ("exited", "dropped_out", "completed")

    def see(
        self, day: int, status: Status, start: int, due: int, end: int, exit_reason: str | None
    ) -> None:
        if status != self.status:
            self.status, self.status_since = status, day
        if start != self.start:  # a screening weight came before the enrolment
            self.fortnight = {}
        self.start, self.end, self.due, self.exit_reason = start, end, due, exit_reason

    def ending(self, last_day: int, options: Options) -> Ending:
        if self.status in ("dropped_out", "lapsed"):
            return Ending(self.due, left=True)
        if self.status == "exited":
            if is_among(self.exit_reason, options.excused_exits):
                return Ending(self.status_since, left=False)
            on_time = self.status_since >= self.end and not self.exit_reason
            if on_time or is_among(self.exit_reason, options.completing_exits):
                return Ending(self.status_since, left=False, completed=True)
            return Ending(min(self.due, self.status_since), left=True)
        if self.status == "paused":
            return Ending(self.status_since, left=False)
        return Ending(min(self.end, last_day), left=False, completed=self.end <= last_day)


class SeenEpisodes:
    """Every episode in a replay, brought up to date day by day."""

    def __init__(self, people: int) -> None:
        self.all: list[SeenEpisode] = []
        self._numbers: dict[tuple[str, int], int] = {}
        # For each person: their episode's number, whether it is over, and what was last seen of it.
        self._number, self._over = np.full(people, NONE), np.zeros(people, bool)
        self._seen = np.full((6, people), NONE - 1)

    def follow(self, today: int, who: Ints, day: Day) -> tuple[Ints, Bools]:
        """Their episodes' numbers, and which of those were over before today."""
        pattern = np.where(day["provisional"], NO_PATTERN, day["pattern"])
        now = np.array(
            [day["first_day"], day.status, day["start"], day["due"], day["end"], pattern]
        )
        was_over, changed = self._over[who], np.flatnonzero((now != self._seen[:, who]).any(axis=0))
        self._seen[:, who] = now
        for i, (first_day, status, start, due, end, found) in zip(
            changed.tolist(), now[:, changed].T.tolist(), strict=True
        ):
            id = day.states.ids[i]
            number = self._numbers.setdefault((id, first_day), len(self.all))
            if number == len(self.all):
                self.all.append(SeenEpisode(id))
            episode = self.all[number]
            was_over[i] = episode.over
            if not episode.over:
                reason = (
                    day.states.details_of(i).exit_reason if STATUSES[status] == "exited" else None
                )
                episode.see(today, STATUSES[status], start, due, end, reason)
                if found != NO_PATTERN and today <= start + YEAR:
                    episode.pattern = found
            self._number[who[i]], self._over[who[i]] = number, episode.over
        return self._number[who], was_over


def is_among(reason: str | None, reasons: tuple[str, ...]) -> bool:
    """`Moved away` is among those that hold `moved`."""
    return any(f"{slug(reason or '')}_".startswith(f"{slug(each)}_") for each in reasons)


def stacked(parts: list[Columns]) -> pd.DataFrame:
    """One table of what was noted on each day."""
    return pd.DataFrame({name: np.concatenate([p[name] for p in parts]) for name in parts[0]})
