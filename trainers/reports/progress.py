"""Each person's way to the CDC's outcomes: what they have done, and what is still short."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from streams.events.times import add_months, in_words, to_date, to_day
from trainers.reports.members import Member, Session, latest_episodes
from trainers.reports.source import Source
from trainers.reports.standards import Standards

NEAR_SESSIONS, NEAR_POINTS, NEAR_DAYS = 2, 1, 31


@dataclass(frozen=True)
class Progress:
    member: Member
    start: int  # their class's first session
    today: int
    standards: Standards

    @property
    def who(self) -> str:
        return self.member.episode.name or self.member.id

    @property
    def last_day(self) -> int:
        return self.start + self.standards.year_days - 1

    @property
    def finished(self) -> bool:
        return self.today >= self.last_day

    @property
    def core_ends(self) -> int:
        return months_after(self.start, self.standards.core_months) - 1

    @property
    def completes_from(self) -> int:
        return months_after(self.start, self.standards.completer_months)

    @cached_property
    def sessions(self) -> list[Session]:
        return [each for each in self.member.sessions if self.start <= each.day <= self.last_day]

    @property
    def core_sessions(self) -> int:
        return sum(each.day <= self.core_ends for each in self.sessions)

    @cached_property
    def months(self) -> int:
        """Full months from the class's first session to their own last."""
        months = 0
        while months_after(self.start, months + 1) <= self.sessions[-1].day:
            months += 1
        return months

    @cached_property
    def weights(self) -> list[float]:
        return [kg for day, kg in self.member.weights if self.start <= day <= self.last_day]

    @property
    def lost_percent(self) -> float:
        kg = self.weights
        return round(100 * (1 - kg[-1] / kg[0]), 9) if kg else math.nan

    @property
    def lost_shown(self) -> float:
        """Rounded down: 4.96% must not read as 5.0%."""
        return float(np.floor(round(10 * self.lost_percent, 6)) / 10)

    @cached_property
    def hba1c_fall(self) -> float:
        """From the last test by the first session, or else the next one, to the year's last."""
        earliest = self.start - self.standards.year_days
        tests = [(day, each) for day, each in self.member.hba1c if earliest <= day <= self.last_day]
        tests = tests[max(sum(day <= self.start for day, _ in tests) - 1, 0) :]
        if not tests or tests[0][0] == tests[-1][0]:
            return math.nan
        return round(tests[0][1] - tests[-1][1], 9)

    @cached_property
    def minutes(self) -> list[float]:
        return [each.minutes for each in self.sessions if each.minutes is not None]

    @property
    def mean_minutes(self) -> float:
        return sum(self.minutes) / len(self.minutes) if self.minutes else math.nan

    @property
    def completer(self) -> bool:
        return not self._core_short and self.months >= self.standards.completer_months

    @property
    def reduced_risk(self) -> bool:
        return self._loss_short == 0 or self.hba1c_fall >= self.standards.hba1c_points

    @property
    def can_complete(self) -> bool:
        exited = self.member.episode.exited_on <= self.today
        too_late = self._core_short and self.today > self.core_ends
        return not (self.finished or exited or too_late)

    @property
    def nearly_there(self) -> bool:
        if not self.can_complete or (self.completer and self.reduced_risk):
            return False
        if self._core_short:  # their last chance to become a completer is in sight
            return self._core_short <= NEAR_SESSIONS and self.today >= self.core_ends - NEAR_DAYS
        near = self._loss_short <= NEAR_POINTS or 0 < self._many_short <= NEAR_SESSIONS
        return (near or self.reduced_risk) and self.today >= self.completes_from - NEAR_DAYS

    @property
    def short(self) -> str:
        return "; ".join(self._lacks())

    @property
    def result(self) -> str:
        if not self.short:
            return "Completer, with reduced risk"
        said = f"{'needs' if self.can_complete else 'needed'} {self.short}"
        return f"Completer; {said}" if self.completer else said[0].upper() + said[1:]

    def _lacks(self) -> Iterator[str]:
        if self._core_short:
            yield f"{_more(self._core_short)} by {in_words(to_date(self.core_ends))}"
        if self.months < self.standards.completer_months:
            if self.can_complete and self.today >= self.completes_from:
                yield f"a session by {in_words(to_date(self.last_day))}"
            else:
                yield f"a session from {in_words(to_date(self.completes_from))} on"
        if self.reduced_risk:
            return
        if math.isnan(self.lost_percent):
            yield "a weight"
        else:
            points = math.ceil(round(10 * self._loss_short, 6)) / 10  # 0.01 must not read as 0.0
            other_way = f", or {_more(self._many_short)}" if self._many_short else ""
            yield f"{points:.1f}% more lost{other_way}"

    @property
    def _core_short(self) -> int:
        return max(self.standards.completer_sessions - self.core_sessions, 0)

    @property
    def _many_short(self) -> int:
        """The further sessions that would make the loss that they have enough, if any would."""
        if self.lost_percent >= self.standards.lesser_loss_percent:
            return max(self.standards.many_sessions - len(self.sessions), 0)
        return 0

    @property
    def _loss_short(self) -> float:
        asked = self.standards
        active = (
            len(self.minutes) >= asked.active_sessions and self.mean_minutes >= asked.active_minutes
        )
        less_will_do = active or len(self.sessions) >= asked.many_sessions
        needed = asked.lesser_loss_percent if less_will_do else asked.loss_percent
        return 0 if self.lost_percent >= needed else needed - self.lost_percent


def progress_of(
    source: Source, standards: Standards, earlier: Sequence[Member] = ()
) -> list[Progress]:
    """For everyone with a session in their class's year. Without a group, each is their own.

    `earlier` adds episodes that people have left and followed with another.
    """
    groups = defaultdict[tuple[str, str], list[Member]](list)
    for member in (*latest_episodes(source), *earlier):
        group, alone = member.episode.group, f"{member.id} {member.episode.first_day}"
        groups[(group, "") if group else ("", alone)].append(member)
    found: dict[object, Progress] = {}
    for key, members in sorted(groups.items()):
        starts = _class_starts(members, standards)
        for member in members:
            joined = member.sessions[-1 if member.moved else 0].day
            start = starts[max(bisect_right(starts, joined) - 1, 0)]
            # Whoever left and came back to the same class is in it once, by their latest episode.
            found.setdefault(
                (key, start, member.id), Progress(member, start, source.last_day, standards)
            )
    return [each for each in found.values() if each.sessions]


@cache
def months_after(day: int, months: int) -> int:
    return to_day(add_months(to_date(day), months))


def _class_starts(members: list[Member], standards: Standards) -> list[int]:
    """The first session of each class that has had this group's name, such as each year's Monday.

    Someone who moved in brings earlier sessions along. If most did, the group was only renamed.
    """
    own = [each for each in members if not each.moved]
    starts: list[int] = []
    for day in sorted(
        each.sessions[0].day for each in (own if 2 * len(own) > len(members) else members)
    ):
        if not starts or day >= months_after(starts[-1], standards.completer_months):
            starts.append(day)
    return starts


def _more(sessions: int) -> str:
    return f"{sessions} more session{'s' * (sessions != 1)}"
