"""Which readings to believe: the longest chain in which each is plausible after the last."""

from typing import TypeVar

import numpy as np

from streams.monitor.ragged import Bools, Floats, Ints, Series
from streams.monitor.rules import Rules

_ROUNDING_KG = 1e-9
# A chain scores 1 a reading. Between chains of one length, the smoother wins.
_COST_A_KG = 1e-7
_CONFIRMED_BONUS = 0.25
# A confirmed reading may follow any other, but a lone reading before it is not worth the jump.
_JUMP_COST = 1.5

Kg = TypeVar("Kg", float, Floats)


def accepted(readings: Series, kg: Floats, confirmed: Bools, rules: Rules) -> Bools:
    keep = np.ones(len(kg), bool)
    broken = _broken_links(readings.owner, readings.day, kg, rules)
    if not broken.any():
        return keep

    # Usually the culprit is a lone spike. A chain through it would lose both its neighbours,
    # so if dropping every spike leaves a chain, that is the longest.
    spike = np.zeros(len(kg), bool)
    spike[1:-1] = broken[:-1] & broken[1:]
    keep = ~spike
    owner = readings.owner[keep]
    unsolved = np.concatenate(
        [
            owner[1:][_broken_links(owner, readings.day[keep], kg[keep], rules)],
            readings.owner[1:][spike[1:] & spike[:-1]],
        ]
    )
    for person in np.unique(unsolved):
        own = slice(readings.start[person], readings.end[person])
        chain = longest_chain(
            readings.day[own].tolist(), kg[own].tolist(), confirmed[own].tolist(), rules
        )
        keep[own] = False
        keep[own][chain] = True
    return keep | confirmed


def longest_chain(
    day: list[int], kg: list[float], confirmed: list[bool], rules: Rules
) -> list[int]:
    floor, share = rules.plausible_kg, rules.plausible_percent / 100
    score: list[float] = []
    best_until: list[float] = []
    previous: list[int] = []
    for i, weight in enumerate(kg):
        best, link = 0.0, -1
        for j in range(i - 1, -1, -1):
            if best_until[j] < best:
                break
            step = abs(weight - kg[j])
            allowed = max(floor, share * weight, share * kg[j]) + _drift(day[i] - day[j], rules)
            jump = step > allowed
            through = score[j] - step * _COST_A_KG - jump * _JUMP_COST
            if through >= best and (confirmed[i] or not jump):
                best, link = through, j
        score.append(best + 1 + confirmed[i] * _CONFIRMED_BONUS)
        best_until.append(max(score[i], best_until[-1]) if i else score[i])
        previous.append(link)
    chain = [score.index(best_until[-1])]
    while previous[chain[-1]] >= 0:
        chain.append(previous[chain[-1]])
    return chain[::-1]


def _drift(days: Kg, rules: Rules) -> Kg:
    return rules.plausible_kg_a_day * days + _ROUNDING_KG


def _broken_links(owner: Ints, day: Ints, kg: Floats, rules: Rules) -> Bools:
    heavier = np.maximum(kg[1:], kg[:-1])
    allowed = np.maximum(rules.plausible_kg, rules.plausible_percent / 100 * heavier)
    allowed += _drift(np.diff(day).astype(float), rules)
    broken: Bools = (np.abs(np.diff(kg)) > allowed) & (owner[1:] == owner[:-1])
    return broken
