"""Someone's pattern of coming, in a few numbers from which it can be read on any later day.

The numbers are as of `habit_day`, their latest activity or miss. A `_bits` field has a bit for each
of the 64 days up to it. `active_14` counts active days, each fading by e for every 14 days of age.
"""

import math

import numpy as np

from streams.monitor.attendance.activity import Activity
from streams.monitor.compiled import borrowing
from streams.monitor.days import after, first_after, last_of, longest_gap
from streams.monitor.header import Header
from streams.monitor.ragged import Floats, Ints

# What a day is still worth, by its age. Beyond these ages it is nothing.
FADING_14, _FADING_21, FADING_56 = (np.exp(np.arange(2048) / -span) for span in (14, 21, 56))


@borrowing
def keep_habit(header: Header, activity: Activity, judged: int) -> int:
    """From the days up to `judged`. Returns the first day that this leaves out.

    A replay has each visit on its day, but live it may be typed a week late. Leaving out what is
    that fresh makes the two alike.
    """
    days = activity.days[: after(activity.days, judged)]
    attended = activity.attended[: after(activity.attended, judged)]
    missed = activity.missed[: after(activity.missed, judged)]
    header["habit_day"] = day = max(last_of(days), last_of(missed))
    header["active_bits"], header["missed_bits"] = _bits(days, day), _bits(missed, day)
    header["active_14"] = _faded(days, day, FADING_14)
    header["active_56"] = _faded(days, day, FADING_56)
    header["attended_21"] = _faded(attended, day, _FADING_21)
    header["missed_21"] = _faded(missed, day, _FADING_21)
    header["active_days"], header["attended"] = len(days), len(attended)
    header["missed"] = len(missed)
    header["attended_in_a_row"] = len(attended) - after(attended, last_of(missed))
    header["last_gap"] = longest_gap(days[-2:]) or math.nan
    header["longest_gap"] = longest_gap(days) or math.nan
    return min(first_after(activity.days, judged), first_after(activity.missed, judged))


@borrowing
def recent(bits: np.uint64, age: int, span: int) -> int:
    """How many of the days lie within the last `span`, when `habit_day` is `age` days ago."""
    within, count = np.uint64(min(max(span - age, 0), span)), 0
    bits &= (np.uint64(1) << within) - np.uint64(1)
    while bits:
        bits, count = bits & (bits - np.uint64(1)), count + 1
    return count


@borrowing
def weekly_rate(faded: float, age: int, enrolled: int, span: int, worth: Floats) -> float:
    """Active days a week, over the time that they have had, from their `faded` count."""
    now: float = faded * worth[min(max(age, 0), len(worth) - 1)]
    return 7 * now / (span * -math.expm1(-(enrolled + 7) / span))


@borrowing
def _faded(days: Ints, today: int, worth: Floats) -> float:
    total = 0.0
    for day in days:
        total += worth[min(today - day, len(worth) - 1)]
    return total


@borrowing
def _bits(days: Ints, today: int) -> np.uint64:
    bits = np.uint64(0)
    for day in days[after(days, today - 64) :]:
        bits |= np.uint64(1) << np.uint64(today - day)
    return bits
