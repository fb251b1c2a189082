"""What a file may not say about itself, and what it turned out to be."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from streams.errors import Unreadable
from streams.events.schema import Unit

DateOrder = Literal["dmy", "mdy"]
Option = Literal["unit", "date_order", "encoding", "participant", "columns"]


@dataclass(frozen=True)
class ReadOptions:
    unit: Unit | None = None
    date_order: DateOrder | None = None
    timezone: str | None = None
    encoding: str | None = None
    participant: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # a header, and what it holds

    def owner(self) -> str:
        """For an export, which never names its person."""
        if not self.participant:
            raise Unclear("it does not say whose it is. Give --participant.", "participant")
        return self.participant


class Unclear(Unreadable):
    """The file can be read once this option is given."""

    def __init__(self, message: str, option: Option) -> None:
        super().__init__(message)
        self.option = option


@dataclass
class Found:
    """What one file, or one sheet of a workbook, was recognised as."""

    file: str
    layout: str
    units: set[str] = field(default_factory=set)
    date_order: DateOrder | None = None  # None where its dates leave no doubt
    rows: int = 0
    skipped: int = 0  # rows about something else
    notes: list[str] = field(default_factory=list)
    is_table: bool = False  # a later version of it corrects this one
