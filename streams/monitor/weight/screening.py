"""Which readings to believe: the longest chain in which each is plausible after the last."""

import numpy as np

from streams.monitor.compiled import compiled, numbers
from streams.monitor.ragged import Bools, Floats, Ints, Series
from streams.monitor.settings import Settings

_ROUNDING_KG = 1e-9
# A chain scores this for each reading, less its changes in grams: between chains of one length,
# the smoother wins. Whole numbers keep a tie exact.
_READING = 10**10
_CONFIRMED_BONUS = _READING // 4
# A confirmed reading may follow any other. A lone one before it is worth that jump only if
# somebody vouches for it too.
_JUMP_COST, _VOUCHED_JUMP_COST = 3 * _READING // 2, _READING // 2
# Only the best chain so far may skip more readings than this, which keeps the search linear.
_MAX_SKIP = 64


def accepted(
    readings: Series, kg: Floats, confirmed: Bools, staff: Bools, rules: Settings
) -> Bools:
    return _screen(readings.bounds, readings.day, kg, confirmed, staff, numbers(rules)) | confirmed


@compiled
def _screen(
    bounds: Ints, day: Ints, kg: Floats, confirmed: Bools, staff: Bools, rules: Settings
) -> Bools:
    keep = np.ones(len(kg), np.bool_)
    for person in range(len(bounds) - 1):
        own = slice(bounds[person], bounds[person + 1])
        for at in range(bounds[person] + 1, bounds[person + 1]):
            if not _plausible(kg[at - 1], kg[at], day[at] - day[at - 1], rules):
                _keep_longest_chain(day[own], kg[own], confirmed[own], staff[own], keep[own], rules)
                break
    return keep


@compiled
def _keep_longest_chain(
    day: Ints, kg: Floats, confirmed: Bools, staff: Bools, keep: Bools, rules: Settings
) -> None:
    score = np.empty(len(kg), np.int64)  # of the best chain that ends at each reading
    previous = np.empty(len(kg), np.int64)  # in that chain
    leader = np.empty(len(kg), np.int64)  # where the best chain so far ends
    for i in range(len(kg)):
        best, link = 0, -1
        for back in range(1, min(i, _MAX_SKIP + 1) + 1):
            j = i - back if back <= _MAX_SKIP else leader[i - back]
            if score[leader[j]] < best:
                break
            through = score[j] - abs(round(1000 * kg[i]) - round(1000 * kg[j]))
            near = abs(kg[i] - kg[j]) <= rules.plausible_kg  # as nearly always
            if through >= best and not (near or _follows(day, kg, j, i, rules)):
                cost = _VOUCHED_JUMP_COST if confirmed[j] or staff[j] else _JUMP_COST
                through = through - cost if confirmed[i] else -1
            if through >= best:
                best, link = through, j
        score[i], previous[i] = best + _READING + confirmed[i] * _CONFIRMED_BONUS, link
        leader[i] = leader[i - 1] if i and score[leader[i - 1]] >= score[i] else i

    link = leader[-1]
    for i in range(len(kg) - 1, -1, -1):
        keep[i] = i == link
        if i == link:
            link = previous[i]


@compiled
def _follows(day: Ints, kg: Floats, j: int, i: int, rules: Settings) -> bool:
    """Skipping the owner's own readings earns a guest no time to have lost the weight in."""
    since = j
    if not _plausible(kg[j], kg[i], 0, rules):
        for k in range(i - 1, j, -1):
            nearer = abs(kg[k] - kg[j]) < abs(kg[k] - kg[i])
            if nearer and _plausible(kg[j], kg[k], day[k] - day[j], rules):
                since = k
                break
    return _plausible(kg[j], kg[i], day[i] - day[since], rules)


@compiled
def _plausible(kg: float, later_kg: float, days: int, rules: Settings) -> bool:
    allowed = max(rules.plausible_kg, rules.plausible_percent * max(kg, later_kg) * 0.01)
    return abs(later_kg - kg) <= allowed + rules.plausible_kg_a_day * days + _ROUNDING_KG
