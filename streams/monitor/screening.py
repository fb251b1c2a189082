"""Which readings to believe: the longest chain in which each is plausible after the last."""

from itertools import chain

import numpy as np

from streams.monitor.ragged import Bools, Floats, Ints, Series
from streams.monitor.rules import Rules

_ROUNDING_KG = 1e-9
# A chain scores 1 a reading. Between chains of one length, the smoother wins.
_COST_A_KG = 1e-7
_CONFIRMED_BONUS = 0.25
# A confirmed reading may follow any other. A lone one before it is worth that jump only if
# somebody vouches for it too.
_JUMP_COST, _VOUCHED_JUMP_COST = 1.5, 0.5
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
        day, weights, sure, measured, apart = (
            column[own].tolist() for column in (readings.day, kg, confirmed, staff, jumped)
        )
        keep[own] = False
        keep[own][_longest_chain(day, weights, sure, measured, apart, rules)] = True
    return keep | confirmed


def _longest_chain(
    day: list[int],
    kg: list[float],
    confirmed: list[bool],
    staff: list[bool],
    jumped: list[bool],  # not plausible after the reading before it
    rules: Rules,
) -> list[int]:
    floor, share, drift = (
        rules.plausible_kg,
        rules.plausible_percent / 100,
        rules.plausible_kg_a_day,
    )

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

    def best_link(i: int) -> tuple[float, int]:
        best, link = 0.0, -1
        near = max(i - _MAX_SKIP, 0)
        for j in chain(range(i - 1, near - 1, -1), leader[near - 1 : near] if near else ()):
            if score[leader[j]] < best:
                break
            through = score[j] - abs(kg[i] - kg[j]) * _COST_A_KG
            if through >= best and not follows(j, i):
                cost = _VOUCHED_JUMP_COST if staff[j] or confirmed[j] else _JUMP_COST
                through = through - cost if confirmed[i] else -1
            if through >= best:
                best, link = through, j
        return best, link

    score: list[float] = []
    leader: list[int] = []  # where the best chain among the first so many readings ends
    previous: list[int] = []
    for i, weight in enumerate(kg):
        # Nearly always, the reading before is plausible and nothing earlier could beat it.
        best, link = score[-1] - abs(weight - kg[i - 1]) * _COST_A_KG if i else 0, i - 1
        if i < 2 or jumped[i] or score[leader[-2]] >= best:
            best, link = best_link(i)
        score.append(best + 1 + confirmed[i] * _CONFIRMED_BONUS)
        leader.append(leader[-1] if i and score[leader[-1]] >= score[i] else i)
        previous.append(link)
    longest = [leader[-1]]
    while previous[longest[-1]] >= 0:
        longest.append(previous[longest[-1]])
    return longest


def _is_broken(earlier: Ints, later: Ints, readings: Series, kg: Floats, rules: Rules) -> Bools:
    """For pairs of positions: whether they are one person's, and not plausible together."""
    heavier = np.maximum(kg[earlier], kg[later])
    allowed = np.maximum(rules.plausible_kg, rules.plausible_percent / 100 * heavier)
    allowed += rules.plausible_kg_a_day * (readings.day[later] - readings.day[earlier])
    too_far = np.abs(kg[later] - kg[earlier]) > allowed + _ROUNDING_KG
    broken: Bools = too_far & (readings.owner[earlier] == readings.owner[later])
    return broken
