"""Tells a stopped feed from people who stopped: when nearly all fall quiet at once, it is the feed.

The verdict follows from the histories alone, so workers, imports and replays all reach it.
"""

from collections import defaultdict
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streams.events.times import DAY_MS
from streams.monitor.attendance.calendar import calendar_of, is_closed
from streams.monitor.compiled import compiled
from streams.monitor.history.entries import ACTIVITY, ATTENDED, SCHEDULED, Table, code, local_ms
from streams.monitor.history.verdicts import records_of
from streams.monitor.ragged import Bools, Floats, Ints, changes
from streams.monitor.rules.rule import iso, on
from streams.monitor.settings import Settings
from streams.monitor.states import States

Scope = Literal["feed", "group", "source", "signal"]
_Spell = tuple[int, int, float]  # its first day, its last, and the volume that is usual

# Once a feed is back, those who weigh in weekly need this long to show that they never left.
_GRACE_DAYS = 7
_LONGEST_GAP_DAYS = 62
_ROWS_AT_ONCE = 4096  # unpacked, the bits of a whole program would be big


class Stop(NamedTuple):
    scope: Scope
    name: str  # of the group, the source or the signal
    since: int  # the first quiet day
    people: int  # who were active in the weeks before
    program: str | None = None  # if it is not the only one

    @property
    def notice(self) -> str:
        what = "The feed" if self.scope == "feed" else f"The {self.scope} {self.name}"
        what += f" of the program {self.program}" * bool(self.program)
        then = "Its absence alerts wait until they are heard from again."
        if self.scope == "signal":
            then = "Risk scores leave out the days since."
        day = on(iso(self.since))
        return f"{what} had {self.people:,} active people and went quiet on {day}. {then}"

    def covered(self, states: States, who: Ints) -> Ints:
        """Those of `who` who are heard from through this feed."""
        if self.scope == "source":
            return who[[self.name in states.details_of(i).sources for i in who.tolist()]]
        return who if self.scope == "feed" else who[states.headers["group"][who] == code(self.name)]


class _Members(NamedTuple):
    """Some of a feed's people. Their days are bits."""

    heard: NDArray[np.uint8]  # through this feed
    seen: NDArray[np.uint8]  # by any route
    gap: Floats


class Census:
    """Each program is looked at by itself, since it has its own closures and its own way in."""

    def __init__(self, today: int) -> None:
        self._today, self._programs = today, dict[str, _Program]()

    def add(self, states: States, rules: Settings) -> None:
        if rules.name not in self._programs:
            self._programs[rules.name] = _Program(self._today, rules)
        expected = states.expected()
        for some in states.slices(expected):
            self._programs[rules.name].add(states, expected[some])

    def stops(self) -> list[Stop]:
        found = {name: each.stops() for name, each in self._programs.items() if each.can_tell}
        stops = [stop._replace(program=name) for name, own in found.items() for stop in own]
        feeds = [stop for stop in stops if stop.scope == "feed"]
        if feeds and len(feeds) == len(found):  # then so has that of a program too small to tell
            since, people = min(s.since for s in feeds), sum(s.people for s in feeds)
            return [Stop("feed", "", since, people)]
        return stops if len(self._programs) > 1 else [s._replace(program=None) for s in stops]


class _Program:
    """The days on which each person was heard from, in all and through each of their sources."""

    def __init__(self, today: int, rules: Settings) -> None:
        self._rules = rules
        # A stop is remembered until those whom it silenced count as dropped out.
        length = rules.dropout_days + _LONGEST_GAP_DAYS + 7 * rules.feed_weeks
        self._days = np.arange(-length, 1) + today - rules.entry_lag_days
        self._feeds: defaultdict[tuple[Scope, str], list[_Members]] = defaultdict(list)

    def add(self, states: States, expected: Ints) -> None:
        headers = states.headers
        table, bounds, void, _ = records_of(states, expected)
        seen, heard, owner, source = _mark(table, bounds, void, self._days)
        gap = headers["expected_gap"][expected].astype(float)

        def join(scope: Scope, name: str, who: Ints, days: NDArray[np.uint8]) -> None:
            self._feeds[scope, name].append(_Members(days, seen[who], gap[who]))

        join("feed", "", np.arange(len(seen)), seen)
        for who in _alike(headers["group"][expected]):
            join("group", states.details_of(expected[who[0]]).group or "", who, seen[who])
        for rows in _alike(source):
            sources = states.details_of(expected[owner[rows[0]]]).sources
            name = next(each for each in sources if code(each) == source[rows[0]])
            join("source", name, owner[rows], heard[rows])

    @property
    def can_tell(self) -> bool:
        return sum(len(each.gap) for each in self._feeds["feed", ""]) >= self._rules.feed_people

    def stops(self) -> list[Stop]:
        rules, stops = self._rules, list[Stop]()
        is_open = ~is_closed(calendar_of(rules), self._days)
        for (scope, name), parts in self._feeds.items():
            heard, seen, gap = map(np.concatenate, zip(*parts, strict=True))
            if len(gap) < rules.feed_people:
                continue
            pages = [slice(at, at + _ROWS_AT_ONCE) for at in range(0, len(gap), _ROWS_AT_ONCE)]
            # Narrow sums are quicker, and a page has too few rows to overflow them.
            by_page = [self._unpack(heard[page]).sum(axis=0, dtype=np.int16) for page in pages]
            volume = np.sum(by_page, axis=0)
            if not (spells := _quiet_spells(volume * is_open, is_open, rules)):
                continue
            counts = sum(
                _count(
                    self._unpack(heard[page]), self._unpack(seen[page]), gap[page], spells, rules
                )
                for page in pages
            )
            if found := _stopped(spells, counts, len(self._days) - 1, rules):
                stops.append(Stop(scope, name, int(self._days[found[0]]), found[1]))
                if scope == "feed":  # which says it all
                    break
        return stops

    def _unpack(self, bits: NDArray[np.uint8]) -> Bools:
        return np.unpackbits(bits, axis=-1, count=len(self._days)).view(bool)


