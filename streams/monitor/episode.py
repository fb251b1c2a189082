"""A participant's current stay in the program, read from their enrolments, pauses and exits."""

from collections.abc import Callable

from msgspec import Struct

from streams.events.schema import Enrolled, Profile
from streams.monitor.history import History
from streams.monitor.ragged import NEVER, NONE
from streams.monitor.rules import Rules
from streams.monitor.timeline import Milestone


class Episode(Struct, gc=False):
    first_day: int = NONE  # entries before it belong to an earlier episode
    began: int = NEVER  # the day of its first event
    starts_on: int | None = None
    ends_on: int | None = None
    exited_on: int = NEVER
    exit_reason: str | None = None
    paused_until: int = NONE  # the last day of the latest pause
    resumed_on: int = NONE  # the day from which absence counts again
    coach: str | None = None
    group: str | None = None
    about: Profile = {}  # name and age; shared with the milestone that gave them, so never changed
    more_to_come: bool = False  # a note is dated after today

    @property
    def start(self) -> int:
        """The day from which the clocks run."""
        return self.began if self.starts_on is None else self.starts_on

    def end(self, rules: Rules) -> int:
        if self.ends_on is not None:
            return self.ends_on
        return min(self.start + rules.length_days, NEVER) if rules.length_days else NEVER


def current_episode(
    history: History,
    first_entry: int,
    today: int,
    rules: Rules,
    dropped_out: Callable[[History, Episode, int], bool],
) -> Episode:
    episode = Episode(began=first_entry)
    for milestone in history.timeline:
        kind, day = milestone.kind, milestone.day
        if day < episode.began:
            episode.began = day
        if day > today:
            episode.more_to_come = True
        elif kind == "details":
            _update(episode, milestone)
        elif kind == "enrolled":
            ended = episode.exited_on <= day or episode.end(rules) < day
            if ended or dropped_out(history, episode, day):
                episode = Episode(
                    day, day, coach=episode.coach, group=episode.group, about=episode.about
                )
            if episode.starts_on is None:  # a screening weight before it does not start the clocks
                episode.starts_on = day
            _update(episode, milestone)
        elif kind == "paused":
            until = NEVER if milestone.ends_on is None else min(milestone.ends_on, NEVER)
            if episode.paused_until < NEVER:  # a short pause inside a long one does not end it
                until = max(until, episode.paused_until)
            episode.paused_until = until
            if day <= episode.end(rules):
                episode.resumed_on = until
        elif kind == "resumed" and episode.paused_until >= day:
            episode.paused_until, episode.resumed_on = day - 1, min(day, episode.resumed_on)
        elif kind == "exited" and episode.exited_on == NEVER:
            episode.exited_on, episode.exit_reason = day, milestone.reason
    return episode


def _update(episode: Episode, details: Milestone) -> None:
    if details.starts_on is not None:
        episode.starts_on = details.starts_on
    if details.ends_on is not None:
        episode.ends_on = min(details.ends_on, NEVER)
    episode.coach = details.coach or episode.coach
    episode.group = details.group or episode.group
    episode.about = episode.about | details.about if episode.about else details.about


def whole_profile(history: History, today: int) -> Profile:
    notes, profile = history.notes, Profile()
    for milestone in history.timeline:
        if milestone.day <= today and isinstance(note := notes[milestone.note], Enrolled):
            profile |= note.profile
    return profile
