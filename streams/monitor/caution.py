"""Makes an alert wait while the data behind it may be incomplete."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from streams.monitor.day import Day
from streams.monitor.due import Due
from streams.monitor.feeds import Stop
from streams.monitor.ragged import NONE, Floats
from streams.monitor.rules import RULES, Rules
from streams.monitor.rules.rule import Risk

# A roster often comes before its weights.
_NEWCOMER_SECONDS = 2 * 86_400


@dataclass(frozen=True, kw_only=True)
class Caution:
    """Half a history looks like an absence, and so does a feed that has stopped."""

    settle_seconds: float = 0  # after a person's backdated event, their alerts wait this long
    backfill_seconds: float = 0  # and those about absence this long
    stops: Iterable[Stop] = ()
    # Whether old data shows one absence or a stopped feed is known once all of it is in. While
    # `stops` may be older than the data, an absence that began before today waits until this time.
    unsurveyed_until: float = 0
    behind_until: float = 0  # while events are unread, every alert waits until this time


def put_off(
    due: Due, day: Day, risks: Sequence[Risk], rules: Rules, caution: Caution, moment: float
) -> tuple[Due, Floats]:
    """What is due and need not wait; and when to look at each person again, or inf."""
    onset, opens, resolves = due.onset, due.opens.copy(), due.resolves.copy()
    look_again = np.full(day.size, np.inf)
    settled_at = day["backdated_at"] + caution.settle_seconds
    waits = (resolves | opens).any(axis=0) & ((settled_at > moment) | bool(caution.behind_until))
    look_again[waits] = np.maximum(settled_at, caution.behind_until)[waits]
    resolves[:, waits] = opens[:, waits] = False

    # Someone who starts today has been absent on no day: a risk that they run is their profile's.
    never_seen = (
        (day["last_active"] == NONE) & (day["enrolled_at"] > 0) & (day["since"] < day.today)
    )
    believed_at = np.maximum(
        day["backdated_at"] + caution.backfill_seconds,
        never_seen * (day["enrolled_at"] + _NEWCOMER_SECONDS),
    )
    for rule in RULES.values():
        opening, began = opens[rule.row], onset[rule.row]
        if opening.any() and (absent_from := rule.absent_from(day, began, rules)) is not None:
            unsurveyed = caution.unsurveyed_until * rule.needs_survey(day, began, risks)
            waits = opening & ((believed_at > moment) | (unsurveyed > 0))
            look_again[waits] = np.minimum(look_again, np.maximum(believed_at, unsurveyed))[waits]
            opening &= ~waits
            # Those whom a stop covers are looked at again every midnight.
            for stop in (each for each in caution.stops if each.program in (None, rules.name)):
                suspects = np.flatnonzero(opening & (absent_from >= stop.since))
                opening[stop.covered(day.states, suspects)] = False
    return due._replace(opens=opens, resolves=resolves), look_again
