"""Plays a history day by day through the monitor, in memory. Each day sees only its past."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from streams.events.schema import Appointment, Enrolled, Event
from streams.events.times import stamp
from streams.monitor.assess import Assessment, Scorer, assess
from streams.monitor.feeds import Census, Stop, holding
from streams.monitor.history import History, Outcome
from streams.monitor.participant import Participant
from streams.monitor.ragged import NEVER, NONE
from streams.monitor.rules import Rules

_BATCH = 1024


class Replay:
    def __init__(
        self,
        events: Iterable[Event],
        rules: Rules,
        score: Scorer,
        last_day: int | None = None,
        *,
        alerts: bool = True,
    ) -> None:
        """Without `last_day`, it ends on the last day on which something happened."""
        self.rules, self._score, self._alerts = rules, score, alerts
        self.stops: list[Stop] = []  # feeds that had stopped by the end of the day last played
        self.participants: dict[str, Participant] = {}
        self.outcomes: Counter[Outcome] = Counter()
        self.troubled: list[tuple[Event, Outcome]] = []  # conflicts and overflows

        own: defaultdict[str, list[Event]] = defaultdict(list)
        for event in events:
            own[event.participant_id].append(event)
        self._arrivals: defaultdict[int, list[Event]] = defaultdict(list)
        happened = NONE
        for theirs in own.values():
            for day, event in _arrival_days(theirs, rules.timezone):
                self._arrivals[day].append(event)
                if not _is_plan(event):
                    happened = max(happened, day)
        first_day = min(self._arrivals, default=NEVER)
        if last_day is None:
            last_day = max(happened, first_day) if self._arrivals else NONE
        self.days = range(first_day, last_day + 1)

    def play(self) -> Iterator[tuple[int, list[Participant], Assessment]]:
        """Yields each batch as assessed at the end of its day."""
        due: defaultdict[int, set[str]] = defaultdict(set)
        for day in self.days:
            ids = sorted(due.pop(day, set()) | self._receive(day))
            census, hold = Census(day + 1, self.rules), holding(self.stops)
            for begin in range(0, len(ids), _BATCH):
                batch = [self.participants[id] for id in ids[begin : begin + _BATCH]]
                today, ready = np.full(len(batch), day), np.full(len(batch), self._alerts)
                assessment = assess(
                    batch, today, self.rules, self._score, day_over=True, ready=ready, hold=hold
                )
                if self._alerts:
                    census.add(batch, assessment.cohort.records)
                for participant, next_day in zip(batch, assessment.next_day.tolist(), strict=True):
                    due[next_day].add(participant.id)
                yield day, batch, assessment
            self.stops = census.stops()

    def _receive(self, day: int) -> set[str]:
        ids = set()
        for event in self._arrivals.pop(day, ()):
            id = event.participant_id
            if id not in self.participants:
                self.participants[id] = Participant(History(id, self.rules.timezone))
            outcome = self.participants[id].history.add(event)
            self.outcomes[outcome] += 1
            if outcome in (Outcome.CONFLICT, Outcome.OVERFLOW):
                self.troubled.append((event, outcome))
            ids.add(id)
        for id in ids:
            self.participants[id].history.follow_zone(self.rules.timezone)
        return ids


def _is_plan(event: Event) -> bool:
    if isinstance(event, Enrolled):
        return event.details_only  # dated when it was read, for want of a date
    return isinstance(event, Appointment) and event.status in ("scheduled", "cancelled")


def _arrival_days(events: list[Event], program_zone: str) -> Iterator[tuple[int, Event]]:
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
