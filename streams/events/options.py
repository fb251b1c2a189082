"""What a file may not say about itself."""

from dataclasses import dataclass
from typing import Literal

from streams.events.schema import Unit

DateOrder = Literal["dmy", "mdy"]


@dataclass(frozen=True)
class ReadOptions:
    unit: Unit | None = None
    date_order: DateOrder | None = None
    timezone: str | None = None
    encoding: str | None = None
    participant: str | None = None
