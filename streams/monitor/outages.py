"""The days on which the feed of a signal was down: many entries were due, and nearly none came.

A model would take such days to mean that everyone has stopped walking or logging meals. A feed is
one signal in one program, from one source or from all.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from heapq import nlargest
from typing import Final, NamedTuple

import numpy as np

from streams.events.times import DAY_MS
from streams.monitor.attendance.calendar import calendar_of, is_closed
from streams.monitor.compiled import compiled
from streams.monitor.history.entries import SIGNAL_DAYS, Table, code, local_ms
from streams.monitor.history.verdicts import records_of
from streams.monitor.ragged import NEVER, Bools, Floats, Ints, ratio
from streams.monitor.settings import Settings
from streams.monitor.states import States

EVERY_SOURCE: Final = -1
_LONG_DAYS = 35  # without an entry. A monthly class has up to 34 between its sessions.
_REGULARS = 10
AGES: Final = np.arange(SIGNAL_DAYS + 1)  # days before the last one that is read


class Outage(NamedTuple):
    program: str
    signal: str
    source: int  # its code, or EVERY_SOURCE
    days: list[int]  # the latest first
    people: int  # who have sent it
    stopped: bool = False  # it came every week, and is late enough to tell the operator

    @property
    def feed(self) -> tuple[str, str, int]:
        return self.program, self.signal, self.source


# Gives the outages of some signals. It is a function so that a replay, which has to read everyone
# to find them, does so only when a model asks.
Outages = Callable[[Sequence[str]], Sequence[Outage]]


def no_outages(signals: Sequence[str]) -> list[Outage]:
    return []


class Tally(NamedTuple):
    """One signal. Each array has a row a person, and the first two a column for each of AGES."""

    entries: Floats  # how many came
    total: Floats  # of the values
    first_day: Ints  # NEVER for someone who has sent none
    latest_day: Ints
    source: Ints  # of their latest


def tallies(states: States, who: Ints, signals: Sequence[str], last_day: Ints) -> list[Tally]:
    table, bounds, void, _ = records_of(states, who)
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


class _People(NamedTuple):
    """How many of a feed's people there are of each sort, at each of AGES."""

    sent: Ints  # who sent an entry on that day
    begun: Ints  # who had sent their first by that day
    last_sent: Ints  # whose latest is that many weeks old, rather than days


class SignalCensus:
    def __init__(self, today: int, signals: Sequence[str]) -> None:
        self._today, self._signals, self._rules = today, signals, dict[str, Settings]()
        self._people: defaultdict[tuple[str, str, int], Ints] = defaultdict(
            lambda: np.zeros((len(_People._fields), len(AGES)), np.int64)
        )  # by program, signal and source
        # By the same keys, the people who sent most often, as (days with an entry, id).
        self._regulars = defaultdict[tuple[str, str, int], list[tuple[int, str]]](list)

    def add(self, states: States, rules: Settings) -> None:
        if not self._signals:
            return
        self._rules[rules.name], last_day = rules, self._today - rules.entry_lag_days
        expected = states.expected()
        for who in map(expected.__getitem__, states.slices(expected)):
            found = tallies(states, who, self._signals, np.full(len(who), last_day))
            for signal, tally in zip(self._signals, found, strict=True):
                count, _, first_day, latest_day, source = tally
                begun = first_day[:, None] <= last_day - AGES
                last_sent = begun[:, :1] & ((last_day - latest_day)[:, None] // 7 == AGES)
                each = np.array([count > 0, begun, last_sent])
                days = each[0].sum(axis=1)
                for own in {EVERY_SOURCE, *source[first_day < NEVER].tolist()}:
                    feed = rules.name, signal, own
                    theirs = np.flatnonzero((source == own) | (own == EVERY_SOURCE))
                    self._people[feed] += each[:, theirs].sum(axis=1)
                    most = theirs[np.argsort(days[theirs])[-_REGULARS:]]
                    self._regulars[feed] += [(days[i], states.ids[who[i]]) for i in most]

    def regulars(self, outage: Outage) -> list[str]:
        """A few of its most regular senders, whose logs show how it arrives."""
        return [id for _, id in nlargest(_REGULARS, self._regulars[outage.feed])]

    def outages(self) -> Iterator[Outage]:
        for (program, signal, source), counts in sorted(self._people.items()):
            rules, people = self._rules[program], _People(*counts)
            days = self._today - rules.entry_lag_days - AGES
            down, usual = _down(people, rules)
            if down.any():
                late = down.cumprod() * (rules.feed_quiet_days <= AGES)
                is_open = ~is_closed(calendar_of(rules), days)
                stopped = bool((usual * late * is_open).sum() >= rules.feed_people)
                senders = int(people.begun[0])
                yield Outage(program, signal, source, days[down].tolist(), senders, stopped)


def _down(people: _People, rules: Settings) -> tuple[Bools, Floats]:
    """For each of AGES: whether the feed was down, and how many usually send on such a day."""
    sent, begun, last_sent = people
    share, fewest = rules.feed_share, rules.feed_people
    shares = ratio(sent, begun, 0) * (begun >= fewest)
    best = _best_of_weekday(shares) * begun
    # Only what came two weeks running is usual: a monthly class or one busy day is not.
    usual = _best_of_weekday(np.minimum(shares[:-7], shares[7:])) * begun

    down = sent <= share * best
    for first, end in np.flatnonzero(np.diff(down, prepend=False, append=False)).reshape(-1, 2):
        # A long outage leaves too few working weeks in sight to tell what is usual.
        expected = best if end - first > _LONG_DAYS else usual
        due = expected[max(first, 1) : end].sum()  # the latest day may have only just begun
        # Interest that wears off is low beside the best weeks, but not beside the week before.
        beside = sent[max(first - 7, 0) : end + 7].max() * (end - first)
        down[first:end] = due >= fewest and sent[first:end].sum() < share * min(due, beside)
    down[0] |= usual[0] >= fewest and sent[0] < share * usual[0]

    # Once its working days are out of sight, what shows is that many sent their last together.
    weeks = _LONG_DAYS // 7
    together = np.convolve(last_sent[weeks:], (1, 1)).max()
    if together >= fewest and last_sent[:weeks].sum() < share * together:
        down |= (sent < share * together).cumprod() > 0
    return down, usual


def _best_of_weekday(shares: Floats) -> Floats:
    best = np.zeros(7)
    np.maximum.at(best, AGES[: len(shares)] % 7, shares)
    return best[AGES % 7]


@compiled
def _tally(
    table: Table, bounds: Ints, void: Bools, codes: Ints, since: Ints, last_day: Ints
) -> tuple[Floats, Floats, Ints, Ints, Ints]:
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
    return count, total, first_day, latest // DAY_MS, source
