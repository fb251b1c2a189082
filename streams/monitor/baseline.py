"""What models know of someone's start: their profile, and the weights of days 0 to 14."""

from collections.abc import Iterable, Sequence

import numpy as np

from streams.events.profile import FIELDS, OWN, Values
from streams.monitor.cohort import Cohort
from streams.monitor.compiled import compiled
from streams.monitor.features import Features
from streams.monitor.ragged import Floats, Ints, Series, stretches

EARLY_DAYS = 14
_GRID = np.linspace(0, EARLY_DAYS, 10)
# The Tokyo study's ten weights, as the first and the changes from it. That loses nothing, and a
# network cannot otherwise see a kilogram's change among people who differ by fifty.
WEIGHTS = ("start_kg", *(f"change_kg_{point}" for point in range(1, len(_GRID))))
DISCHARGE = "discharge_change_kg"
EARLY = ("early_kg_a_day", "early_records")
NAMES = frozenset((*FIELDS, *WEIGHTS, DISCHARGE, *EARLY))


def profiles(cohort: Cohort, who: Ints) -> list[Values]:
    return list(map(cohort.known_of, who.tolist()))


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


def fortnight(cohort: Cohort, who: Ints, discharge_kg: Floats) -> Features:
    """The early weights of `who`."""
    days, start = cohort.weights.days, cohort.activity.start[who]
    early, bounds = stretches(days.after(start - 1, who), days.after(start + EARLY_DAYS, who))
    theirs = Series(bounds, days.day[early] - start.repeat(bounds[1:] - bounds[:-1]))
    return weight_features(theirs, cohort.weights.kg[early], discharge_kg)


def weight_features(days: Series, kg: Floats, discharge_kg: Floats) -> Features:
    """From weights by day of the program. Fewer than two say nothing of change."""
    curve = _on_grid(days.bounds, days.day, kg)
    first, last = curve[0], curve[-1]
    return dict(zip(WEIGHTS, [first, *(curve[1:] - first)], strict=True)) | {
        DISCHARGE: np.where(np.isnan(discharge_kg), last, discharge_kg) - first,
        "early_kg_a_day": (last - first) / EARLY_DAYS,
        "early_records": np.where(days.count < 2, np.nan, days.count),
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


def baseline(cohort: Cohort, who: Ints, names: Sequence[str]) -> Features:
    """These features, and perhaps more, with a row for each of `who`."""
    if set(names) <= set(EARLY):
        return fortnight(cohort, who, np.full(len(who), np.nan))
    columns = profile_features(profiles(cohort, who), [*names, "discharge_weight_kg"])
    if not columns.keys() >= set(names):
        columns |= fortnight(cohort, who, columns["discharge_weight_kg"])
    return columns
