"""Which readings to believe: the longest chain in which each is plausible after the last."""

from bisect import bisect_right
from itertools import accumulate, chain

import numpy as np

from streams.monitor.ragged import Bools, Floats, Ints, Series
from streams.monitor.rules import Rules

_ROUNDING_KG = 1e-9
# A chain scores this for each reading, less its changes in grams: between chains of one length,
# the smoother wins. Whole numbers keep a tie exact.
_READING = 10**10
_CONFIRMED_BONUS = _READING // 4
_CLEAR_LEAD = _READING // 10  # more than any one link costs
# A confirmed reading may follow any other. A lone one before it is worth that jump only if
# somebody vouches for it too.
_JUMP_COST, _VOUCHED_JUMP_COST = 3 * _READING // 2, _READING // 2
# Only the best chain so far may skip more readings than this, which keeps the search linear.
_MAX_SKIP = 64


def accepted(readings: Series, kg: Floats, confirmed: Bools, staff: Bools, rules: Rules) -> Bools:
    keep, jumped = np.ones(len(kg), bool), np.zeros(len(kg), bool)
    large = np.flatnonzero(np.abs(kg[1:] - kg[:-1]) > rules.plausible_kg)
    jumps = large[_is_broken(large, large + 1, readings, kg, rules)] + 1
    if not len(jumps):
        return keep
    jumped[jumps] = True

    # Usually the culprit is a lone spike. A chain through it would lose both its neighbours,
    # so if dropping every spike leaves a chain, that is the longest.
    spikes = jumps[jumped[jumps - 1]] - 1
    keep[spikes] = False
    unexplained = jumps[keep[jumps] == keep[jumps - 1]]  # next to no spike, or between two
    unbridged = spikes[_is_broken(spikes - 1, spikes + 1, readings, kg, rules)]
    unsolved = readings.owner[np.concatenate([unexplained, unbridged])]
    for person in set(unsolved.tolist()):
        own = slice(readings.start[person], readings.end[person])
        theirs = (readings.day[own], kg[own], confirmed[own], staff[own], jumped[own])
        keep[own] = False
        keep[own][_longest_chain(*theirs, rules)] = True
    return keep | confirmed


def _longest_chain(
    days: Ints, weights: Floats, confirmed: Bools, staff: Bools, jumped: Bools, rules: Rules
) -> list[int]:
    """`jumped` marks each reading that is not plausible after the one before it."""
    kg: list[float] = weights.tolist()
    day: list[int] = days.tolist()
    sure = confirmed.tolist()
    jumps = [*np.flatnonzero(jumped).tolist(), len(kg)]
    rounded = np.rint(1000 * weights).astype(np.int64)
    worth = _READING + confirmed * _CONFIRMED_BONUS
    grams, gain = rounded.tolist(), (worth[1:] - np.abs(np.diff(rounded))).tolist()
    floor, share = rules.plausible_kg, rules.plausible_percent / 100
    drift = rules.plausible_kg_a_day

    def plausible(j: int, i: int, days: int) -> bool:
        unexplained = abs(kg[i] - kg[j]) - drift * days - _ROUNDING_KG
        return unexplained <= floor or unexplained <= share * kg[i] or unexplained <= share * kg[j]

    def follows(j: int, i: int) -> bool:
        """Skipping the owner's own readings earns a guest no time to have lost the weight in."""
        if not plausible(j, i, day[i] - day[j]):
            return False
        if j < i - 1 and not plausible(j, i, 0):
            for k in range(i - 1, j, -1):
                if abs(kg[k] - kg[j]) < abs(kg[k] - kg[i]) and plausible(j, k, day[k] - day[j]):
                    return plausible(j, i, day[i] - day[k])
        return True

    def best_link(i: int) -> tuple[int, int]:
        best, link = 0, -1
        near = max(i - _MAX_SKIP, 0)
        for j in chain(range(i - 1, near - 1, -1), leader[near - 1 : near] if near else ()):
            if score[leader[j]] < best:
                break
            through = score[j] - abs(grams[i] - grams[j])
            if through >= best and not follows(j, i):
                cost = _VOUCHED_JUMP_COST if sure[j] or staff[j] else _JUMP_COST
                through = through - cost if sure[i] else -1
            if through >= best:
                best, link = through, j
        return best, link

    score: list[int] = []
    leader: list[int] = []  # where the best chain among the first so many readings ends
    previous: list[int] = []
    while (i := len(score)) < len(kg):
        best, link = best_link(i)
        score.append(best + int(worth[i]))
        leader.append(leader[-1] if i and score[leader[-1]] >= score[i] else i)
        previous.append(link)
        # A chain with a clear lead takes every reading up to the next jump.
        if i and score[i] > score[leader[i - 1]] + _CLEAR_LEAD:
            end = jumps[bisect_right(jumps, i)]
            score[i:] = accumulate(gain[i : end - 1], initial=score[i])
            leader += range(i + 1, end)
            previous += range(i, end - 1)
    longest = [leader[-1]]
    while (link := previous[longest[-1]]) >= 0:
        longest.append(link)
    return longest


def _is_broken(earlier: Ints, later: Ints, readings: Series, kg: Floats, rules: Rules) -> Bools:
    """For pairs of positions: whether they are one person's, and not plausible together."""
    heavier = np.maximum(kg[earlier], kg[later])
    allowed = np.maximum(rules.plausible_kg, rules.plausible_percent / 100 * heavier)
    allowed += rules.plausible_kg_a_day * (readings.day[later] - readings.day[earlier])
    too_far = np.abs(kg[later] - kg[earlier]) > allowed + _ROUNDING_KG
    broken: Bools = too_far & (readings.owner[earlier] == readings.owner[later])
    return broken
