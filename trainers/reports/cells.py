"""Keeps figures about fewer than five people out of a table, and out of reach of subtraction."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd

from trainers.reports.document import HIDDEN

FEWEST = 5
EVERYONE = "Everyone"
_ALL = ""  # the split whose one line is everyone
Line = tuple[str, object]  # a split, and one of its values
Rows = set[tuple[int, object]]  # the number of each row, with its person


class Measure(NamedTuple):
    value: Callable[[pd.DataFrame], float]
    # Each a query for the rows of one cell that the value gives away. A mean among those who
    # stayed, beside the mean of all, also gives away those who did not.
    cells: Sequence[str] = ()
    may_be_blank: bool = False  # that it has no value says nothing about the cells


def pooled(names: "pd.Series[str]") -> "pd.Series[str]":
    """From a name for each person. Small groups share one, with the next smallest if need be."""
    sizes = names.value_counts().sort_index().sort_values(kind="stable")
    already = sizes.cumsum() - sizes
    small = (sizes < FEWEST) | already.between(1, FEWEST - 1)
    pool = sorted(sizes.index[small])
    return names.mask(
        names.isin(pool), " + ".join(pool) if len(pool) < 4 else f"{len(pool)} others"
    )


def breakdown(
    rows: pd.DataFrame, splits: Sequence[str], measures: Mapping[str, Measure]
) -> pd.DataFrame:
    """A line for everyone, then one for each value of each split. `rows` has a `person` column."""
    rows, splits = rows.assign(**{_ALL: EVERYONE}), [_ALL, *splits]
    lines = {(split, name): some for split in splits for name, some in rows.groupby(split)}
    table = pd.DataFrame(list(lines), columns=["by", "name"])
    for title, (value, queries, may_be_blank) in measures.items():
        hidden = _to_hide([rows, *map(rows.query, queries)], splits)
        if may_be_blank:
            hidden -= {line for line, some in lines.items() if np.isnan(value(some))}
        values = [HIDDEN if line in hidden else value(some) for line, some in lines.items()]
        table[title] = np.array(values, object)
    return table


def _to_hide(cells: list[pd.DataFrame], splits: list[str]) -> set[Line]:
    """A line less those on show within it must leave enough people, or none.

    That goes for everyone less the coaches, and as much for a coach less their groups.
    """
    hidden, nests = set[Line](), list[tuple[Line, list[Line], dict[Line, Rows]]]()
    for cell in cells:
        members: dict[Line, Rows] = defaultdict(set)
        for split in splits:
            for row, name in zip(enumerate(cell["person"]), cell[split], strict=True):
                members[split, name].add(row)
        hidden |= {line for line, own in members.items() if _too_few(own)}
        for outer, inner in permutations(splits, 2):
            parts = defaultdict(list)
            for name, part in dict.fromkeys(zip(cell[outer], cell[inner], strict=True)):
                if members[inner, part] <= members[outer, name] and inner != _ALL:
                    parts[name].append((inner, part))
            nests += [((outer, name), within, members) for name, within in parts.items()]
    while True:
        before = len(hidden)
        for line, within, members in nests:
            shown = [part for part in within if part not in hidden]
            rest = members[line].difference(*(members[part] for part in shown))
            alone = line[0] == _ALL and line not in hidden and len(within) - len(shown) == 1
            if shown and (alone or _too_few(rest)):  # one hidden alone follows from the total
                hidden.add(min(shown, key=lambda part: (len(members[part]), str(part))))
        if len(hidden) == before:
            return hidden


def _too_few(rows: Rows) -> bool:
    return 0 < len({person for _, person in rows}) < FEWEST
