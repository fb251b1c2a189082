"""A participant's current stay in the program, read from their enrolments, pauses and exits."""

from collections.abc import Callable
from functools import lru_cache

from msgspec import Struct

from streams.events.schema import Enrolled, Exited, Note, Paused, Profile, Resumed
from streams.events.times import DAY_MS, Clock, stamp, to_day
from streams.monitor.history import History
from streams.monitor.ragged import NEVER, NONE
from streams.monitor.rules import Rules


class Episode(Struct):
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
    profile: Profile = {}  # shared with the note that gave it, so never changed in place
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
    for moment, _, _, note in _timeline(history):
        if (day := moment // DAY_MS) < episode.began:
            episode.began = day
        if day > today:
            episode.more_to_come = True
        elif isinstance(note, Enrolled) and note.details_only:
            _update(episode, note)
        elif isinstance(note, Enrolled):
            ended = episode.exited_on <= day or episode.end(rules) < day
            if ended or dropped_out(history, episode, day):
                episode = Episode(
                    day, day, coach=episode.coach, group=episode.group, profile=episode.profile
                )
            if episode.starts_on is None:  # a screening weight before it does not start the clocks
                episode.starts_on = day
            _update(episode, note)
        elif isinstance(note, Paused):
            until = min(to_day(note.until), NEVER) if note.until else NEVER
            if episode.paused_until < NEVER:  # a short pause inside a long one does not end it
                until = max(until, episode.paused_until)
            episode.paused_until = until
            if day <= episode.end(rules):
                episode.resumed_on = until
        elif isinstance(note, Resumed) and episode.paused_until >= day:
            episode.paused_until, episode.resumed_on = day - 1, min(day, episode.resumed_on)
        elif isinstance(note, Exited) and episode.exited_on == NEVER:
            episode.exited_on, episode.exit_reason = day, note.reason
    return episode


_SAME_DAY_ORDER = {Enrolled: 0, Paused: 1, Resumed: DAY_MS - 2, Exited: DAY_MS - 1}


def _timeline(history: History) -> list[tuple[int, int, int, Note]]:
    """Without a time of day, things begin in the morning and end at night."""
    timed = []
    for place, note in enumerate(history.notes):
        if (rank := _SAME_DAY_ORDER.get(type(note))) is not None:
            local = _moment(note.time, history.zone_for(note.timezone), rank)
            timed.append((local, rank, place, note))
    timed.sort()
    return timed


@lru_cache(maxsize=16_384)
def _moment(time: str, zone: str, rank: int) -> int:
    when = stamp(time)
    return when.local_ms(zone) + rank * (when.clock == Clock.DATE)


def _update(episode: Episode, note: Enrolled) -> None:
    if note.starts_on:
        episode.starts_on = to_day(note.starts_on)
    if note.ends_on:
        episode.ends_on = min(to_day(note.ends_on), NEVER)
    episode.coach = note.coach or episode.coach
    episode.group = note.group or episode.group
    episode.profile = episode.profile | note.profile if episode.profile else note.profile
