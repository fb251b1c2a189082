"""A function a kind of alert. Each gives the day since which it holds, or None.

`onset` is that of the alert that is open, if one is.
"""

from functools import cache

from streams.events.profile import read_profile
from tests.reference.plain.activity import expected_gap
from tests.reference.plain.models import CARDS
from tests.reference.plain.trajectory import trajectory
from tests.reference.plain.weights import line, loss_a_week

SLACK, ROUNDING = 0.002, 1e-9  # of the trend and of floats, for a figure exactly at its limit


def spell(weights, opens, clears):
    """The first day that opens after the last that clears. Both are asked of a position."""
    began = None
    for i in reversed(range(len(weights))):
        if clears(i):
            break
        if opens(i):
            began = weights[i].day
    return began


def measurement_limit(person, rules, onset):
    oldest, beyond = person.today - rules.entry_lag_days - rules.limit_days + 1, []
    for limit in rules.limits:
        if theirs := person.stay.measurements.get(limit.measurement):
            day, value = theirs[-1]
            beyond += [day] * (day >= oldest and not limit.below <= value <= limit.above)
    return (onset or min(max(beyond), person.today)) if beyond else None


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
    if onset and person.today < person.standing("dropout_risk").opened_on + rules.risk_hold_days:
        return onset
    ended = [a.resolved_on for a in person.alerts if a.kind == "dropout_risk" and a.resolved_on]
    if not onset and person.today < max(ended, default=0) + rules.risk_rest_days:
        return None
    for name in person.scores.keys() - {"early-pattern"}:
        score, threshold = person.scores[name], CARDS[name]["threshold"]
        if onset and score >= rules.risk_clear_share * threshold:
            return onset
        if score > threshold:
            return min(person.activity.since, person.today)
    return None


def regained_share(weights, i, rules):
    """So much of what was lost has to be back."""
    return rules.regain_share * (weights[0].kg - weights[i].trend + weights[i].above_lowest)


def regain(person, rules, onset):
    weights = person.weights

    def zone(i, more=0):
        """1 at the limit."""
        limit = max(rules.regain_kg, regained_share(weights, i, rules))
        return (weights[i].above_lowest + more) / limit

    clear = rules.regain_clear_kg / rules.regain_kg
    return spell(weights, opens=lambda i: zone(i, SLACK) >= 1, clears=lambda i: zone(i) < clear)


def rapid_loss(person, rules, onset):
    weights = person.weights
    if not weights or person.today - weights[-1].day > person.activity.horizon:
        return None
    water_gone = max(weights[0].day, person.stay.start) + rules.water_days

    @cache
    def rates_and_limits(i):
        own = loss_a_week([w for w in weights[: i + 1] if w.day >= water_gone], rules)
        limit = max(rules.rapid_least_kg_a_week, own.from_kg * rules.rapid_percent_a_week / 100)
        return (loss_a_week(weights[: i + 1], rules), rules.rapid_kg_a_week), (own, limit)

    @cache
    def bears_out_a_drop(i):
        low, second = weights[i - 1], weights[i]
        highs = [
            min(weights[j].kg, weights[j - 1].kg)
            for j in range(max(i - 1 - rules.drop_days, 1), i - 1)
            if weights[j].day >= max(water_gone, low.day - rules.drop_days)
        ]
        fall = max(highs, default=0) - max(low.kg, second.kg) + ROUNDING
        soon = second.day - low.day <= rules.drop_hold_days
        return soon and fall >= rules.drop_kg and 100 * fall / max(highs) >= rules.drop_percent

    def dropped(i):
        lately = [j for j in range(i + 1) if weights[i].day - weights[j].day < rules.drop_hold_days]
        return any(map(bears_out_a_drop, lately))

    def opens(i):
        return dropped(i) or any(
            rate.kg - rules.rapid_errors * rate.error > limit + ROUNDING
            and rate.days <= rules.rapid_max_gap_days
            for rate, limit in rates_and_limits(i)
        )

    def clears(i):
        share = rules.rapid_clear_kg_a_week / rules.rapid_kg_a_week
        return not dropped(i) and not any(r.kg >= share * limit for r, limit in rates_and_limits(i))

    return spell(weights, opens, clears)


def low_weight(person, rules, onset):
    weights, start = person.weights, person.stay.start
    profile = read_profile(person.stay.profile, start)
    if "height_cm" not in profile:
        return None

    def is_low(i, less=0):
        """Whether it would be low with a BMI that is so much less."""
        square = (profile["height_cm"] / 100) ** 2
        bmi = weights[i].trend / square - less
        age = profile.get("age", 0) + max(weights[i].day - start, 0) / 365.25
        limit = rules.low_bmi_older if age >= rules.low_bmi_older_age else rules.low_bmi_after_loss
        has_lost = 100 * (1 - bmi * square / weights[0].kg) > rules.low_bmi_lost_percent - SLACK
        return bmi < rules.low_bmi or (has_lost and bmi < limit)

    return spell(weights, is_low, lambda i: not is_low(i, rules.low_bmi_clear))


def low_response(person, rules, onset):
    weights = person.weights
    supplied = [day for day, each in person.stay.medication if each["status"] == "dispensed"]
    began = person.stay.start
    if supplied and rules.response_from_treatment:
        began = supplied[0]
        weights = [each for each in weights if began - each.day <= rules.response_baseline_days]
        weights = [w for w in weights if w.day <= began][-1:] + [
            w for w in weights if w.day > began
        ]
    since = [w for w in weights if w.day - max(began, weights[0].day) >= rules.response_day]
    lost = [100 * (1 - each.trend / weights[0].trend) for each in since]
    if since and max(lost) + SLACK < rules.response_percent:
        return since[0].day
    return None


def refill_overdue(person, rules, onset):
    ends, dose = None, None
    for day, each in person.stay.medication:
        if each["status"] == "stopped":
            ends = None
        else:  # what is left of the same dose is used up first
            left = max(ends - day, 0) if ends and each["dose_mg"] == dose else 0
            ends, dose = day + left + each["days_supply"], each["dose_mg"]
    overdue_on = ends and ends + rules.refill_grace_days + rules.entry_lag_days
    return overdue_on if overdue_on and overdue_on <= person.today else None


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

    def at_goal(i):
        on_the_scale = 100 * (1 - weights[i].kg / weights[0].kg)
        return max(on_the_scale, weights[i].lost_percent) >= rules.goal_percent

    def doing_well(i):
        return at_goal(i) and weights[i].above_lowest < rules.pattern_regain_kg

    @cache
    def worrying(i):
        _, _, pattern, provisional = trajectory(weights[: i + 1], rules)
        if provisional or doing_well(i):
            return False
        if pattern in ("loss_then_regain", "steady_gain"):
            return weights[i].above_lowest >= regained_share(weights, i, rules)
        return pattern == "loss_then_plateau" and not at_goal(i)

    def has_stayed(verdict, i):
        for j in range(i, -1, -1):
            if worrying(j) != verdict:
                return False
            if weights[i].day - weights[j].day >= rules.pattern_hold_days:
                break
        return True

    return spell(
        weights, lambda i: has_stayed(True, i), lambda i: doing_well(i) or has_stayed(False, i)
    )


RULES = (
    *(rapid_loss, low_weight, refill_overdue, silent, missed_appointments, dropout_risk),
    *(regain, pattern_change, low_response, slow_start, measurement_limit),
)
