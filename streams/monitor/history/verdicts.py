"""Which entries are void or confirmed. It is worked out afresh, so their order cannot matter."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streams.monitor.history.entries import (
    CONFIRMATION,
    RETRACTION,
    Table,
    days_of,
    joined,
    targets,
)
from streams.monitor.ragged import Bools, Ints, stretches
from streams.monitor.states import States

_SPREAD = np.uint64(0x9E3779B97F4A7C15)  # keeps equal ids of different people apart


class Verdicts(NamedTuple):
    void: Bools  # retracted, or replaced by a higher revision
    retracted: Bools
    confirmed: Bools


def verdicts(table: Table, bounds: Ints, amended: Bools) -> Verdicts:
    """Only people who are `amended` have any revision, retraction or confirmation."""
    found = Verdicts(*np.zeros((3, len(table)), bool))
    if not amended.any():
        return found
    who = np.flatnonzero(amended)
    at, own_bounds = stretches(bounds[who], bounds[who + 1])
    owner = who.astype(np.uint64).repeat(np.diff(own_bounds)) * _SPREAD
    key, target = table["key"][at] + owner, targets(table)[at] + owner
    kind, revision = table["kind"][at], table["revision"][at]

    _, namesakes = np.unique(key, return_inverse=True)
    newest = np.zeros(len(at), np.int64)
    np.maximum.at(newest, namesakes, revision)
    current = revision == newest[namesakes]

    def named_by(which: Bools) -> Bools:
        return np.isin(key, target[which & current])

    # A retraction can itself be retracted, which brings its target back.
    retracted = named_by((kind == RETRACTION) & ~named_by(kind == RETRACTION))
    found.void[at], found.retracted[at] = retracted | ~current, retracted
    found.confirmed[at] = named_by((kind == CONFIRMATION) & ~retracted)
    return found


class Records(NamedTuple):
    """Several people's entries end to end, with the verdict on each."""

    table: Table
    bounds: Ints
    void: Bools
    confirmed: Bools

    @property
    def day(self) -> Ints:
        return days_of(self.table)


def records_of(states: States, who: Sequence[int] | Ints) -> Records:
    table, bounds = joined(states.entries.take(np.asarray(who, np.int64)))
    void, _, confirmed = verdicts(table, bounds, states.headers["amended"].take(who))
    return Records(table, bounds, void, confirmed)
