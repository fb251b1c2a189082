"""What a file may not say about itself, and what it turned out to be."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from streams.errors import Unreadable
from streams.events.schema import Event, Unit

_AS_DECIMAL = re.compile(r"\d+\.0")  # pandas writes a column of ids so, once one of them is blank
DateOrder = Literal["dmy", "mdy"]
NOT_USED = "not used"
Option = Literal["unit", "date_order", "encoding", "participant", "columns"]


@dataclass(frozen=True)
class ReadOptions:
    unit: Unit | None = None
    date_order: DateOrder | None = None
    timezone: str | None = None
    encoding: str | None = None
    participant: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # a header, and what it holds
    source: str | None = None  # of its weights and visits, which then correct no other source's
    people: Mapping[str, str] = field(default_factory=dict)  # an id in the file, and whose it is
    program: str | None = None  # of the people for whom it names none

    def owner(self) -> str:
        """For an export, which never names its person."""
        if not self.participant:
            raise Unclear("it does not say whose it is. Give --participant.", "participant")
        return self.participant


class Earlier:
    """What is stored already, for files that mean little alone. This one is an empty store."""

    def __init__(self, aliases: Mapping[str, str] | None = None) -> None:
        self.aliases = dict(aliases or {})

    def record_of(self, id: str) -> str:
        """An id that was merged or respelled stands for another."""
        if id not in self.aliases and _AS_DECIMAL.fullmatch(id):
            self.aliases[id] = id if self.known([id]) else self.record_of(id[:-2])
        return self.aliases.get(id, id)

    def events_of(self, participant_id: str) -> Sequence[Event]:
        return ()

    def known(self, ids: Collection[str]) -> set[str]:
        """Those among them that stand for a record."""
        return set()

    def members_of(self, groups: Collection[str]) -> Sequence[str]:
        """Now or earlier."""
        return ()

    def named(self, event_ids: Collection[str]) -> Iterator[Event]:
        """The events with these ids, whosever they are."""
        return iter(())


class Unclear(Unreadable):
    """The file can be read once this option is given."""

    def __init__(self, message: str, option: Option, headings: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.option, self.headings = option, headings  # of its table, for choosing their uses

    def within(self, place: str, headings: Sequence[str] = ()) -> "Unclear":
        return Unclear(f"{place}{self}", self.option, self.headings or headings)


@dataclass
class Found:
    """What one file, or one sheet of a workbook, was recognised as."""

    file: str
    layout: str
    units: set[str] = field(default_factory=set)
    date_order: DateOrder | None = None  # None where its dates leave no doubt
    rows: int = 0
    skipped: int = 0  # rows about something else
    blanks: int = 0  # empty cells that are taken as missed meetings
    notes: list[str] = field(default_factory=list)
    columns: list[tuple[str, str]] = field(default_factory=list)  # each heading, and its use
    is_table: bool = False  # a later version of it corrects this one
    by_name: bool = False  # it has no column of ids
    doubtful: list[str] = field(default_factory=list)  # unused columns that may void a row
