"""Alerts about the size and speed of a change in weight."""

import numpy as np

from streams.monitor.alerts.finding import Finding, nobody, on, only, spell_start
from streams.monitor.cohort import Cohort
from streams.monitor.ragged import NEVER, Bools


def regain(cohort: Cohort, is_open: Bools) -> Finding:
    """The STOP Regain zones of Wing et al. 2006."""
    days, above, rules = cohort.weights.days, cohort.weights.above_lowest_kg, cohort.rules

    def reason(i: int) -> str:
        trend = cohort.weights.trend[days.start[i] : days.end[i]]
        lowest_on = days.day[days.start[i] + trend.argmin()]
        return (
            f"The trend is {trend[-1]:.1f} kg, up {trend[-1] - trend.min():.1f} kg from its "
            f"lowest of {trend.min():.1f} kg on {on(lowest_on)}."
        )

    return Finding(
        spell_start(days, above >= rules.regain_kg, above < rules.regain_clear_kg), reason
    )


def rapid_loss(cohort: Cohort, is_open: Bools) -> Finding:
    """Fast loss raises the risk of gallstones."""
    days, rules = cohort.weights.days, cohort.rules
    # Earlier rates matter only where the latest does not clear the alert by itself.
    if not (fast := cohort.recent_loss_kg_a_week >= rules.rapid_clear_kg_a_week).any():
        return nobody(cohort.size)
    suspect = days.spread(fast)
    rate, over_days = cohort.loss_kg_a_week(np.flatnonzero(suspect))
    series = days.where(suspect)

    def reason(i: int) -> str:
        last = series.end[i] - 1
        easing = "" if rate[last] > rules.rapid_kg_a_week else "after a spell "
        return (
            f"Lost {rate[last]:.2f} kg a week in the {over_days[last]} days to "
            f"{on(series.day[last])}, {easing}above the limit of {rules.rapid_kg_a_week:g} kg; "
            "ask a clinician to review."
        )

    opens = (rate > rules.rapid_kg_a_week) & (over_days <= rules.rapid_max_gap_days)
    onset = spell_start(series, opens, clears=rate < rules.rapid_clear_kg_a_week)
    # Weights from long ago are no news of today.
    fresh = cohort.today - days.last_day <= cohort.activity.horizon
    return Finding(only(is_open | fresh, onset), reason)


def slow_start(cohort: Cohort, is_open: Bools) -> Finding:
    """Little loss in the first month foretells little at a year (Unick et al. 2014)."""
    days, rules, who = cohort.weights.days, cohort.rules, cohort.weighed
    start, end = days.start[who], days.end[who]
    first = days.day[start]

    # With too few weights on the day itself, the one that makes enough may come a little later.
    spanning = days.after(first + rules.slow_start_span_days - 1, who)
    enough = np.maximum(start + rules.slow_start_points - 1, spanning)
    judged_on = np.maximum(first + rules.slow_start_day, days.day.take(enough, mode="clip"))
    in_time = judged_on <= first + rules.slow_start_day + rules.slow_start_grace_days
    line = cohort.weights.line(start, np.where(enough < end, days.after(judged_on, who), start + 1))
    lost_kg = -line.kg_a_day * rules.slow_start_day
    slow = (100 * lost_kg / line.first_kg < rules.slow_start_percent) & in_time
    slow &= -7 * line.kg_a_day < rules.slow_start_kg_a_week
    onset = cohort.per_person(only(slow, judged_on), NEVER)

    caught_up = days.last_day_where(cohort.weights.lost_percent >= rules.slow_start_clear_percent)
    holds = (onset <= cohort.known_day) & (caught_up < np.minimum(onset, days.last_day))
    holds &= cohort.today < days.first_day + rules.slow_start_last_day

    def reason(i: int) -> str:
        row = np.searchsorted(who, i)
        kg = abs(lost_kg[row])
        percent = np.floor(1000 * kg / line.first_kg[row]) / 10  # 1.96% must not read as 2.0%
        change = f"{'Down' if lost_kg[row] > 0 else 'Up'} {kg:.1f} kg ({percent:.1f}%)"
        return (
            f"{change if kg >= 0.05 else 'No change'} in the first {rules.slow_start_day} days, "
            f"short of the {rules.slow_start_percent:g}% loss that marks a good start."
        )

    return Finding(only(holds, onset), reason)
