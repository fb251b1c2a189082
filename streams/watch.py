"""A look over everyone in the store, for what no batch can see: stopped feeds and totals."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import islice

from streams.events.times import day_at, to_day
from streams.monitor.alerts.decide import Hold
from streams.monitor.feeds import Census, Stop, holding
from streams.monitor.participant import AlertKind, Participant
from streams.monitor.records import Records
from streams.monitor.rules import Rules
from streams.store import lists, progress
from streams.store.contract import Store
from streams.store.people import count_up_to

_FRESH_SECONDS = 600
_FRESH_SECONDS_A_PERSON = 0.0005  # so that reading a million or more is a twentieth of the time
_QUICK_PEOPLE = 1000  # so few are read again after any change


@dataclass
class Survey:
    stops: list[Stop] = field(default_factory=list)
    statuses: Counter[str] = field(default_factory=Counter)
    patterns: Counter[str] = field(default_factory=Counter)  # of active people, as are the scores
    scores: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    unreadable: list[str] = field(default_factory=list)

    def count(self, participant: Participant) -> None:
        if summary := participant.summary:
            self.statuses[summary.status] += 1
            if summary.status == "active":
                self.patterns[summary.pattern or "unknown"] += 1
                for model, score in participant.scores.items():
                    self.scores[model].append(score)


class Watch:
    def __init__(
        self, store: Store, rules: Callable[[], Rules], read_to: Callable[[], float]
    ) -> None:
        self._store, self._rules, self._read_to = store, rules, read_to
        self._lock = threading.Lock()
        self._survey = Survey()
        self._basis: tuple[float, int, tuple[float | None, int]] | None = None
        self.batches = 0  # the engine counts them, since two may share a moment

    @property
    def stops(self) -> list[Stop]:
        """As last surveyed."""
        return self._survey.stops

    def notices(self) -> list[str]:
        return [stop.notice for stop in self.survey().stops]

    def hold(self, size: int, sweeping: bool) -> tuple[Hold, set[str]]:
        """Which of a batch's absence alerts wait, and who is left to the next sweep."""
        deferred, least = set[str](), self._rules().feed_people
        crowd = cache(lambda: count_up_to(self._store, lists.DUE, least) + size >= least)
        stops = cache(lambda: holding(self.survey().stops))

        def hold(participant: Participant, kind: AlertKind, onset: int) -> bool:
            if not crowd():
                return False
            # Whether old data shows one absence or a stopped feed is known once all of it is in.
            if not sweeping and participant.summary and onset < to_day(participant.summary.as_of):
                deferred.add(participant.id)
                return True
            return stops()(participant, kind, onset)

        return hold, deferred

    def survey(self) -> Survey:
        """Reads everyone, unless the last survey still holds."""
        with self._lock:
            moment, people = self._read_to(), self._store.count(lists.DUE)
            news = (self._store.marks().get(progress.LAST_EVENT), self.batches)
            if not self._holds(moment, people, news):
                self._survey, self._basis = self._take(moment), (moment, people, news)
            return self._survey

    def _holds(self, moment: float, people: int, news: tuple[float | None, int]) -> bool:
        if self._basis is None:
            return False
        then, people_then, news_then = self._basis
        zone = self._rules().timezone
        fresh_for = max(_FRESH_SECONDS, people * _FRESH_SECONDS_A_PERSON)
        if abs(moment - then) > fresh_for or day_at(moment, zone) != day_at(then, zone):
            return False
        if people < _QUICK_PEOPLE:
            return (people, news) == (people_then, news_then)
        return abs(people - people_then) < people / 10

    def _take(self, moment: float) -> Survey:
        rules, survey, ids = self._rules(), Survey(), self._store.participant_ids()
        census = Census(day_at(moment, rules.timezone), rules)
        while page := list(islice(ids, 500)):
            participants = []
            for id, stored in zip(page, self._store.load(page), strict=True):
                try:
                    if stored:
                        participants.append(Participant.from_parts(stored.bulk, stored.rest))
                except Exception:
                    survey.unreadable.append(id)
            try:
                census.add(participants, Records([each.history for each in participants]))
            except (ValueError, IndexError):  # someone's entries are torn; the engine finds whose
                survey.unreadable += page
            for participant in participants:
                survey.count(participant)
        survey.stops = census.stops()
        return survey
