"""What `engagement` knows of a participant. Training and serving both call this."""

import math
from typing import Any

import numpy as np

from streams.monitor.attendance.calendar import Calendar, between, calendar_of
from streams.monitor.attendance.habit import FADING_14, FADING_56, recent, weekly_rate
from streams.monitor.compiled import borrowing
from streams.monitor.day import Day
from streams.monitor.header import Header, Headers
from streams.monitor.ragged import Floats, Ints

Features = dict[str, Floats]

NAMES = (
    *("days_absent", "log_gaps_absent", "gaps_absent", "expected_gap", "days_to_visit"),
    *("days_enrolled", "log_days_enrolled", "weighs_at_home"),
    *("active_days_7", "active_days_14", "active_days_28", "active_days_56", "active_share"),
    *("rate_14", "rate_56", "fading", "last_gap", "longest_gap"),
    *("missed_in_a_row", "missed_56", "attended_share", "attended_lately", "attended_in_a_row"),
    *("lost_percent", "loss_kg_a_week", "above_lowest_kg", "age"),
)
_ROW = np.dtype([(name, np.float64) for name in NAMES])


def features(day: Day, who: Ints | None = None) -> Features:
    """A column a feature, with a row for each of `who` or everyone, and NaN for the unknown."""
    who = np.arange(day.size) if who is None else who
    rows, rules = np.empty((len(who), len(NAMES))), day.rules
    given = day.states.headers, who, day.known_day, rules.entry_lag_days, calendar_of(rules)
    _describe_each(rows.reshape(-1).view(_ROW), *given)
    return dict(zip(NAMES, rows.T, strict=True))


@borrowing
def _describe_each(
    rows: Any, headers: Headers, who: Ints, known_days: Ints, lag: int, calendar: Calendar
) -> None:
    for place, person in enumerate(who):
        row, header, known_day = rows[place], headers[person], known_days[person]
        _absence(row, header, known_day, known_day - lag, calendar)
        _habit(row, header, known_day - lag)
        row["lost_percent"] = header["lost_percent"]
        row["loss_kg_a_week"] = header["loss_kg_a_week"]
        row["above_lowest_kg"], row["age"] = header["above_lowest_kg"], header["age"]


@borrowing
def _absence(row: Any, header: Header, known_day: int, judged: int, calendar: Calendar) -> None:
    absent, gap = max(between(calendar, header["since"], judged), 0), header["expected_gap"]
    row["days_absent"], row["expected_gap"], row["gaps_absent"] = absent, gap, absent / gap
    row["log_gaps_absent"] = math.log1p(np.floor(absent / np.ceil(gap)))
    row["days_to_visit"] = max(header["next_visit"] - known_day, 0)
    row["days_enrolled"] = enrolled = max(known_day - header["start"], 0)
    row["log_days_enrolled"], row["weighs_at_home"] = math.log1p(enrolled / 7), header["at_home"]


@borrowing
def _habit(row: Any, header: Header, judged: int) -> None:
    age, enrolled = judged - header["habit_day"], max(judged - header["start"], 0)
    bits, attended, lately = header["active_bits"], header["attended"], header["attended_21"]
    row["active_days_7"], row["active_days_14"] = recent(bits, age, 7), recent(bits, age, 14)
    row["active_days_28"], row["active_days_56"] = recent(bits, age, 28), recent(bits, age, 56)
    row["active_share"] = header["active_days"] / (enrolled + 7)
    row["rate_14"] = weekly_rate(header["active_14"], age, enrolled, 14, FADING_14)
    row["rate_56"] = weekly_rate(header["active_56"], age, enrolled, 56, FADING_56)
    row["fading"] = row["rate_14"] / row["rate_56"]
    row["last_gap"], row["longest_gap"] = header["last_gap"], header["longest_gap"]
    row["missed_in_a_row"] = header["missed_in_a_row"]
    row["missed_56"] = recent(header["missed_bits"], age, 56)
    row["attended_in_a_row"] = header["attended_in_a_row"]
    row["attended_share"] = attended / (attended + header["missed"])
    row["attended_lately"] = lately / (lately + header["missed_21"])
