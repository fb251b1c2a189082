"""Reads all of a command's files before anything is applied, and reports on them."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from streams.errors import WeighpointError
from streams.events.files import read_file
from streams.events.identity import event_id
from streams.events.options import ReadOptions
from streams.events.parse import Parser
from streams.events.schema import Event, Rejection
from streams.events.times import day_at, known_zone
from streams.monitor.history import OVERFLOW_REASON, Outcome
from streams.monitor.presets import GapSurvey
from streams.monitor.rules import Rules
from weighpoint.cli.terminal import counted, progress, warn

_SHOWN = 10


@dataclass
class Reading:
    events: list[Event] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)

    def batches(self, size: int = 20_000) -> Iterator[list[Event]]:
        """Each person's events whole, so that nobody is judged on half a history."""
        own: defaultdict[str, list[Event]] = defaultdict(list)
        for event in self.events:
            own[event.participant_id].append(event)
        batch: list[Event] = []
        for events in own.values():
            batch += events
            if len(batch) >= size:
                yield batch
                batch = []
        if batch:
            yield batch

    def note(self, outcomes: Iterable[tuple[Event, Outcome]]) -> None:
        for event, outcome in outcomes:
            if outcome == Outcome.CONFLICT:
                self.conflicts.append(f"{event.participant_id}, event {event_id(event)}")
            elif outcome == Outcome.OVERFLOW:
                place = f"participant {event.participant_id} at {event.time}"
                self.rejections.append(Rejection(place, 0, OVERFLOW_REASON))

    def report(self) -> None:
        warn(f"{counted(len(self.rejections), 'row')} rejected.")
        _some([f"{each.file}, row {each.row}: {each.reason}" for each in self.rejections])
        if self.conflicts:
            warn(
                f"{counted(len(self.conflicts), 'conflict')}: one id and revision with different "
                "content. All are kept; raise `revision` to replace an event."
            )
            _some(self.conflicts)

    def advise(self, rules: Rules) -> None:
        survey = GapSurvey()
        for batch in self.batches():
            survey.add(batch)
        if advice := survey.advice(rules.program):
            warn(advice)


def read_all(paths: Sequence[Path], options: ReadOptions, rules: Rules) -> Reading:
    try:
        known_zone(options.timezone or rules.timezone)
    except ValueError as error:
        raise WeighpointError(f"--timezone: {error}") from None
    parser = Parser(day_at(time.time(), rules.timezone), rules.timezone, rules.min_kg, rules.max_kg)
    reading = Reading()
    with progress() as bar:
        for path in bar.track(paths, description="Reading"):
            for item in read_file(path, options, parser):
                if isinstance(item, Rejection):
                    reading.rejections.append(item)
                else:
                    reading.events.append(item)
    return reading


def tally(outcomes: Counter[Outcome]) -> str:
    """For example `12 events (2 duplicate)`."""
    unusual = [f"{outcomes[each]:,} {each}" for each in list(Outcome)[1:] if outcomes[each]]
    return counted(outcomes.total(), "event") + (f" ({', '.join(unusual)})" if unusual else "")


def _some(lines: list[str]) -> None:
    for line in lines[:_SHOWN]:
        warn(f"  {line}")
    if len(lines) > _SHOWN:
        warn(f"  and {len(lines) - _SHOWN:,} more")
