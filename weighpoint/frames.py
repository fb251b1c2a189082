"""Events as the rows of a DataFrame, and back."""

from collections.abc import Sequence
from datetime import date, datetime, time
from typing import Any, get_args

import msgspec
import numpy as np
import pandas as pd

from streams.events.parse import BadEvent, Parser
from streams.events.schema import Event, Rejection

_FIRST = ["type", "participant_id", "time"]
_TYPES = [each.__struct_config__.tag for each in get_args(Event)]


def frame_of(events: Sequence[Event]) -> pd.DataFrame:
    """A row an event, and a column for each field that any of them has."""
    records = msgspec.to_builtins(events)
    names = list(dict.fromkeys([*_FIRST, *(name for record in records for name in record)]))
    frame = pd.DataFrame(records, columns=names)
    if "revision" in names:  # as a float, a large one would lose its last digits
        frame["revision"] = [event.revision for event in events]
    return frame


def holds_events(frame: pd.DataFrame) -> bool:
    """Otherwise it is a table, such as a sheet of weights."""
    return set(_FIRST) <= set(frame.columns) and (frame.empty or any(frame["type"].isin(_TYPES)))


def events_in(
    frame: pd.DataFrame, name: str, parser: Parser
) -> tuple[list[Event], list[Rejection]]:
    events, rejections = [], []
    rows = zip(frame.to_dict("records"), frame.notna().to_numpy().tolist(), strict=True)
    for number, (row, filled) in enumerate(rows, start=1):
        cells = zip(row.items(), filled, strict=True)
        try:
            events.append(parser.record({str(k): _plain(v) for (k, v), full in cells if full}))
        except BadEvent as error:
            rejections.append(Rejection(name, number, str(error)))
    return events, rejections


def _plain(cell: Any) -> Any:
    """As JSON would have it. pandas turns dates into midnights, and whole numbers into floats."""
    if isinstance(cell, np.generic | np.ndarray):
        cell = cell.tolist()
    if isinstance(cell, datetime) and not cell.tzinfo and cell.time() == time():
        cell = cell.date()
    if isinstance(cell, date):
        return cell.isoformat()
    is_whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53
    return int(cell) if is_whole else cell
