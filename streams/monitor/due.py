"""Which alerts are due to open or resolve: where what the rules find differs from what is open."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streams.monitor.day import Day
from streams.monitor.header import KIND_BITS
from streams.monitor.ragged import NEVER, Bools, Ints
from streams.monitor.rules import RULES, Rules
from streams.monitor.rules.rule import Risk, only

# Late data moves an onset by a few days, which is the same alert. An onset this long after the
# opening means that it cleared and came back while nobody was looking.
_RELAPSE_DAYS = 7
_OPENS_IN_A_PAUSE = np.array([[rule.opens_in_a_pause] for rule in RULES.values()])


class Due(NamedTuple):
    """Each has a row for each rule, and a column for each person."""

    onset: Ints  # the day since which the rule holds; NEVER where it does not
    opens: Bools
    resolves: Bools
    worse: Bools  # a hidden alert got worse, and gives way to a new one that is listed and sent


def find_due(day: Day, risks: Sequence[Risk], rules: Rules) -> Due:
    # Mostly what `find_all` has left in the header. Some rules also look at the day.
    onset = np.array([rule.onsets(day, risks, rules) for rule in RULES.values()])
    onset = only(day.followed | (day.has_status("paused") & _OPENS_IN_A_PAUSE), onset)
    onset[[RULES[kind].row for kind in rules.off]] = NEVER

    worse = np.zeros(onset.shape, bool)
    for rule in RULES.values():
        if (worse_on := rule.worse_on(day)) is not None:
            worse[rule.row] = (worse_on < NEVER) & (onset[rule.row] < NEVER)
            onset[rule.row] = np.where(worse[rule.row], worse_on, onset[rule.row])

    opened_on = day["opened_on"].T
    is_open = opened_on < NEVER
    has_cleared = is_open & ((onset == NEVER) | (onset >= opened_on + _RELAPSE_DAYS))
    holdout_ended = (day["withheld"] & KIND_BITS[:, None] > 0) & ~day["held_out"]
    resolves = has_cleared | worse | holdout_ended
    opens = (onset < NEVER) & (resolves | ~is_open)
    return Due(onset, opens, resolves, worse)
