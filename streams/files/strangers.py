"""Notices when a table that is said to be one person's holds several people."""

import re
from collections import defaultdict
from itertools import combinations, islice, pairwise

from streams.events.schema import Event, WeighIn
from streams.events.times import DAY_MS, stamp
from streams.events.words import squeeze
from streams.files.cells import is_blank
from streams.files.header import Header
from streams.files.options import Unclear

_PERSONAL = re.compile(
    "(initials|employee|badge|card|nickname|username|login|account|phone|dob)(id|no|number|name)?"
)
_MEASURED = re.compile(r"-?\d+[.,]\d+.*")
_STEP, _STEP_DAYS = 1.08, 45  # no one person's weight changes so much, so soon
_APART = 1.03
_COMPARED = 50

Series = list[tuple[int, float]]  # times and kilograms, which are 0 for a visit


class Strangers:
    def __init__(self, header: Header) -> None:
        self._headings = header.cells
        self._columns = {at: defaultdict[str, Series](list) for at in header.others}
        self._rows = 0

    def add(self, cells: list[str], event: Event) -> None:
        self._rows += 1
        point = stamp(event.time).ms, event.kg if isinstance(event, WeighIn) else 0
        for at, values in list(self._columns.items()):
            if _MEASURED.fullmatch(cells[at]):
                del self._columns[at]
            elif not is_blank(cells[at]):
                values[cells[at]].append(point)

    def check(self) -> None:
        for at, values in self._columns.items():
            heading, people = self._headings[at], list(values.values())
            filled = sum(map(len, people)) >= 0.9 * self._rows
            if (
                filled
                and len(people) > 1
                and (_PERSONAL.fullmatch(squeeze(heading)) or _apart(people))
            ):
                raise Unclear(
                    f"its column {heading} seems to tell people apart "
                    f"({', '.join(islice(values, 3))[:100]}), so it is not one person's. Under "
                    "[columns] in weighpoint.toml, make it the participant_id, or ignore it.",
                    "columns",
                    self._headings,
                )


def _apart(people: list[Series]) -> bool:
    points = sorted((*point, who) for who, series in enumerate(people) for point in series)
    changes = [(one, other) for one, other in pairwise(points) if one[2] != other[2]]
    if sum(one[0] == other[0] for one, other in changes) * 3 >= len(points):
        return True  # they are often seen at the very same time
    regulars = [series for series in people if len(series) > 1 and all(kg for _, kg in series)]
    if sum(map(len, regulars)) * 2 < len(points):
        return False  # it counts steps or rows
    return any(_two_bodies(*pair) for pair in combinations(regulars[:_COMPARED], 2))


def _two_bodies(one: Series, other: Series) -> bool:
    lighter, heavier = sorted(sorted(kg for _, kg in each) for each in (one, other))
    days_between = (max(min(one), min(other))[0] - min(max(one), max(other))[0]) / DAY_MS
    limit = _APART if days_between <= 0 else _STEP
    return days_between < _STEP_DAYS and heavier[0] > lighter[-1] * limit
