"""The days on which the feed of a signal was down: nearly nobody's came, where many were due.

Read as they stand, such days say that everyone has stopped walking or logging meals.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Final, NamedTuple

import numpy as np

from streams.events.times import DAY_MS
from streams.monitor.compiled import compiled
from streams.monitor.history.entries import SIGNAL_DAYS, Table, code, local_ms
from streams.monitor.history.verdicts import records_of
from streams.monitor.ragged import NEVER, Bools, Floats, Ints, changes, ratio
from streams.monitor.settings import Settings
from streams.monitor.states import States

EVERY_SOURCE: Final = -1
_LONG_DAYS = SIGNAL_DAYS // 2
AGES: Final = np.arange(SIGNAL_DAYS + 1)


class Outage(NamedTuple):
    program: str
    signal: str
    source: int  # its code, or EVERY_SOURCE
    days: list[int]  # the latest first
    people: int  # who have sent it


# Asked with the signals that a model reads, since finding them takes a look at everyone.
Outages = Callable[[Sequence[str]], Sequence[Outage]]


def no_outages(signals: Sequence[str]) -> list[Outage]:
    return []


class Tally(NamedTuple):
    """One signal. Each array has a row a person, and the first two a column for each of AGES."""

    entries: Floats  # how many came
    total: Floats  # of the values
    first_day: Ints  # NEVER for someone who has sent none
    source: Ints  # of their latest


def tallies(states: States, who: Ints, signals: Sequence[str], last_day: Ints) -> list[Tally]:
    table, bounds, void, _ = records_of(states, who.tolist())
    codes, first_day = np.array([code(name) for name in signals]), states.headers["first_day"][who]
    found = _tally(table, bounds, void, codes, first_day.astype(np.int64), last_day)
    return list(map(Tally, *found))


def days_down(outages: Iterable[Outage], source: Ints, last_day: Ints) -> Bools:
    """By person and age, for the outages of one signal in one program."""
    down = np.zeros((len(source), len(AGES)), bool)
    for outage in outages:
        theirs = (source == outage.source) | (outage.source == EVERY_SOURCE)
        down[theirs] |= np.isin(last_day[theirs, None] - AGES, outage.days)
    return down


class SignalCensus:
    def __init__(self, today: int, signals: Sequence[str]) -> None:
        self._today, self._signals, self._rules = today, signals, dict[str, Settings]()
        # By program, signal and source, and then by age: the people who sent it that day, those
        # who had begun to by then, and those who have sent it since.
        self._people: defaultdict[tuple[str, str, int], Ints] = defaultdict(
            lambda: np.zeros((3, len(AGES)), np.int64)
        )

    def add(self, states: States, rules: Settings) -> None:
        if not self._signals:
            return
        self._rules[rules.name], last_day = rules, self._today - rules.entry_lag_days
        expected = states.expected()
        for who in map(expected.__getitem__, states.in_parts(expected)):
            found = tallies(states, who, self._signals, np.full(len(who), last_day))
            for signal, (count, _, first_day, source) in zip(self._signals, found, strict=True):
                sent, begun = count > 0, first_day[:, None] <= last_day - AGES
                each = np.array([sent, begun, sent.cumsum(axis=1) > 0])
                self._people[rules.name, signal, EVERY_SOURCE] += each.sum(axis=1)
                for own in np.unique(source[first_day < NEVER]).tolist():
                    self._people[rules.name, signal, own] += each[:, source == own].sum(axis=1)

    def outages(self) -> Iterator[Outage]:
        for (program, signal, source), people in sorted(self._people.items()):
            rules = self._rules[program]
            if (down := _down(people, rules)).any():
                days = self._today - rules.entry_lag_days - AGES[down]
                yield Outage(program, signal, source, days.tolist(), int(people[1, 0]))


def _down(people: Ints, rules: Settings) -> Bools:
    sent, begun, sent_since = people
    share, enough = rules.feed_share, begun >= rules.feed_people
    # After so long, the days on which it worked are leaving the weeks that a state keeps.
    if enough[_LONG_DAYS] and sent_since[_LONG_DAYS] < share * begun[_LONG_DAYS]:
        gone: Bools = sent <= share * begun
        return gone
    # Each day is held against the best of its weekday, so a weekly habit is no outage.
    best = np.zeros(7)
    np.maximum.at(best, AGES % 7, ratio(sent, begun, 0) * enough)
    usual = best[AGES % 7] * begun
    quiet = sent <= share * usual
    spell = changes(quiet).cumsum()
    due, came = (np.bincount(spell, each)[spell] for each in (usual, sent))
    down: Bools = quiet & (due >= rules.feed_people) & (came < share * due)
    return down


@compiled
def _tally(
    table: Table, bounds: Ints, void: Bools, codes: Ints, since: Ints, last_day: Ints
) -> tuple[Floats, Floats, Ints, Ints]:
    """The parts of a Tally, for each signal."""
    shape = len(codes), len(last_day)
    count, total = np.zeros((*shape, SIGNAL_DAYS + 1)), np.zeros((*shape, SIGNAL_DAYS + 1))
    first_day, source = np.full(shape, NEVER), np.full(shape, EVERY_SOURCE)
    latest = np.zeros(shape, np.int64)
    for person in range(len(last_day)):
        for at in range(bounds[person], bounds[person + 1]):
            entry = table[at]
            ms, via = local_ms(entry), np.int64(entry["source"])
            day = ms // DAY_MS
            if void[at] or day > last_day[person]:
                continue
            for signal in range(len(codes)):
                if codes[signal] != entry["signal"]:
                    continue
                own, age = (signal, person), last_day[person] - day
                first_day[own] = min(first_day[own], day)
                if (ms, via) > (latest[own], source[own]):
                    latest[own], source[own] = ms, via
                if age <= SIGNAL_DAYS and day >= since[person]:
                    count[signal, person, age] += 1
                    total[signal, person, age] += entry["value"]
    return count, total, first_day, source
