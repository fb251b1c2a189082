"""Tells a stopped feed from people who stopped: when nearly all fall quiet at once, it is the feed.

The verdict follows from the histories alone, so workers, imports and replays all reach it.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streams.monitor.alerts.decide import Hold
from streams.monitor.alerts.finding import on
from streams.monitor.calendar import calendar_of
from streams.monitor.compiled import compiled
from streams.monitor.participant import AlertKind, Participant
from streams.monitor.ragged import Bools, Floats, Ints
from streams.monitor.records import Records, Table
from streams.monitor.rules import Rules

Scope = Literal["feed", "group", "source"]
# Once a feed is back, those who weigh in weekly need this long to show that they never left.
_GRACE_DAYS = 7
_LONGEST_GAP_DAYS = 62


class Stop(NamedTuple):
    scope: Scope
    name: str  # of the group or the source
    since: int  # the first quiet day
    people: int  # who were active in the weeks before

    @property
    def notice(self) -> str:
        what = "The feed" if self.scope == "feed" else f"The {self.scope} {self.name}"
        return (
            f"{what} had {self.people:,} active people and went quiet on {on(self.since)}. "
            "Its absence alerts wait until they are heard from again."
        )

    def covers(self, participant: Participant) -> bool:
        if self.scope == "group":
            return participant.summary is not None and participant.summary.group == self.name
        return self.scope == "feed" or any(s == self.name for s, _ in participant.history.origins)


def holding(stops: Sequence[Stop]) -> Hold:
    def hold(participant: Participant, kind: AlertKind, onset: int) -> bool:
        # An absence from before the stop is real. A score always counts the days since.
        return any(
            stop.covers(participant) and (onset >= stop.since or kind == "dropout_risk")
            for stop in stops
        )

    return hold


class Census:
    """The days on which each person was heard from, as a row of bits for each of their sources."""

    def __init__(self, today: int, rules: Rules) -> None:
        self._rules = rules
        # A stop is remembered until those whom it silenced count as dropped out.
        length = rules.dropout_days + _LONGEST_GAP_DAYS + 7 * rules.feed_weeks
        self._days = np.arange(-length, 1) + today - rules.entry_lag_days
        self._bits: list[NDArray[np.uint8]] = []
        self._gaps: list[float] = []  # one for each row
        # Two numbers a member: the row of this feed's days, and the row of all their days.
        self._feeds: defaultdict[tuple[Scope, str], list[int]] = defaultdict(list)

    def add(self, participants: Sequence[Participant], records: Records) -> None:
        """Takes those of whom something is expected: a group that has finished has not stopped."""
        gaps, feeds, first_row = self._gaps, self._feeds, len(self._gaps)
        people: list[int] = []  # three numbers each: their place, their row, their first origin
        source_rows: list[int] = []  # for each origin
        for place, each in enumerate(participants):
            summary = each.summary
            if summary is None or summary.status not in ("active", "lapsed"):
                continue
            own = len(gaps)
            rows: dict[str | None, int] = {None: own}
            feeds["feed", ""] += own, own
            if summary.group:
                feeds["group", summary.group] += own, own
            people += place, own, len(source_rows)
            for source, _ in each.history.origins:
                if source is not None and source not in rows:
                    rows[source] = own + len(rows)
                    feeds["source", source] += rows[source], own
                source_rows.append(rows[source])
            gaps += [summary.expected_gap] * len(rows)

        heard = np.zeros((len(gaps) - first_row, len(self._days)), bool)
        whose = (np.array(people, np.int64).reshape(-1, 3), np.array(source_rows, np.int64))
        column = np.minimum(records.day, self._days[-1]) - self._days[0]
        counts = records.shows_presence & (column >= 0)
        _mark(heard, first_row, records.table, records.bounds, column, counts, *whose)
        self._bits.append(np.packbits(heard, axis=1))

    def stops(self) -> list[Stop]:
        rules, stops = self._rules, list[Stop]()
        if not self._gaps:
            return stops
        bits, gaps = np.concatenate(self._bits), np.array(self._gaps)
        is_open = ~calendar_of(rules).is_closed(self._days)
        for (scope, name), members in self._feeds.items():
            rows = np.array(members).reshape(-1, 2).T
            if len(rows[0]) < rules.feed_people:
                continue
            pages = np.array_split(rows[0], len(members) // 4096 + 1)  # unpacked, all would be big
            volume = np.sum([self._unpack(bits[page]).sum(axis=0) for page in pages], axis=0)
            if not (spells := _quiet_spells(volume * is_open, is_open, rules)):
                continue
            heard, seen = self._unpack(bits[rows])
            if found := _stopped(heard, seen, gaps[rows[1]], spells, rules):
                stops.append(Stop(scope, name, int(self._days[found[0]]), found[1]))
                if scope == "feed":  # which says it all
                    break
        return stops

    def _unpack(self, bits: NDArray[np.uint8]) -> Bools:
        return np.unpackbits(bits, axis=-1, count=len(self._days)).view(bool)


@compiled
def _mark(
    heard: Bools,
    first_row: int,
    table: Table,
    bounds: Ints,
    column: Ints,
    counts: Bools,
    people: Ints,
    source_rows: Ints,
) -> None:
    for i in range(len(people)):
        place, own_row, first_origin = people[i, 0], people[i, 1], people[i, 2]
        for at in range(bounds[place], bounds[place + 1]):
            if counts[at]:
                source_row = source_rows[first_origin + table[at]["origin"]]
                heard[own_row - first_row, column[at]] = True
                heard[source_row - first_row, column[at]] = True


def _stopped(
    heard: Bools, seen: Bools, gap: Floats, spells: list[tuple[int, int, float]], rules: Rules
) -> tuple[int, int] | None:
    """The first quiet day and the people before it. `seen` is by any route, `heard` by this."""
    before, today = 7 * rules.feed_weeks, heard.shape[1] - 1
    for since, until, usual in spells:
        people = int(heard[:, since - before : since].any(axis=1).sum())
        due = (seen[:, :since] * np.arange(since)).max(axis=1) + gap
        # Less volume may be the plan, as when weekly sessions turn monthly. Then few are overdue.
        overdue = (due >= since - before) & (due < until) & ~seen[:, since : until + 1].any(axis=1)
        not_back = overdue & (due >= since) & ~seen[:, since:].any(axis=1)
        if (
            people >= rules.feed_people
            and 2 * overdue.sum() >= min(people, usual)
            and (until == today or not_back.sum() >= rules.feed_share * people)
        ):
            return since, people
    return None


def _quiet_spells(volume: Ints, is_open: Bools, rules: Rules) -> list[tuple[int, int, float]]:
    """(first day, last day, usual volume) of a spell up to today, and up to each day of grace."""
    days, before = len(volume), 7 * rules.feed_weeks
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
