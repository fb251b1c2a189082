"""What models know of someone's start: their profile, and the weights of days 0 to 14."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streams.events.profile import FIELDS, OWN, Values, read_profile
from streams.events.schema import Enrolled, Profile
from streams.monitor.compiled import borrowing
from streams.monitor.day import Day
from streams.monitor.days import after
from streams.monitor.features import Features
from streams.monitor.header import EARLY_POINTS
from streams.monitor.history.timeline import timeline
from streams.monitor.ragged import NEVER, Floats, Ints, Series

EARLY_DAYS = 14
_GRID = np.linspace(0, EARLY_DAYS, EARLY_POINTS)
# The Tokyo study's ten weights, as the first and the changes from it. That loses nothing, and a
# network cannot otherwise see a kilogram's change among people who differ by fifty.
WEIGHTS = ("start_kg", *(f"change_kg_{point}" for point in range(1, len(_GRID))))
DISCHARGE = "discharge_change_kg"
EARLY = ("early_kg_a_day", "early_records")
NAMES = frozenset((*FIELDS, *WEIGHTS, DISCHARGE, *EARLY))


def starting_kg(headers: Any) -> Floats:
    """The first weight, unless it came after the start."""
    in_time = headers["first_weighed"] <= np.minimum(headers["start"], NEVER - 1)
    return np.where(in_time, headers["first_kg"], np.nan)


def profile_of(profile: Profile, header: Any) -> Values:
    """A profile as the models read it."""
    return read_profile(profile, int(header["start"]), float(starting_kg(header)))


def profiles(day: Day, who: Ints) -> list[Values]:
    """With the program's own columns, which have no place in a header."""
    found = []
    for person in who.tolist():
        profile = Profile()
        for on, note in timeline(day.states, person):
            if on <= day.today[person] and isinstance(note, Enrolled):
                profile |= note.profile
        found.append(profile_of(profile, day.states.headers[person]))
    return found


def profile_features(people: Sequence[Values], names: Iterable[str]) -> Features:
    """`profile.plan=gold` is 1 for that text, 0 for any other value, and NaN for none."""
    columns = {}
    for name in names:
        if name in FIELDS or name.startswith(OWN):
            field, _, level = name.partition("=")
            cells = [values.get(field) for values in people]
            if level:
                column = [np.nan if cell is None else float(cell == level) for cell in cells]
            else:
                column = [cell if isinstance(cell, float) else np.nan for cell in cells]
            columns[name] = np.array(column, float)
    return columns


@borrowing
def fortnight(days: Ints, kg: Floats, start: int, early: NDArray[Any]) -> None:
    """Fills in the header's `early`: WEIGHTS, and then how many weights they rest on.

    They are straight between the weights, and level beyond them. Fewer than two say nothing.
    """
    at, last = after(days, start - 1), after(days, start + EARLY_DAYS) - 1
    if at >= last:
        early[:] = np.nan
        return
    early[-1], first = last - at + 1, 0.0
    for row, point in enumerate(_GRID):
        while at + 1 < last and days[at + 1] - start <= point:
            at += 1
        share = min(max((point - (days[at] - start)) / (days[at + 1] - days[at]), 0), 1)
        weight = kg[at] + share * (kg[at + 1] - kg[at])
        early[row], first = weight - first, first if row else weight


def weight_features(days: Series, kg: Floats, discharge_kg: Floats) -> Features:
    """From weights by day of the program."""
    early = np.empty((days.people, len(_GRID) + 1))
    for own, row in zip(days.slices, early, strict=True):
        fortnight(days.day[own], kg[own], 0, row)
    return _early_features(early.T, discharge_kg)


def _early_features(early: Floats, discharge_kg: Floats) -> Features:
    first, change, records = early[0], early[-2], early[-1]
    return dict(zip(WEIGHTS, early[:-1], strict=True)) | {
        DISCHARGE: np.where(np.isnan(discharge_kg), change, discharge_kg - first),
        "early_kg_a_day": change / EARLY_DAYS,
        "early_records": records,
    }


def baseline(day: Day, who: Ints, names: Sequence[str]) -> Features:
    """These features, and perhaps more, with a row for each of `who`."""
    headers = day.states.headers
    columns = dict(zip(FIELDS, headers["profile"][who].T.astype(float), strict=True))
    early = headers["early"][who].T.astype(float)
    columns |= _early_features(early, columns["discharge_weight_kg"])
    if own := [name for name in names if name not in columns]:
        columns |= profile_features(profiles(day, who), own)
    return columns
