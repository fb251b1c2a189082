"""The Python API. It stores nothing and sends nothing."""

import time
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from streams.engine import importing
from streams.engine.replay import Replay
from streams.events.schema import Event, Rejection, Unit
from streams.events.times import to_day
from streams.files.options import DateOrder, ReadOptions
from streams.files.reading import Reading
from streams.monitor.day import Day
from streams.monitor.features import NAMES, features
from streams.monitor.history.add import REFUSALS
from streams.monitor.rules import Rules
from streams.monitor.signals import common_signals, signal_features
from weighpoint import frames, tables
from weighpoint.cli.reading import files_in
from weighpoint.scores import ScoreLog, weekly
from weighpoint.settings import load_settings
from weighpoint.wiring import models_in

_DATES = ("date", "last_active", "as_of", "opened_on", "resolved_on", "onset")


class InputWarning(UserWarning):
    """Part of the input was rejected or not read."""


@dataclass(frozen=True)
class Result:
    """What the monitor saw. The first three have the columns of `weighpoint replay`'s files."""

    participants: pd.DataFrame
    alerts: pd.DataFrame
    scores: pd.DataFrame
    features: pd.DataFrame  # what `engagement` could read, for each of its rows in `scores`
    rejected: pd.DataFrame


def read(
    *paths: str | PathLike[str],
    unit: Unit | None = None,
    date_order: DateOrder | None = None,
    timezone: str | None = None,
    encoding: str | None = None,
    participant: str | None = None,
    columns: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """The events in any files or folders that `weighpoint import` reads, a row each.

    The options are for what a file does not say. A file that cannot be read, or could be read in
    two ways, raises WeighpointError. Bad rows give an InputWarning, and `attrs["rejected"]` lists
    them.
    """
    settings = load_settings()
    how = ReadOptions(
        unit, date_order, timezone, encoding, participant, {**settings.columns, **(columns or {})}
    )
    files = [file for path in paths for file in files_in(Path(path))]
    reading = importing.read_files(files, how, settings.monitor_rules(), time.time())
    _warn(reading.rejections, _notes(reading))
    frame = frames.frame_of(reading.events)
    frame.attrs["rejected"] = _rejected(reading.rejections).to_dict("records")
    return frame


def replay(
    *events: pd.DataFrame,
    program: str | None = None,
    rules: Mapping[str, Any] | None = None,
    models: str | PathLike[str] | None = None,
    as_of: date | str | None = None,
    unit: Unit | None = None,
    date_order: DateOrder | None = None,
) -> Result:
    """Plays a history day by day, up to `as_of` or its own last day. No day sees a later one.

    Each DataFrame holds events, as `read` gives them, or is a table with the columns that a CSV
    file would have. `program`, `rules` and `models` come before those in weighpoint.toml.
    """
    settings = load_settings(program=program, rules=rules and dict(rules), models=models)
    programs, scorer = settings.monitor_programs(), models_in(settings)
    how = ReadOptions(unit, date_order, columns=settings.columns)
    history, rejections, notes = _gather(events, how, programs.default)
    last_day = None if as_of is None else to_day(pd.Timestamp(as_of).date())
    played = Replay(history, programs, scorer, last_day)

    scores, known = list[Sequence[object]](), list[pd.DataFrame]()
    log = ScoreLog(lambda *cells: scores.append(cells), scorer, len(played.states))
    signals = common_signals(history)
    for day, who, stepped in played.play():
        log.add(day, who, stepped)
        known += _features(stepped.day, signals)
    rejections += [
        Rejection(f"participant {event.participant_id} at {event.time}", 0, REFUSALS[outcome])
        for event, outcome in played.troubled
        if outcome in REFUSALS
    ]
    notes += filter(None, [programs.notice(programs.unknown_in(history))])
    _warn(rejections, [*notes, *(stop.notice for stop in played.stops)])

    everyone, nothing = played.participants.values(), ["participant_id", "date", *NAMES]
    return Result(
        _table(map(tables.participant_row, everyone), tables.PARTICIPANTS),
        _table((row for each in everyone for row in tables.alert_rows(each)), tables.ALERTS),
        _table(scores, tables.SCORES),
        _dated(pd.concat(known or [pd.DataFrame(columns=nothing)], ignore_index=True)),
        _rejected(rejections),
    )


def _gather(
    given: Sequence[pd.DataFrame], how: ReadOptions, rules: Rules
) -> tuple[list[Event], list[Rejection], list[str]]:
    events, rejections, notes, now = list[Event](), list[Rejection](), list[str](), time.time()
    for number, frame in enumerate(given, start=1):
        if not isinstance(frame, pd.DataFrame):
            raise TypeError("replay takes DataFrames. For a file, use replay(read(path)).")
        name, frame = f"DataFrame {number}", frame.reset_index(drop=not any(frame.index.names))
        if frames.holds_events(frame):
            good, bad = frames.events_in(frame, name, importing.parser_for(rules, now))
        else:
            # As a file, so that a table means the same here as it does to `import`.
            with TemporaryDirectory() as folder:
                frame.convert_dtypes().to_csv(path := Path(folder, "table.csv"), index=False)
                reading = importing.read_files([path], how, rules, now, name)
            good, bad = reading.events, reading.rejections
            notes += _notes(reading)
        events += good
        rejections += bad
    return events, rejections, notes


def _features(day: Day, signals: Sequence[str]) -> list[pd.DataFrame]:
    if not len(who := np.flatnonzero(day.followed & weekly(day))):
        return []
    ids = [day.states.ids[i] for i in who.tolist()]
    whose = {"participant_id": ids, "date": day.today[who].astype("datetime64[D]")}
    return [pd.DataFrame({**whose, **features(day, who), **signal_features(day, who, signals)})]


def _table(rows: Iterable[Sequence[object]], columns: str) -> pd.DataFrame:
    return _dated(pd.DataFrame(list(rows), columns=columns.split()))


def _dated(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.astype({name: "datetime64[s]" for name in _DATES if name in frame})


def _rejected(rejections: Sequence[Rejection]) -> pd.DataFrame:
    return _table(((each.file, each.row, each.reason) for each in rejections), tables.REJECTED)


def _notes(reading: Reading) -> list[str]:
    return [f"{each.file}: {note}" for each in reading.found for note in each.notes]


def _warn(rejections: Sequence[Rejection], notes: Sequence[str]) -> None:
    first = [
        f"Rejected rows: {len(rejections):,}. The first is {r.file}, row {r.row}: {r.reason}"
        for r in rejections[:1]
    ]
    for message in (*first, *notes):
        warnings.warn(message, InputWarning, stacklevel=3)
