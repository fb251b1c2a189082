"""Whose each row is, where a table's column of ids or names does not settle that."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import combinations, islice, pairwise

from streams.events.parse import BadEvent
from streams.events.times import DAY_MS
from streams.events.words import squeeze
from streams.files.cells import is_blank
from streams.files.layouts import PART_NAMES, PERSONAL, PLAIN
from streams.files.options import Unclear
from streams.files.rows import Point, Table

_MEASURED = re.compile(r"-?\d+[.,]\d+.*")
_STEP, _STEP_DAYS = 1.08, 45  # no one person's weight changes so much, so soon
_APART = 1.03
_PEOPLE_COMPARED, _ROWS_COMPARED = 50, 100_000

Series = list[tuple[int, float]]  # times and kilograms, which are 0 for a visit
Points = Callable[[Table], Iterable[Point]]


def settle(table: Table, points: Points) -> None:
    header = table.header
    if header.kind == "entries":
        if table.options.participant and (header.layout.household or header.vague_ids):
            _settle_owner(table, table.options.participant)
        _refuse_row_numbers(table)
    if "participant_id" in header.at:
        _tell_namesakes_apart(table, points)
    elif header.layout is PLAIN and header.others and not header.signal:
        _find_strangers(table, points)


def _named(table: Table) -> Iterator[tuple[str, list[str]]]:
    for _, cells in table.rows():
        with suppress(BadEvent):
            yield table.who(cells), cells


def _settle_owner(table: Table, who: str) -> None:
    """--participant renames a file's one person, or picks one of a household. It merges none."""
    names = Counter(name for name, _ in _named(table))
    if len(names) <= 1 or all(count == 1 and name.isdecimal() for name, count in names.items()):
        table.header.at.pop("participant_id", None)
    elif table.header.layout.household:
        if who not in names:
            raise Unclear(
                f"it has the weights of {', '.join(sorted(names))[:200]}. Give one of them as "
                "--participant, or leave that out to load each under their name.",
                "participant",
            )
        table.only = who


def _refuse_row_numbers(table: Table) -> None:
    """A database's ID column counts its records, and would make a new person of each."""
    header = table.header
    at = header.name_column
    if at is None or not header.vague_ids or squeeze(header.cells[at]) in PART_NAMES:
        return
    names: dict[str, str] = {}
    for id, cells in islice(_named(table), _ROWS_COMPARED):
        if id in names:
            return
        names[id] = cells[at] or id
    if len(names) > 2 and len({*names.values()}) <= len(names) * 2 / 3:
        raise Unclear(
            f"{header.cells[header.at['participant_id']]} differs in every row while "
            f"{header.cells[at]} repeats. Say which is the participant_id under [columns] in "
            "weighpoint.toml.",
            "columns",
        )


def _find_strangers(table: Table, points: Points) -> None:
    """In a table that is said to be one person's."""
    header, rows = table.header, list(points(table))
    for at, heading in header.others.items():
        values = _by_cell(rows, at)
        filled = sum(map(len, values.values())) >= 0.9 * len(rows)
        if len(values) < 2 or not filled or any(map(_MEASURED.fullmatch, values)):
            continue
        personal, apart = PERSONAL.fullmatch(squeeze(heading)), _apart([*values.values()])
        tells = f"tell people apart ({', '.join(islice(values, 3))[:100]})"
        if personal and apart:  # initials alone could be those of whoever did the weighing
            header.at["participant_id"] = at
            table.found.notes.append(f"it is not one person's: {heading} is used to {tells}.")
            return
        if personal or apart:
            raise Unclear(
                f"its column {heading} seems to {tells}, so it is not one person's. Under "
                "[columns] in weighpoint.toml, make it the participant_id, or ignore it.",
                "columns",
            )


def _tell_namesakes_apart(table: Table, points: Points) -> None:
    """Two people called Ann become `Ann (Monday)` and `Ann (Friday)`, by a column that differs."""
    header, marks = table.header, defaultdict[tuple[int, str], set[str]](set)
    sure = [at for role, at in header.at.items() if role == "namesake"]
    likely = [at for at, each in header.others.items() if PERSONAL.fullmatch(squeeze(each))]
    likely += [at for role, at in header.at.items() if role == "group"]
    if header.by_name:
        sure += table.birth_columns
    columns = dict.fromkeys(sure + likely * header.by_name)
    for name, cells in _named(table) if columns else ():
        for at in columns:
            marks[at, name].add(table.with_mark(name, cells, at))
    known = table.cohorts.earlier.known(
        {id for (_, name), ids in marks.items() for id in ids if id != name}
    )
    several = {name for (_, name), ids in marks.items() if len(ids - {name}) > 1}
    rows = defaultdict[str, list[Point]](list)
    for point in points(table) if several else ():
        with suppress(BadEvent):
            if (name := table.who(point.cells)) in several:
                rows[name].append(point)
    for (at, name), ids in marks.items():
        differ = len(ids - {name}) > 1 and (
            at in sure or _bodies(_by_cell(rows[name], at).values())
        )
        if (differ or ids & known) and table.marks.setdefault(name, at) == at:
            table.uses[at] = "namesake"
            if differ:
                both = " and ".join(sorted(ids))[:200]
                table.found.notes.append(
                    f"by {header.cells[at]}, {name} is several people: {both}."
                )


def _by_cell(points: list[Point], at: int) -> dict[str, Series]:
    values = defaultdict(list)
    for cells, ms, kg in points:
        if not is_blank(cells[at]):
            values[cells[at]].append((ms, kg))
    return values


def _apart(people: list[Series]) -> bool:
    points = sorted((*point, who) for who, series in enumerate(people) for point in series)
    changes = [(one, other) for one, other in pairwise(points) if one[2] != other[2]]
    if sum(one[0] == other[0] for one, other in changes) * 3 >= len(points):
        return True  # they are often seen at the very same time
    regulars = [series for series in people if len(series) > 1 and all(kg for _, kg in series)]
    # Else it counts steps or rows.
    return sum(map(len, regulars)) * 2 >= len(points) and _bodies(regulars)


def _bodies(people: Iterable[Series]) -> bool:
    """Whether any two of them are too far apart in weight to be one person."""
    weighed = filter(None, ([point for point in series if point[1]] for series in people))
    for one, other in combinations(islice(weighed, _PEOPLE_COMPARED), 2):
        lighter, heavier = sorted(sorted(kg for _, kg in each) for each in (one, other))
        days_between = (max(min(one), min(other))[0] - min(max(one), max(other))[0]) / DAY_MS
        limit = _APART if days_between <= 0 else _STEP
        if days_between < _STEP_DAYS and heavier[0] > lighter[-1] * limit:
            return True
    return False
