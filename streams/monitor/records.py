"""Lays a batch of histories out as arrays: screened readings, and one visit a day."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streams.events.times import DAY_MS, MINUTE_MS, Clock
from streams.monitor import screening
from streams.monitor.entries import CONFIRMED, ENTRY, KG_FACTOR, SCHEDULED, SIZE, STAFF, VOID
from streams.monitor.episode import Episode, current_episode
from streams.monitor.history import History
from streams.monitor.ragged import NEVER, Bools, Floats, Ints, Series, changes
from streams.monitor.rules import Rules


@dataclass(frozen=True)
class Readings:
    days: Series
    kg: Floats
    accepted: Bools
    staff: Bools
    entry: Ints  # the place in its history's entries


@dataclass(frozen=True)
class Visits:
    days: Series
    status: Ints

    def having(self, status: int) -> Series:
        return self.days.where(self.status == status)


def lay_out(
    histories: Sequence[History], today: Ints, rules: Rules
) -> tuple[list[Episode], Readings, Visits]:
    people = len(histories)
    table = np.frombuffer(b"".join([history.entries for history in histories]), ENTRY)
    sizes = np.array([len(history.entries) // SIZE for history in histories], np.int64)
    owner = np.repeat(np.arange(people), sizes)
    day, ms = np.divmod(table["ms"] + table["offset"].astype(np.int64) * MINUTE_MS, DAY_MS)
    kind, flags = table["kind"].astype(np.int64), table["flags"].copy()
    live = flags & VOID == 0

    first_entry = np.full(people, NEVER)
    np.minimum.at(first_entry, owner[live], day[live])
    episodes = [
        current_episode(history, first, until, rules)
        for history, first, until in zip(
            histories, first_entry.tolist(), today.tolist(), strict=True
        )
    ]
    live &= day >= np.repeat([episode.first_day for episode in episodes], sizes)
    person_day = Series(people, owner, day).key

    at = np.flatnonzero(live & (kind < SCHEDULED))
    kg = table["value"][at] * KG_FACTOR[kind[at]]
    # Date-only readings come first in their day.
    moment = person_day[at] * (DAY_MS + 1) + (ms[at] + 1) * (table["clock"][at] != Clock.DATE)
    order = _in_order(moment, kg, table["key"][at])
    at, kg = at[order], kg[order]
    days = Series(people, owner[at], day[at])
    readings = Readings(
        days,
        kg,
        accepted=screening.accepted(days, kg, flags[at] & CONFIRMED != 0, rules),
        staff=(flags[at] & STAFF != 0) | rules.staff_measured,
        entry=at - (np.cumsum(sizes) - sizes)[days.owner],
    )

    at = np.flatnonzero(live & (kind >= SCHEDULED))
    at = at[np.argsort(person_day[at] * 8 - kind[at], kind="stable")]
    at = at[changes(person_day[at])]
    return episodes, readings, Visits(Series(people, owner[at], day[at]), kind[at])


def _in_order(moment: Ints, kg: Floats, key: Ints) -> Ints:
    """By time; the lower weight wins a tie. Only the ties pay for a sort on several keys."""
    order = np.argsort(moment, kind="stable")
    repeated = ~changes(moment[order])
    tied = np.flatnonzero(repeated | np.roll(repeated, -1))
    among = order[tied]
    order[tied] = among[np.lexsort((key[among], kg[among], moment[among]))]
    return order
