"""Which readings to believe: the longest chain in which each is plausible after the last."""

import numpy as np

from streams.monitor.compiled import borrowing, compiled
from streams.monitor.ragged import Bools, Floats, Ints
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
_GOES_ON = 0.25  # a fall goes on if it keeps this share of its rate


@compiled
def screen(day: Ints, kg: Floats, confirmed: Bools, staff: Bools, rules: Settings) -> Bools:
    keep, at = np.ones(len(kg), np.bool_), 1
    while at < len(kg) and _plausible(kg[at - 1], kg[at], day[at] - day[at - 1], rules):
        at += 1
    if at < len(kg):
        room = np.empty((4, len(kg)), np.int64)
        _keep_longest_chain(day, kg, confirmed, staff, keep, room, rules)
        _keep_borne_out(day, kg, staff, keep, rules)
        for at in range(len(kg)):
            keep[at] |= confirmed[at]
    return keep


@borrowing
def _keep_longest_chain(
    day: Ints, kg: Floats, confirmed: Bools, staff: Bools, keep: Bools, room: Ints, rules: Settings
) -> None:
    score = room[0]  # of the best chain that ends at each reading
    previous = room[1]  # in that chain
    leader = room[2]  # where the best chain so far ends
    grams = room[3]
    for i in range(len(kg)):
        best, link, grams[i] = 0, -1, np.rint(1000 * kg[i])
        for back in range(1, min(i, _MAX_SKIP + 1) + 1):
            j = i - back if back <= _MAX_SKIP else leader[i - back]
            if score[leader[j]] < best:
                break
            through = score[j] - abs(grams[i] - grams[j])
            if through >= best and not _plausible(kg[j], kg[i], 0, rules):  # as is rare
                # Skipping the owner's own readings earns a guest no time to have lost it in.
                since = i - 1
                while since > j and not (
                    abs(kg[since] - kg[j]) < abs(kg[since] - kg[i])
                    and _plausible(kg[j], kg[since], day[since] - day[j], rules)
                ):
                    since -= 1
                if not _plausible(kg[j], kg[i], day[i] - day[since], rules):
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
def _keep_borne_out(day: Ints, kg: Floats, staff: Bools, keep: Bools, rules: Settings) -> None:
    """Takes back readings that changed too fast for the chain, where later ones bear them out.

    Of 88, 101.5 after 24 days and 101.5 after 41, the chain skips the second, though the third
    shows that the change was real.
    """
    chain = np.flatnonzero(keep)
    place, later, after_that = len(chain) - 1, chain[-1], -1
    for i in range(chain[-1] - 1, -1, -1):
        if keep[i]:
            place -= 1
        elif place > 0:
            earlier, margin = chain[place - 1], rules.plausible_kg / 2
            low, high = min(kg[earlier], kg[later]), max(kg[earlier], kg[later])
            keep[i] = (
                low - margin <= kg[i] <= high + margin
                and _possible(kg[earlier], kg[i], day[i] - day[earlier], rules)
                and _plausible(kg[i], kg[later], day[later] - day[i], rules)
            )
        elif staff[i] and staff[later] and after_that >= 0:
            # A baseline before surgery: the fall from it has to go on, if more slowly.
            days, next_days = day[later] - day[i], day[after_that] - day[later]
            fall, next_fall = kg[i] - kg[later], kg[later] - kg[after_that]
            goes_on = fall > 0 and next_days > 0 and next_fall * days >= _GOES_ON * fall * next_days
            keep[i] = _plausible(kg[i], kg[later], days, rules) or (
                goes_on and _possible(kg[i], kg[later], days, rules)
            )
        if keep[i]:
            later, after_that = i, later


@borrowing
def _possible(kg: float, later_kg: float, days: int, rules: Settings) -> bool:
    return _plausible(
        kg, later_kg, days * rules.borne_out_kg_a_day / rules.plausible_kg_a_day, rules
    )


@borrowing
def _plausible(kg: float, later_kg: float, days: float, rules: Settings) -> bool:
    allowed = max(rules.plausible_kg, rules.plausible_percent * max(kg, later_kg) * 0.01)
    return abs(later_kg - kg) <= allowed + rules.plausible_kg_a_day * days + _ROUNDING_KG
