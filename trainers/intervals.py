"""Intervals that may be read again and again.

An ordinary 95% interval, looked at often enough, sooner or later shows an effect that is not
there. A confidence sequence by Robbins's normal mixture is about half as wide again, but has a 95%
chance of covering the truth at every look at once.
"""

import math

_ALPHA = 0.05


def errors_wide(people: int, narrowest_at: int) -> float:
    """What takes the place of 1.96: about 3 standard errors."""
    odds = -2 * math.log(_ALPHA)
    mixed = people * (odds + math.log(odds + 1)) / narrowest_at
    return math.sqrt((1 + 1 / mixed) * (math.log(1 + mixed) + odds))
