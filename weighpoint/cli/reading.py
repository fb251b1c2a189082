"""Reads all of a command's files before anything is applied, and reports on them."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from streams.database import snapshot
from streams.database.connection import Database
from streams.engine import importing
from streams.errors import Unreadable
from streams.events.schema import Event, Rejection
from streams.files.options import Found, ReadOptions
from streams.files.reading import Reading
from streams.monitor.history.add import Outcome
from streams.monitor.presets import GapSurvey
from streams.monitor.programs import Programs
from streams.monitor.rules import Rules
from weighpoint.cli.terminal import counted, progress, warn
from weighpoint.settings import load_settings

_SHOWN = 10
_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".json", ".jsonl", ".ndjson", ".xml", ".zip")
_WORDS = {Outcome.ERASED: "of erased participants", Outcome.FAILED: "set aside"}
_ORDERS = {"dmy": "day first", "mdy": "month first"}


@dataclass
class Input:
    """A command's files, and what it has to tell of them."""

    reading: Reading

    @property
    def events(self) -> list[Event]:
        return self.reading.events

    @property
    def rejections(self) -> list[Rejection]:
        return self.reading.rejections

    def note(self, outcomes: Iterable[tuple[Event, Outcome]]) -> None:
        importing.note_troubles(self.reading, outcomes)

    def report(self, shown: int = _SHOWN, verb: str = "rejected") -> None:
        reading = self.reading
        _some([f"{each.file}: {note}" for each in reading.found for note in each.notes], indent="")
        _some(
            [f"The column {h} is not used, but may void a row." for h in reading.doubtful],
            indent="",
        )
        alike = reading.lookalikes()
        _some([f"{' and '.join(ids)} are taken as different people." for ids in alike], indent="")
        if reading.skipped:
            warn(f"{counted(reading.skipped, 'record')} skipped, as not a weight or a visit.")
        warn(f"{counted(reading.rejected, 'row')} {verb}.")
        first = reading.rejections[:shown]
        _some([f"{r.file}, row {r.row}: {r.reason}" for r in first], shown, reading.rejected)
        if reading.conflicts:
            warn(
                f"{counted(len(reading.conflicts), 'conflict')}: one id and revision with "
                "different content. All are kept; raise `revision` to replace an event."
            )
            _some(reading.conflicts)

    def advise(self, programs: Programs) -> None:
        survey = GapSurvey()
        survey.add(self.events)
        if advice := survey.advice(programs):
            warn(advice)


def read_all(
    paths: Sequence[Path], options: ReadOptions, rules: Rules, db: Database | None = None
) -> Input:
    options = replace(options, columns={**load_settings().columns, **options.columns})
    with progress() as bar:
        tracked = bar.track(
            [file for path in paths for file in files_in(path)], description="Reading"
        )
        return Input(importing.read_files(tracked, options, rules, time.time(), db=db))


def files_in(path: Path) -> list[Path]:
    """A folder stands for its data files, as of a FHIR bulk export."""
    if not path.is_dir():
        return [path]
    if (path / snapshot.LINES).is_file():
        return [path / "events.jsonl"]
    # Excel keeps a lock file named ~$... beside an open workbook.
    visible = (each for each in sorted(path.iterdir()) if not each.name.startswith((".", "~$")))
    if files := [each for each in visible if each.suffix.lower() in _SUFFIXES]:
        return files
    raise Unreadable(f"{path}: the folder has no snapshot and no {', '.join(_SUFFIXES)} file.")


def describe(found: Found) -> str:
    """For example `a.csv: Withings export, 12 rows, in kg, day first`."""
    parts = [found.layout, counted(found.rows, "row")]
    if found.units:
        parts.append(f"in {' and '.join(sorted(found.units))}")
    if found.date_order:
        parts.append(f"{_ORDERS[found.date_order]} ({found.date_order})")
    return f"{found.file}: {', '.join(parts)}"


def tally(outcomes: Counter[Outcome]) -> str:
    """For example `12 events (2 duplicate)`."""
    unusual = [f"{outcomes[o]:,} {_WORDS.get(o, o)}" for o in list(Outcome)[1:] if outcomes[o]]
    return counted(outcomes.total(), "event") + (f" ({', '.join(unusual)})" if unusual else "")


def _some(lines: list[str], shown: int = _SHOWN, total: int = 0, indent: str = "  ") -> None:
    for line in lines[:shown]:
        warn(indent + line)
    if (more := max(total, len(lines)) - shown) > 0:
        warn(f"  and {more:,} more")
