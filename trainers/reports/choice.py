"""Whom a report is about: everyone, or one program, group, coach or period."""

from dataclasses import dataclass
from datetime import date
from difflib import get_close_matches

import pandas as pd

from streams.errors import WeighpointError
from streams.events.times import in_words, to_day


@dataclass(frozen=True)
class Choice:
    group: str | None = None
    coach: str | None = None
    first: date | None = None  # the period in which they started, both days included
    last: date | None = None
    program: str | None = None  # `Source.only` picks its people, since it has rules of its own

    def __post_init__(self) -> None:
        if self.first and self.last and self.first > self.last:
            raise WeighpointError(f"The period ends on {in_words(self.last)}, before it begins.")

    def among(self, people: pd.DataFrame) -> pd.DataFrame:
        """From a table with the columns `group`, `coach` and `start`."""
        chosen = pd.Series(True, people.index)
        for column, name in (("group", self.group), ("coach", self.coach)):
            if name is not None:
                _check(column, name, sorted(set(people[column])))
                chosen &= people[column] == name
        if self.first:
            chosen &= people["start"] >= to_day(self.first)
        if self.last:
            chosen &= people["start"] <= to_day(self.last)
        return people[chosen]

    def words(self, *, named: bool = True) -> str:
        """A group is often called after its coach, so without names it has none either."""
        parts = ["everyone"]
        if self.program is not None:
            parts.append(f"in the program {self.program}")
        if self.group is not None:
            parts.append(f"in the group {self.group}" if named else "in one group")
        if self.coach is not None:
            parts.append(f"with the coach {self.coach}" if named else "with one coach")
        if self.first and self.last:
            parts.append(f"who started from {in_words(self.first)} to {in_words(self.last)}")
        elif self.first:
            parts.append(f"who started on or after {in_words(self.first)}")
        elif self.last:
            parts.append(f"who started by {in_words(self.last)}")
        return " ".join(parts)


EVERYONE = Choice()


def _check(column: str, name: str, known: list[str]) -> None:
    """A mistyped name must not pass for a group that has nobody."""
    if name not in known:
        nearest = ", ".join(get_close_matches(name, known, n=5, cutoff=0))
        hint = f" The nearest: {nearest}." if nearest else ""
        raise WeighpointError(f"Nobody who has started has the {column} {name}.{hint}")
