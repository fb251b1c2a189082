"""What models know of someone's start: their profile, and the weights of days 0 to 14."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from streams.events.profile import FIELDS, OWN, Values, read_profile
from streams.events.schema import Enrolled, Profile
from streams.monitor.compiled import compiled
from streams.monitor.day import Day
from streams.monitor.features import Features
from streams.monitor.header import EARLY_POINTS
from streams.monitor.history.timeline import timeline
from streams.monitor.ragged import NEVER, Floats, Ints, Series, stretches
from streams.monitor.weight.trend import Weights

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


def fortnight(weights: Weights, start: Ints) -> Floats:
    """The header's `early`: for each person, WEIGHTS and then how many weights they rest on."""
    days = weights.days
    early, bounds = stretches(days.after(start - 1), days.after(start + EARLY_DAYS))
    theirs = Series(bounds, days.day[early] - start.repeat(bounds[1:] - bounds[:-1]))
    return _early(theirs, weights.kg[early]).T


def weight_features(days: Series, kg: Floats, discharge_kg: Floats) -> Features:
    """From weights by day of the program."""
    return _early_features(_early(days, kg), discharge_kg)


def _early(days: Series, kg: Floats) -> Floats:
    """Fewer than two weights say nothing of change."""
    curve = _on_grid(days.bounds, days.day, kg)
    curve[1:] -= curve[0]
    return np.vstack([curve, np.where(days.count < 2, np.nan, days.count)])


def _early_features(early: Floats, discharge_kg: Floats) -> Features:
    first, change, records = early[0], early[-2], early[-1]
    return dict(zip(WEIGHTS, early[:-1], strict=True)) | {
        DISCHARGE: np.where(np.isnan(discharge_kg), change, discharge_kg - first),
        "early_kg_a_day": change / EARLY_DAYS,
        "early_records": records,
    }


@compiled
def _on_grid(bounds: Ints, day: Ints, kg: Floats) -> Floats:
    """[point, person]: straight between the weights, and level beyond them."""
    curve = np.empty((len(_GRID), len(bounds) - 1))
    for person in range(len(bounds) - 1):
        at, last = bounds[person], bounds[person + 1] - 1
        for row, point in enumerate(_GRID):
            while at + 1 < last and day[at + 1] <= point:
                at += 1
            if at < last:
                share = min(max((point - day[at]) / (day[at + 1] - day[at]), 0), 1)
                curve[row, person] = kg[at] + share * (kg[at + 1] - kg[at])
            else:
                curve[row, person] = np.nan
    return curve


def baseline(day: Day, who: Ints, names: Sequence[str]) -> Features:
    """These features, and perhaps more, with a row for each of `who`."""
    headers = day.states.headers
    columns = dict(zip(FIELDS, headers["profile"][who].T.astype(float), strict=True))
    early = headers["early"][who].T.astype(float)
    columns |= _early_features(early, columns["discharge_weight_kg"])
    if own := [name for name in names if name not in columns]:
        columns |= profile_features(profiles(day, who), own)
    return columns
