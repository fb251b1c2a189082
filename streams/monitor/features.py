"""What `engagement` knows of a participant. Training and serving both call this."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streams.monitor.attendance.calendar import between, calendar_of
from streams.monitor.attendance.habit import FADING_14, FADING_56, recent
from streams.monitor.day import Day
from streams.monitor.ragged import Floats, Ints, ratio

Features = dict[str, Floats]
Columns = dict[str, NDArray[Any]]

NAMES = (
    *("days_absent", "log_gaps_absent", "gaps_absent", "expected_gap", "days_to_visit"),
    *("days_enrolled", "log_days_enrolled", "weighs_at_home"),
    *("active_days_7", "active_days_14", "active_days_28", "active_days_56", "active_share"),
    *("rate_14", "rate_56", "fading", "last_gap", "longest_gap"),
    *("missed_in_a_row", "missed_56", "attended_share", "attended_lately", "attended_in_a_row"),
    *("lost_percent", "loss_kg_a_week", "above_lowest_kg", "age"),
)


def features(day: Day) -> Features:
    """A column a feature, with NaN for what is not known."""
    judged = day.known_day - day.rules.entry_lag_days
    columns = _absence(day, judged) | _habit(day, judged)
    # The others are in the header as they are.
    return {n: np.asarray(columns[n] if n in columns else day[n], float) for n in NAMES}


def _absence(day: Day, judged: Ints) -> Columns:
    absent = np.maximum(between(calendar_of(day.rules), day["since"], judged), 0)
    enrolled = np.maximum(day.known_day - day["start"], 0)
    return {
        "days_absent": absent,
        "log_gaps_absent": np.log1p(np.floor(absent / np.ceil(day["expected_gap"]))),
        "gaps_absent": absent / day["expected_gap"],
        "days_to_visit": np.maximum(day["next_visit"] - day.known_day, 0),
        "days_enrolled": enrolled,
        "log_days_enrolled": np.log1p(enrolled / 7),
        "weighs_at_home": day["at_home"],
    }


def _habit(day: Day, judged: Ints) -> Columns:
    age, enrolled = judged - day["habit_day"], np.maximum(judged - day["start"], 0)

    def rate(span: int, fading: Floats) -> Floats:
        """Active days a week, over the time that they have had."""
        faded = day[f"active_{span}"] * fading.take(age, mode="clip")
        weekly: Floats = 7 * faded / (span * -np.expm1(-(enrolled + 7) / span))
        return weekly

    rate_14, rate_56 = rate(14, FADING_14), rate(56, FADING_56)
    lately = {f"active_days_{n}": recent(day["active_bits"], age, n) for n in (7, 14, 28, 56)}
    return lately | {
        "active_share": day["active_days"] / (enrolled + 7),
        "rate_14": rate_14,
        "rate_56": rate_56,
        "fading": ratio(rate_14, rate_56),
        "missed_56": recent(day["missed_bits"], age, 56),
        "attended_share": ratio(day["attended"], day["attended"] + day["missed"]),
        "attended_lately": ratio(day["attended_21"], day["attended_21"] + day["missed_21"]),
    }