def _alike(codes: NDArray[Any]) -> list[Ints]:
    """The places that share a code, for each but 0."""
    order = np.flatnonzero(codes)
    order = order[codes[order].argsort(kind="stable")]
    return np.split(order, np.flatnonzero(changes(codes[order])))[1:]


@compiled
def _mark(
    table: Table, bounds: Ints, void: Bools, days: Ints
) -> tuple[NDArray[np.uint8], NDArray[np.uint8], Ints, Ints]:
    """Each person's days; and a row of days for each of their sources, with whose and which."""
    width, first_day, last_day, rows = (len(days) + 7) // 8, days[0], days[-1], 0
    seen = np.zeros((len(bounds) - 1, width), np.uint8)
    heard = np.empty((len(table), width), np.uint8)
    owner, source = np.empty(len(table), np.int64), np.empty(len(table), np.int64)
    for person in range(len(seen)):
        first_row = rows
        for at in range(bounds[person], bounds[person + 1]):
            entry = table[at]
            day = min(local_ms(entry) // DAY_MS, last_day) - first_day
            kind = entry["kind"]
            if day < 0 or void[at] or (kind >= SCHEDULED and kind != ATTENDED and kind != ACTIVITY):
                continue
            seen[person, day >> 3] |= 128 >> (day & 7)
            if entry["source"]:
                row = first_row
                while row < rows and source[row] != entry["source"]:
                    row += 1
                if row == rows:
                    owner[row], source[row], heard[row], rows = person, entry["source"], 0, rows + 1
                heard[row, day >> 3] |= 128 >> (day & 7)
    return seen, heard[:rows].copy(), owner[:rows], source[:rows]


def _count(heard: Bools, seen: Bools, gap: Floats, spells: list[_Spell], rules: Settings) -> Ints:
    """For each spell: the people before it, those overdue in it, and those who are not back.

    `seen` is by any route, and `heard` by this one.
    """
    before, counts = 7 * rules.feed_weeks, []
    for since, until, _ in spells:
        people = heard[:, since - before : since].any(axis=1)
        due = (seen[:, :since] * np.arange(since, dtype=np.int32)).max(axis=1) + gap
        overdue = (due >= since - before) & (due < until) & ~seen[:, since : until + 1].any(axis=1)
        not_back = overdue & (due >= since) & ~seen[:, since:].any(axis=1)
        counts.append((people.sum(), overdue.sum(), not_back.sum()))
    return np.array(counts)


def _stopped(
    spells: list[_Spell], counts: Any, today: int, rules: Settings
) -> tuple[int, int] | None:
    """The first quiet day and the people before it."""
    for (since, until, usual), (people, overdue, not_back) in zip(spells, counts, strict=True):
        # Less volume may be the plan, as when weekly sessions turn monthly. Then few are overdue.
        if (
            people >= rules.feed_people
            and 2 * overdue >= min(people, usual)
            and (until == today or not_back >= rules.feed_share * people)
        ):
            return since, int(people)
    return None


def _quiet_spells(volume: Ints, is_open: Bools, rules: Settings) -> list[_Spell]:
    """A spell up to today, and up to each day of grace."""
    days, before = len(volume), 7 * rules.feed_weeks
    # On most days even the busiest week that there could be would not make the last days quiet.
    lately = np.convolve(volume, np.ones(rules.feed_quiet_days + 1))[days - 1 - _GRACE_DAYS : days]
    if lately.min() >= rules.feed_share * 7 * volume.max():
        return []
    weekday = np.arange(days)[:, None] % 7 == np.arange(7)
    total, by_weekday = _running(volume), _running(weekday * volume[:, None])
    open_days = _running(weekday & is_open[:, None])

    since = np.arange(before, days)[:, None]
    until = days - 1 - np.arange(_GRACE_DAYS + 1)
    open_before = np.maximum(open_days[since] - open_days[since - before], 1)
    habit = (by_weekday[since] - by_weekday[since - before]) / open_before
    busy_weeks = sum(total[since - back] > total[since - back - 7] for back in range(0, before, 7))

    def expected(first: Ints) -> Floats:
        """The last day is not over, so nothing is expected of it."""
        volumes: Floats = (habit * (open_days[until] - open_days[first])).sum(axis=2)
        return volumes

    last_week = np.maximum(since, until - 7)
    usual, actual = expected(since), total[until + 1] - total[since]
    quiet = (
        (until - since >= rules.feed_quiet_days)
        # Waiting for a whole week would be too late: daily weighers are silent after one.
        & ((until - since >= 7) | (usual >= rules.feed_people))
        & (busy_weeks >= min(2, rules.feed_weeks))
        & (actual < rules.feed_share * usual)
        & (total[until + 1] - total[last_week] < rules.feed_share * expected(last_week))
    )
    # The spell begins where the volume fell: a day earlier adds a busy day, later drops a quiet.
    best = np.where(quiet, usual / 2 - actual, -np.inf).argmax(axis=0)
    return [
        (int(since[row, 0]), int(until[column]), float(usual[row, column]))
        for column, row in enumerate(best)
        if quiet[row, column]
    ]


def _running(values: NDArray[Any]) -> Ints:
    """At each day, the sum of the days before it."""
    return np.cumsum(np.insert(values, 0, 0, axis=0), axis=0)
