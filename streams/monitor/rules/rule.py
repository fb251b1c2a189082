"""What a rule consists of. Each kind of alert has one, in a file of its own.

A test of the history is that file's compiled `find`, which runs when the history has changed.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from datetime import date
from typing import ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from streams.events.schema import KG_PER, Unit
from streams.events.times import in_words, to_date
from streams.monitor.alerts import KINDS, Alert, AlertKind, Facts
from streams.monitor.day import Day
from streams.monitor.ragged import NEVER, NONE, Bools, Floats, Ints
from streams.monitor.states import States

S = TypeVar("S")  # the rule's own settings

# As an onset: it still holds, since whenever the open alert says.
AS_BEFORE = NONE
# In kilograms or percent. Without it, the trend falls just short of a weight at the limit.
SLACK = 0.002


class Found(NamedTuple):
    """What a rule's `find` found in a whole history. It is kept in the header."""

    onset: int  # the day since which it holds; NEVER where it does not
    figure: float  # for the alert's facts
    other_figure: float


NOTHING = Found(NEVER, 0.0, 0.0)


class Risk(NamedTuple):
    """One model's view of a day."""

    model: str
    probability: Floats  # NaN where it gives no score
    threshold: float
    may_alert: Bools
    facts: Callable[[Ints], list[Facts]]
    scored_on: NDArray[np.uint64] | int = 0  # a fingerprint of each person's inputs, if it is kept
    reads_signals: bool = False


class Rule(ABC, Generic[S]):
    kind: ClassVar[AlertKind]
    label: ClassVar[str]
    opens_in_a_pause: ClassVar[bool] = False

    def __init__(self) -> None:
        self.row = KINDS.index(self.kind)  # in a header's fields for alerts

    def after_find(self, states: States, who: Ints, today: Ints, rules: S) -> None:
        """Any part of the test of a history that compiled code cannot do."""

    def onsets(self, day: Day, risks: Sequence[Risk], rules: S) -> Ints:
        """For each person, the day since which the rule holds, or NEVER.

        That is what `find` found, unless the rule also looks at the day.
        """
        return day["found"][:, self.row]

    def worse_on(self, day: Day) -> Ints | None:
        """The day on which a closed or snoozed alert became worth raising again, if it can."""
        return None

    def is_worse(self, day: Day, person: int, alert: Alert, rules: S) -> bool:
        """The same question for an alert that is about to open, and would start out hidden."""
        return False

    def absent_from(self, day: Day, onset: Ints, rules: S) -> Ints | None:
        """For an alert about absence: a feed that went quiet by this day may be its cause."""
        return None

    def needs_survey(self, day: Day, onset: Ints, risks: Sequence[Risk]) -> Bools:
        """For an alert about absence: it waits until stopped feeds have been looked for."""
        return onset < day.today

    @abstractmethod
    def facts(self, day: Day, person: int, risks: Sequence[Risk], rules: S) -> Facts:
        """Asked only for a person for whom it holds."""

    def facts_of(self, day: Day, who: Ints, risks: Sequence[Risk], rules: S) -> dict[int, Facts]:
        """`facts` for several people, which a rule may find more quickly together."""
        return {person: self.facts(day, person, risks, rules) for person in who.tolist()}

    def facts_today(self, day: Day, person: int, alert: Alert, rules: S) -> Facts:
        """For an open alert. One that only waits to be resolved has no new facts."""
        holds = AS_BEFORE <= self.onsets(day, (), rules)[person] < NEVER
        return self.facts(day, person, (), rules) if holds else alert.facts

    @abstractmethod
    def words(self, facts: Facts, unit: Unit) -> str: ...

    def is_open(self, day: Day) -> Bools:
        is_open: Bools = day["opened_on"][:, self.row] < NEVER
        return is_open

    def figures(self, day: Day, person: int) -> list[float]:
        figures: list[float] = day.states.headers["figures"][person, self.row].tolist()
        return figures


def only(holds: Bools, onset: Ints | int) -> Ints:
    return np.where(holds, onset, NEVER)


def iso(day: float) -> str:
    return to_date(int(day)).isoformat()


def on(day: str) -> str:
    return in_words(date.fromisoformat(day))


def amount(kg: float, unit: Unit, kg_format: str = ".1f") -> str:
    return f"{kg:{kg_format}} kg" if unit == "kg" else f"{kg / KG_PER[unit]:.1f} {unit}"


def change_words(facts: Facts, unit: Unit) -> str:
    """From `lost_kg` and `lost_percent`."""
    if (kg := abs(facts["lost_kg"])) < 0.05:
        return "No change"
    percent = math.floor(10 * abs(facts["lost_percent"])) / 10  # 1.96% must not read as 2.0%
    return f"{'Down' if facts['lost_kg'] > 0 else 'Up'} {amount(kg, unit)} ({percent:.1f}%)"
