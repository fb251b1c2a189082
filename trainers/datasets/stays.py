"""How each stay in the program ended, or how long it is known to have lasted."""

from dataclasses import dataclass, field
from typing import NamedTuple

from streams.events.profile import Values, slug
from streams.monitor.activity import Status
from streams.monitor.episode import Episode
from streams.monitor.patterns import NO_PATTERN
from streams.monitor.ragged import NEVER
from trainers.options import Options


class Ending(NamedTuple):
    day: int
    left: bool
    completed: bool = False  # if neither, nothing is known after `day`


@dataclass(slots=True)
class Stay:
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

    def see(self, day: int, status: Status, due: int, end: int, episode: Episode) -> None:
        if status != self.status:
            self.status, self.status_since = status, day
        if episode.start != self.start:  # a screening weight came before the enrolment
            self.fortnight = {}
        self.start, self.end, self.due = episode.start, end, due
        self.exit_reason = episode.exit_reason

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


def is_among(reason: str | None, reasons: tuple[str, ...]) -> bool:
    """`Moved away` is among those that hold `moved`."""
    return any(f"{slug(reason or '')}_".startswith(f"{slug(each)}_") for each in reasons)
