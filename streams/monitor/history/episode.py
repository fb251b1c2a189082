"""An episode is someone's time in a program from one enrolment. It is read from their notes."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from msgspec import Struct

from streams.events.schema import Enrolled, Exited, Medication, Paused, Profile, Resumed
from streams.events.times import to_day
from streams.monitor.history.timeline import Milestone
from streams.monitor.ragged import NEVER, NONE
from streams.monitor.settings import Settings

NAME_FIELDS = ("name", "full_name", "first_name", "last_name")


class Episode(Struct, gc=False):
    first_day: int = NONE  # entries before it belong to an earlier episode
    began: int = NEVER  # the day of its first event
    starts_on: int | None = None
    ends_on: int | None = None
    exited_on: int = NEVER
    exit_reason: str | None = None
    paused_until: int = NONE  # the last day of the latest pause
    resumed_on: int = NONE  # the day from which absence counts again
    treated_from: int = NEVER  # the day of the first supply of a drug
    supplied_on: int = NONE  # the day of the latest
    supply_ends: int = NEVER  # the first day with none left, unless that is unknown or they stopped
    supplies: tuple[Medication, ...] = ()
    coach: str | None = None
    group: str | None = None
    joined_on: int = NONE  # the day on which they last left or changed their group
    program: str | None = None  # as their enrolment names it
    moved_on: int = NONE  # the day on which they enrolled in this program from another
    profile: Profile = {}

    @property
    def start(self) -> int:
        """The day from which the clocks run."""
        return self.began if self.starts_on is None else self.starts_on

    @property
    def name(self) -> str | None:
        name, full_name, first, last = map(self.profile.get, NAME_FIELDS)
        if name or full_name:
            return str(name or full_name)
        return f"{first or ''} {last or ''}".strip() if first or last else None

    def end(self, rules: Settings) -> int:
        return self.end_after(rules.length_days)

    def end_after(self, length: int | None) -> int:
        if self.ends_on is not None:
            return self.ends_on
        return min(max(self.start, self.moved_on) + length, NEVER) if length else NEVER

    def days(self, rules: Settings) -> tuple[int, ...]:
        """In the order of DAYS."""
        clocks = self.start, self.end(rules), self.exited_on, self.paused_until, self.resumed_on
        return self.first_day, *clocks, self.treated_from, self.supply_ends, self.joined_on


DAYS = (
    *("first_day", "start", "end", "exited_on", "paused_until", "resumed_on"),
    *("treated_from", "supply_ends", "joined_on"),
)


@lru_cache(maxsize=1024)
def program_key(name: str) -> str:
    """`GLP-1` and `glp1` are one program."""
    return "".join(filter(str.isalnum, name.casefold()))


def current_episode(
    timeline: Sequence[Milestone],
    first_entry: int,
    today: int,
    rules: Settings,
    dropped_out: Callable[[Episode, int], bool],
) -> Episode:
    episode = Episode(began=first_entry)
    for day, note in timeline:
        episode.began = min(episode.began, day)
        if day > today:
            break
        if isinstance(note, Enrolled):
            if not note.details_only:
                was_in, length = _program(episode.program, rules)
                moves = _program(note.program or episode.program, rules)[0] != was_in
                if (
                    episode.exited_on <= day
                    or episode.end_after(length) < day
                    or dropped_out(episode, day)
                ):
                    episode = _after(episode, day)
                elif moves and episode.starts_on is not None and episode.starts_on < day:
                    episode.moved_on, episode.ends_on = day, None
                if episode.starts_on is None:  # a screening weight does not start the clocks
                    episode.starts_on = day
            has_had_group = episode.group or episode.joined_on != NONE
            if has_had_group and note.group_after(episode.group) != episode.group:
                episode.joined_on = day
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
        elif isinstance(note, Medication):
            _treat(episode, day, note)
    return episode


def _after(old: Episode, day: int) -> Episode:
    kept = ("coach", "group", "joined_on", "program", "profile")
    return Episode(day, day, **{name: getattr(old, name) for name in kept})


def _program(named: str | None, rules: Settings) -> tuple[str, int | None]:
    """The key and the length of the program that someone with this enrolment falls under."""
    key, every = program_key(named or ""), rules.lengths or ((rules.name, rules.length_days),)
    return next((each for each in every if each[0] == key), every[0])


def _treat(episode: Episode, day: int, note: Medication) -> None:
    drugs = [_drug(each) for each in episode.supplies]
    if note.status == "stopped":
        # After a switch, the old drug's stop does not end treatment with the new one.
        of_another = note.drug and drugs and _drug(note) != drugs[-1]
        if not (of_another and (_drug(note) in drugs or day == episode.supplied_on)):
            episode.supply_ends = NEVER
        return
    same = drugs[-1:] == [_drug(note)] and episode.supplies[-1].dose_mg == note.dose_mg
    again = same and day == episode.supplied_on and episode.supply_ends < NEVER
    if again and note.days_supply in (None, episode.supplies[-1].days_supply):
        return  # one supply, which both a coach and the pharmacy's table have stated
    # Someone who refills early uses up the old supply first, unless the drug or dose has changed.
    begins = max(day, episode.supply_ends) if same and episode.supply_ends < NEVER else day
    episode.supply_ends = min(begins + (note.days_supply or NEVER), NEVER)
    episode.supplied_on = day
    episode.treated_from = min(episode.treated_from, day)
    episode.supplies += (note,)


def _drug(note: Medication) -> str:
    return (note.drug or "").strip().casefold()


def _update(episode: Episode, details: Enrolled) -> None:
    if details.starts_on:
        episode.starts_on = to_day(details.starts_on)
    if details.ends_on:
        episode.ends_on = min(to_day(details.ends_on), NEVER)
    episode.coach = details.coach or episode.coach
    episode.group = details.group_after(episode.group)
    episode.program = details.program or episode.program
    episode.profile = episode.profile | details.profile
