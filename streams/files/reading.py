"""Reads files to their end before anything is applied, so that one bad file changes nothing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from streams.events.fhir import Patient
from streams.events.parse import Parser
from streams.events.schema import Event, Rejection, WeighIn
from streams.events.times import stamp
from streams.files.options import Found, ReadOptions
from streams.files.scan import scan
from streams.files.spool import Spool

MAX_LISTED = 100_000


class Reading:
    def __init__(
        self,
        paths: Iterable[Path],
        options: ReadOptions,
        parser: Parser,
        name: str | None = None,
    ) -> None:
        """Raises Unreadable. `name` stands for the path in messages, as for an upload."""
        self.found: list[Found] = []
        self.rejected = 0
        self.rejections: list[Rejection] = []  # the first MAX_LISTED of them
        self.conflicts: list[str] = []  # filled in as the events are applied
        self._spool = Spool()
        patients: list[Patient] = []
        for number, path in enumerate(paths, start=1):
            for item in scan(path, name or str(path), options, parser):
                if isinstance(item, Found):
                    self.found.append(found := item)
                elif isinstance(item, Rejection):
                    self.reject(item)
                elif isinstance(item, Patient):
                    patients.append(item)
                else:
                    self._spool.add(item, number * found.is_table)
                    if isinstance(item, WeighIn):
                        found.units.add(item.unit)
        self._spool.flush()
        for patient in patients:
            times = (event.time for event in self._spool.of(patient.details.participant_id))
            self._spool.add(patient.dated(min(times, key=stamp, default=None)))
        self._spool.flush()

    @property
    def count(self) -> int:
        return self._spool.count

    @property
    def people(self) -> int:
        return len(self._spool.people)

    @property
    def skipped(self) -> int:
        return sum(found.skipped for found in self.found)

    def lookalikes(self) -> list[list[str]]:
        """Ids that differ only in case or spacing. They are different people, perhaps by a typo."""
        spellings = defaultdict(list)
        for id in self._spool.people:
            spellings["".join(id.casefold().split())].append(id)
        return [ids for ids in spellings.values() if len(ids) > 1]

    @cached_property
    def events(self) -> list[Event]:
        """All of them, in memory. `batches` needs far less."""
        return [event for theirs in self._spool for event in theirs]

    def batches(self, size: int = 20_000, people: int = 2_000) -> Iterator[list[Event]]:
        """Each person's events whole, so that nobody is judged on half a history."""
        batch: list[Event] = []
        for number, theirs in enumerate(self._spool, start=1):
            batch += theirs
            if len(batch) >= size or not number % people:
                yield batch
                batch = []
        if batch:
            yield batch

    def reject(self, rejection: Rejection) -> None:
        self.rejected += 1
        if len(self.rejections) < MAX_LISTED:
            self.rejections.append(rejection)
