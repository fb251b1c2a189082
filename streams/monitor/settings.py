"""The numbers that histories are read by. Those of one alert alone are in its rule's file."""

from dataclasses import dataclass, field, fields
from datetime import date
from functools import cache, cached_property
from typing import Annotated, Any, Literal, Self, cast

import numpy as np
from msgspec import Meta

from streams.monitor.alerts import AlertKind
from streams.monitor.attendance.classes import NO_CLASSES, Classes

Program = Literal["online", "group", "clinic", "glp1"]
Days = Annotated[int, Meta(ge=0, le=36_500)]
Count = Annotated[int, Meta(ge=1, le=36_500)]
Amount = Annotated[float, Meta(gt=0)]


@dataclass(frozen=True, kw_only=True)
class Settings:
    program: Program = "online"  # the preset
    name: str = "online"  # of the program
    # Each program's key and `length_days`, the default's first. Each episode ends by its own.
    lengths: tuple[tuple[str, int | None], ...] = ()
    # No setting, and no part of a state's basis: a digest has the checksum of its own calendar.
    classes: Classes = field(default=NO_CLASSES, compare=False, repr=False)
    timezone: str = "UTC"
    length_days: Count | None = None
    entry_lag_days: Days = 0
    closures: tuple[date, ...] = ()
    staff_measured: bool = False
    goal_percent: Amount = 5.0
    off: tuple[AlertKind, ...] = ()

    min_kg: Amount = 30.0
    max_kg: Amount = 400.0
    plausible_kg: Amount = 4.0
    plausible_percent: Amount = 4.0
    plausible_kg_a_day: Amount = 0.3
    borne_out_kg_a_day: Amount = 0.6

    trend_days: Amount = 7.0
    trend_cap: Annotated[float, Meta(gt=0, le=1)] = 0.5
    trend_cap_days: Days = 14

    window_days: Count = 365
    degree_gain_percent: float = 5.0
    degree_spare_points: Annotated[int, Meta(ge=2)] = 4
    pattern_points: Annotated[int, Meta(ge=3)] = 5
    pattern_span_days: Count = 28
    pattern_gap_share: Amount = 0.5
    provisional_days: Days = 77
    leg_percent: Amount = 2.0
    first_leg_percent: Amount = 1.0
    pattern_regain_kg: Amount = 1.4
    tail_days: Count = 28
    tail_points: Annotated[int, Meta(ge=2)] = 3
    plateau_rate_share: Amount = 1 / 3
    stall_rate_share: Amount = 0.5

    recent_gaps: Annotated[int, Meta(ge=1, le=100)] = 8
    known_gaps: Count = 3
    default_gap_days: Count = 7
    min_gap_days: Days = 0
    core_days: Days = 0
    core_min_gap_days: Days = 0
    horizon_days: Count = 28
    horizon_gaps: Amount = 2.0
    dropout_days: Count = 180
    home_days: Count = 28
    booking_days: Count = 100
    completer_days: Count | None = None
    completer_sessions: Count = 8

    missed_in_a_row: Count = 2

    feed_people: Count = 10
    feed_share: Annotated[float, Meta(ge=0, lt=1)] = 0.1
    feed_weeks: Annotated[int, Meta(ge=1, le=52)] = 4
    feed_quiet_days: Annotated[int, Meta(ge=1, le=7)] = 2

    rapid_window_days: Count = 28
    rapid_points: Annotated[int, Meta(ge=2)] = 4
    rapid_span_days: Count = 21
    drop_percent: Amount = 4.0
    drop_kg: Amount = 3.5
    drop_days: Count = 7
    drop_hold_days: Count = 14

    regain_share: Annotated[float, Meta(ge=0, le=1)] = 0.2

    alert_on_starters: bool = False
    risk_clear_share: Annotated[float, Meta(gt=0, le=1)] = 0.75

    @cached_property
    def numbers(self) -> Self:
        """The numbers under the same names, as a record that compiled code can read. None is 0."""
        record = _record_of(cast(Any, type(self)))
        values = tuple(getattr(self, name) or 0 for name in record.names or ())
        return cast(Self, np.array(values, record)[()])


@cache
def _record_of(settings: Any) -> np.dtype[np.void]:
    kinds: dict[type, str] = {int: "i8", bool: "i8", type(None): "i8", float: "f8"}
    numbers = (each for each in fields(settings) if type(each.default) in kinds)
    return np.dtype(
        [(each.name, kinds[type(each.default)]) for each in numbers if each.name != "unit"]
    )
