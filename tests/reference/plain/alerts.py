"""A function a kind of alert. Each gives the day since which it holds, or None.

`onset` is that of the alert that is open, if one is.
"""

from functools import cache

from tests.reference.plain.activity import expected_gap
from tests.reference.plain.models import CARDS
from tests.reference.plain.trajectory import trajectory
from tests.reference.plain.weights import line, loss_a_week


def spell(weights, opens, clears):
    """The first day that opens after the last that clears. Both are asked of a position."""
    began = None
    for i in reversed(range(len(weights))):
        if clears(i):
            break
        if opens(i):
            began = weights[i].day
    return began


def silent(person, rules, onset):
    return person.activity.silent_on if person.activity.silent_on <= person.today else None


def missed_appointments(person, rules, onset):
    activity, start = person.activity, person.stay.start
    if not (run := activity.in_a_row):
        return None
    before = [day for day in activity.days if day <= run[0]]  # the gap as it was then
    gap = expected_gap(before, start, max([start, *before]), activity.closed, rules)
    needed = 1 if gap >= rules.rare_visit_days else rules.missed_in_a_row
    return run[needed - 1] if len(run) >= needed else None


def dropout_risk(person, rules, onset):
    if not (person.simulated or rules.alert_on_starters):
        return None
    for name in person.scores.keys() - {"early-pattern"}:
        score, threshold = person.scores[name], CARDS[name]["threshold"]
        if onset and score >= rules.risk_clear_share * threshold:
            return onset
        if score > threshold:
            return min(person.activity.since, person.today)
    return None


def regain(person, rules, onset):
    weights = person.weights
    return spell(
        weights,
        opens=lambda i: weights[i].above_lowest >= rules.regain_kg,
        clears=lambda i: weights[i].above_lowest < rules.regain_clear_kg,
    )


def rapid_loss(person, rules, onset):
    weights = person.weights
    if not weights or (not onset and person.today - weights[-1].day > person.activity.horizon):
        return None
    rate = cache(lambda i: loss_a_week(weights[: i + 1], rules))
    return spell(
        weights,
        opens=lambda i: (
            rate(i)[0] > rules.rapid_kg_a_week and rate(i)[1] <= rules.rapid_max_gap_days
        ),
        clears=lambda i: rate(i)[0] < rules.rapid_clear_kg_a_week,
    )


def slow_start(person, rules, onset):
    weights = person.weights
    if not weights or person.today - weights[0].day >= rules.slow_start_last_day:
        return None
    due = weights[0].day + rules.slow_start_day
    for day in range(due, min(due + rules.slow_start_grace_days, person.activity.known_day) + 1):
        so_far = [each for each in weights if each.day <= day]
        span = so_far[-1].day - so_far[0].day
        if len(so_far) >= rules.slow_start_points and span >= rules.slow_start_span_days:
            slope, first_kg = line(so_far)
            slow = -100 * slope * rules.slow_start_day / first_kg < rules.slow_start_percent
            slow = slow and -7 * slope < rules.slow_start_kg_a_week
            since = [each.lost_percent for each in weights if each.day >= day]
            caught_up = max([weights[-1].lost_percent, *since]) >= rules.slow_start_clear_percent
            return day if slow and not caught_up else None
    return None


def pattern_change(person, rules, onset):
    if not (weights := person.weights):
        return None

    @cache
    def worrying(i):
        _, _, pattern, provisional = trajectory(weights[: i + 1], rules)
        stalled = pattern == "loss_then_plateau" and weights[i].lost_percent < rules.goal_percent
        return not provisional and (stalled or pattern in ("loss_then_regain", "steady_gain"))

    def has_stayed(verdict, i):
        for j in range(i, -1, -1):
            if worrying(j) != verdict:
                return False
            if weights[i].day - weights[j].day >= rules.pattern_hold_days:
                break
        return True

    if onset:
        return None if has_stayed(False, len(weights) - 1) else onset
    if not has_stayed(True, len(weights) - 1):
        return None
    return spell(weights, lambda i: has_stayed(True, i), lambda i: has_stayed(False, i))


RULES = (silent, missed_appointments, dropout_risk, regain, rapid_loss, slow_start, pattern_change)
