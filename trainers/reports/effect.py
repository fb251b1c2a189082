"""The difference between two randomised arms, with an interval that may be read every week."""

import math
from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from streams.monitor.ragged import Bools, Floats, Ints
from trainers.intervals import errors_wide

FEWEST_IN_AN_ARM = 10  # with fewer, a mean is too far from normal
_NARROWEST_AT = 500  # people. It is fixed beforehand, and the width changes little with it.
_FOR_80_PERCENT_POWER = 0.8416
_MOST_PEOPLE = 10**8


class Effect(NamedTuple):
    """`outreach` and `holdout` are the arms' means, with each stratum weighted alike in both."""

    people: int = 0
    outreach: float = math.nan
    holdout: float = math.nan
    margin: float = math.inf

    @property
    def difference(self) -> float:
        return self.outreach - self.holdout


def effect(value: Floats, held_out: Bools, stratum: Ints, *, is_share: bool) -> Effect:
    """Arms are compared only within a stratum, where everyone had one chance of being held out."""
    cell, cells = 2 * stratum + held_out, 2 * (stratum.max(initial=0) + 1)
    count, total, squares = (
        np.bincount(cell, weights, cells).reshape(-1, 2) for weights in (None, value, value**2)
    )
    if not (compared := count.all(axis=1)).any():
        return Effect()
    count, total, squares = count[compared], total[compared], squares[compared]
    people, mean = int(count.sum()), total / count
    weight = count.sum(axis=1) / people
    # A few people who happen to be alike must not pass for certainty, so two ordinary ones join.
    ordinary = 0.25 if is_share else value.var()
    own = (squares - total * mean + 2 * ordinary) / (count + 1)
    # A small arm that lacks the rare large value looks steady just when its mean is furthest out.
    size = count.sum(axis=1)
    together = (squares.sum(axis=1) - total.sum(axis=1) ** 2 / size) / (size - 1)
    variance = np.maximum(own, together[:, None])
    error = math.sqrt(max(weight**2 @ (variance / count).sum(axis=1), 0))
    enough = count.sum(axis=0).min() >= FEWEST_IN_AN_ARM and error > 0
    outreach, holdout = (weight @ mean).tolist()
    return Effect(
        people,
        outreach,
        holdout,
        errors_wide(people, _NARROWEST_AT) * error if enough else math.inf,
    )


def people_to_tell(difference: float, share: float, held_out: float) -> int:
    """For a difference from this share to show four times in five, with this share held out."""
    spread = math.sqrt(share * (1 - share) / (held_out * (1 - held_out)))

    def shows(people: int) -> bool:
        errors = errors_wide(people, _NARROWEST_AT) + _FOR_80_PERCENT_POWER
        return errors * spread / math.sqrt(people) <= difference

    return bisect_left(range(_MOST_PEOPLE), True, lo=1, key=shows)
