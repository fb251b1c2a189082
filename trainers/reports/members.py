"""What a diabetes-prevention program counts of each episode: sessions, weights and HbA1c."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from streams.events.profile import OWN, field_of, read_profile, slug
from streams.events.schema import Appointment, Enrolled, Event, Measurement
from streams.events.times import to_date
from streams.monitor.cohort import Cohort
from streams.monitor.history.episode import Episode
from streams.monitor.participant import Participant
from streams.monitor.ragged import NEVER, NONE
from trainers.reports.source import Source, days_of

_MOST_A_DAY = 2  # a session and a make-up
_BLOOD_TEST_COLUMNS = ("blood_test", "gluctest", "gestational_diabetes", "gdm")


class Session(NamedTuple):
    day: int
    minutes: float | None


@dataclass(frozen=True)
class Member:
    """Someone who has attended a session in one episode."""

    id: str
    episode: Episode
    sessions: list[Session]
    weights: list[tuple[int, float]]
    hba1c: list[tuple[int, float]]  # in percent
    moved: bool  # from another group

    @property
    def blood_test(self) -> bool | None:
        """Whether they were eligible by a blood test or by gestational diabetes, if it is known."""
        profile = read_profile(self.episode.profile)
        answers = [profile[OWN + name] for name in _BLOOD_TEST_COLUMNS if OWN + name in profile]
        return 1 in answers if answers else None


def latest_episodes(source: Source) -> Iterator[Member]:
    return _members(source.cohort, [(each, NEVER) for each in source.participants])


def earlier_episodes(source: Source) -> Iterator[Member]:
    """Of those who enrolled again. A person's most recent comes first."""
    cohort, people = source.cohort, source.participants
    while len(again := np.flatnonzero(cohort.day["first_day"] > NONE)):
        people, until = [people[i] for i in again.tolist()], cohort.day["first_day"][again]
        cohort = Cohort(cohort.states.take(again), until - 1, source.rules)
        yield from _members(cohort, list(zip(people, until.tolist(), strict=True)))


def _members(cohort: Cohort, people: Sequence[tuple[Participant, int]]) -> Iterator[Member]:
    """Each of the cohort's people comes with the day on which their next episode began."""
    for i, (participant, until) in enumerate(people):
        episode, history = cohort.episode(i), participant.history
        episode = replace(episode, exited_on=min(episode.exited_on, until))
        days, (weighed_on, kg, *_) = days_of(history), cohort.pasts[i].weights
        in_force = np.flatnonzero(~history.void & (days >= episode.first_day) & (days < until))
        events = [(int(days[at]), history.stated[at]) for at in in_force]
        if sessions := _sessions(events):
            weighed = zip(weighed_on[weighed_on < until].tolist(), kg.tolist(), strict=False)
            groups = {e.group for _, e in events if isinstance(e, Enrolled) and e.group}
            tests, moved = sorted(_hba1c(events)), len(groups) > 1
            yield Member(participant.id, episode, sessions, list(weighed), tests, moved)


def _hba1c(events: list[tuple[int, Event]]) -> Iterator[tuple[int, float]]:
    """Under any spelling, and in either unit, that a profile may have it in."""
    for day, event in events:
        if isinstance(event, Measurement) and field_of(slug(event.kind)) == "hba1c":
            known = read_profile({event.kind: event.value})
            if "hba1c" in known:
                yield day, float(known["hba1c"])


def _sessions(events: list[tuple[int, Event]]) -> list[Session]:
    """Two sources on one day tell of the same session, so the one that tells most is taken.

    Of the visits that are marked as make-ups, one a week counts.
    """
    told = defaultdict[int, dict[str | None, list[float | None]]](dict)
    made_up, weeks_made_up = dict[int, list[float | None]](), set[tuple[int, int]]()
    for day, event in sorted(events, key=lambda each: each[0]):
        if not (isinstance(event, Appointment) and event.status == "attended"):
            continue
        if not event.make_up:
            told[day].setdefault(event.source, []).append(event.activity_minutes)
        elif (week := to_date(day).isocalendar()[:2]) not in weeks_made_up:
            weeks_made_up.add(week)
            made_up[day] = [event.activity_minutes]
    sessions = []
    for day in sorted({*told, *made_up}):
        sources = list(told[day].values()) or [[]]
        fullest = max(sources, key=lambda each: (len(each), sum(filter(None, each))))
        fullest += made_up.get(day, [])
        most_first = sorted(fullest, key=lambda minutes: -1 if minutes is None else minutes)[::-1]
        sessions += [Session(day, minutes) for minutes in most_first[:_MOST_A_DAY]]
    return sessions
