"""Plays a history day by day through the monitor, in memory. Each day sees only its past."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial

import numpy as np

from streams.events.schema import Appointment, Enrolled, Event
from streams.events.times import stamp
from streams.monitor.caution import Caution
from streams.monitor.feeds import Census, Stop
from streams.monitor.history.add import CONFLICT, OUTCOMES, OVERFLOW, News, Outcome, add
from streams.monitor.judge import Judged, Scorer
from streams.monitor.outages import Outage, Outages, SignalCensus
from streams.monitor.participant import Participant, participants
from streams.monitor.programs import Programs
from streams.monitor.ragged import NEVER, NONE, Ints
from streams.monitor.settings import Settings
from streams.monitor.states import States
from streams.monitor.step import Stepped, step

_BATCH = 8192


class _Stops:
    """Found only when they are asked for: on most days, no alert about absence is due."""

    def __init__(self, today: int) -> None:
        self._today, self.among = today, list[tuple[States, Settings]]()

    def __iter__(self) -> Iterator[Stop]:
        return iter(self._found)

    @cached_property
    def _found(self) -> list[Stop]:
        census = Census(self._today)
        for states, rules in self.among:
            census.add(states, rules)
        return census.stops()


class _Outages:
    """Found only when they are asked for: most models read no signal."""

    def __init__(self, everyone: Callable[[], States], today: int, programs: Programs) -> None:
        self._everyone, self._today, self._programs = everyone, today, programs
        self._found: dict[tuple[str, ...], list[Outage]] = {}

    def __call__(self, signals: Sequence[str]) -> list[Outage]:
        if (key := tuple(signals)) not in self._found:
            census, states = SignalCensus(self._today, signals), self._everyone()
            for rules, who in self._programs.as_judged(states):
                census.add(states.take(who), rules)
            self._found[key] = list(census.outages())
        return self._found[key]


class Replay:
    def __init__(
        self,
        events: Iterable[Event],
        programs: Programs,
        score: Scorer,
        last_day: int | None = None,
        *,
        alerts: bool = True,
    ) -> None:
        """Without `last_day`, it ends on the last day on which something happened."""
        self.programs, self._score, self._alerts = programs, score, alerts
        self._stops = _Stops(NONE)
        self.outcomes: Counter[Outcome] = Counter()
        self.troubled: list[tuple[Event, Outcome]] = []  # conflicts and overflows

        own: defaultdict[str, list[Event]] = defaultdict(list)
        for event in events:
            own[event.participant_id].append(event)
        self.states = States.blank(sorted(own), programs.timezone)
        self._seen = np.zeros(len(own), bool)

        # For each day: whose events arrive, and the events.
        self._arrivals: defaultdict[int, tuple[list[int], list[Event]]] = defaultdict(
            lambda: ([], [])
        )
        happened = NONE
        for person, id in enumerate(self.states.ids):
            for day, event in arrival_days(own[id], programs.timezone):
                owners, arriving = self._arrivals[day]
                owners.append(person)
                arriving.append(event)
                if day > happened and not _is_plan(event):
                    happened = day
        first_day = min(self._arrivals, default=NEVER)
        if last_day is None:
            last_day = max(happened, first_day) if self._arrivals else NONE
        self.days = range(first_day, last_day + 1)

    @property
    def stops(self) -> list[Stop]:
        """The feeds that had stopped by the end of the day last played."""
        return list(self._stops)

    @property
    def participants(self) -> dict[str, Participant]:
        """Those who had an event by the day last played, in order of id."""
        return {
            each.id: each for each in participants(self.states.take(np.flatnonzero(self._seen)))
        }

    def play(self) -> Iterator[tuple[int, Ints, Judged]]:
        """Yields each batch, of one program, as judged at the day's end, and its places."""
        ongoing = np.zeros(len(self.states), bool)
        for day in self.days:
            owners, events = self._arrivals.pop(day, ([], []))
            owner = np.array(owners, np.int64)
            ongoing[owner] = self._seen[owner] = True
            due, stops = np.flatnonzero(ongoing), _Stops(day + 1)
            outages = _Outages(partial(self._with, due, events, owner), day, self.programs)
            for who in (due[first : first + _BATCH] for first in range(0, len(due), _BATCH)):
                theirs = slice(*owner.searchsorted([who[0], who[-1] + 1]))
                news = _news(day, events[theirs], who.searchsorted(owner[theirs]))
                stepped = self._step(day, who, news, outages)
                for places, judged in stepped.parts:
                    ongoing[who[places]] = judged.day.ongoing
                    if self._alerts:
                        stops.among.append((judged.states, judged.day.rules))
                    yield day, who[places], judged
            self._stops = stops

    def _with(self, who: Ints, events: list[Event], owner: Ints) -> States:
        """Their states with a day's events added, before any is judged."""
        states = self.states.take(who)
        add(states, _news(0, events, who.searchsorted(owner)), self.programs.timezone)
        return states

    def _step(self, day: int, who: Ints, news: News, outages: Outages) -> Stepped:
        caution = Caution(stops=self._stops) if self._alerts else None
        states, noon = self.states.take(who), _noon(day)
        stepped = step(
            states, news, noon, self.programs, self._score, caution, end_of=day, outages=outages
        )
        self.states.put(who, stepped.states)

        outcome = stepped.added.outcome
        self.outcomes.update(OUTCOMES[outcome].tolist())
        for i in np.flatnonzero((outcome == CONFLICT) | (outcome == OVERFLOW)).tolist():
            self.troubled.append((news.events[i], OUTCOMES[outcome[i]]))
        return stepped


def _noon(day: int) -> float:
    """Only the days between two such moments matter."""
    return (day + 0.5) * 86_400


def _news(day: int, events: list[Event], owner: Ints) -> News:
    return News(events, owner, np.full(len(owner), _noon(day)), owner >= 0)


def _is_plan(event: Event) -> bool:
    if isinstance(event, Enrolled):
        return event.details_only  # dated when it was read, for want of a date
    return isinstance(event, Appointment) and event.status in ("scheduled", "cancelled")


def arrival_days(events: list[Event], program_zone: str) -> Iterator[tuple[int, Event]]:
    """The day on which each of one person's events would have been known."""
    enrolments = [
        (stamp(e.time), e.timezone) for e in events if isinstance(e, Enrolled) and e.timezone
    ]
    own_zone = max(enrolments)[1] if enrolments else None
    days = [stamp(e.time).day(own_zone or e.timezone or program_zone) for e in events]
    visits = sorted({d for d, e in zip(days, events, strict=True) if isinstance(e, Appointment)})
    previous_visit = dict(zip(visits, [min(days), *visits], strict=False))
    for day, event in zip(days, events, strict=True):
        # A booking carries the day of the visit. It is taken as made at the visit before.
        booking = isinstance(event, Appointment) and event.status == "scheduled"
        yield (previous_visit[day] if booking else day), event
