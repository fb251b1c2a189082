"""Reads files to their end before anything is applied, so that one bad file changes nothing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from streams.events.parse import Parser
from streams.events.pending import Deletion, Departure, Owners, Patient, Undated
from streams.events.schema import Event, Rejection, WeighIn
from streams.files.cohorts import Cohorts
from streams.files.options import Earlier, Found, ReadOptions, Unclear
from streams.files.scan import Item, scan
from streams.files.spool import Spool

MAX_LISTED = 100_000
_COHORTS = -1  # as a table's number: what follows from all the DPRP files together


class Reading:
    def __init__(
        self,
        paths: Iterable[Path],
        options: ReadOptions,
        parser: Parser,
        name: str | None = None,
        earlier: Earlier | None = None,
    ) -> None:
        """Raises Unreadable. `name` stands for the path in messages, as for an upload."""
        self.found: list[Found] = []
        self.rejected = 0
        self.rejections: list[Rejection] = []  # the first MAX_LISTED of them
        self.conflicts: list[str] = []  # filled in as the events are applied
        self.unread: list[Unclear] = []  # why, for each file that has rows and gave nothing
        self._spool, self._owners, self._undated = Spool(), Owners(), list[Undated]()
        self._deletions: dict[str, str] = {}  # each with its file
        earlier = earlier or Earlier()
        cohorts = Cohorts(earlier)
        for number, path in enumerate(paths, start=1):
            called = name or str(path)
            self._take(scan(path, called, options, parser, cohorts), called, number)
        for found in self.found:
            if options.unit and found.units and options.unit not in found.units:
                stated = " and ".join(sorted(found.units))
                found.notes.append(
                    f"it names its unit, so it is read in {stated}, not {options.unit}."
                )
        for event in cohorts.events():
            self._spool.add(event, _COHORTS)
        self._retract(earlier, parser.today)
        self._spool.flush()
        for each in self._undated:
            self._spool.add(each.dated(self._spool.of(each.event.participant_id)))
        self._spool.flush()

    def _take(self, items: Iterable[Item], file: str, number: int) -> None:
        parts, first_fault, gave = len(self.found), None, False
        for item in items:
            if isinstance(item, Found):
                self.found.append(found := item)
                continue
            if isinstance(item, Rejection):
                self.reject(item)
                first_fault = first_fault or f"Row {item.row}: {item.reason.rstrip('.')}."
                continue
            gave = True
            if isinstance(item, Patient | Departure):
                self._undated.append(item)
            elif isinstance(item, Deletion):
                self._deletions[item.target_id] = file
            else:
                self._spool.add(item, number * found.is_table)
                if item.event_id:
                    self._owners.add(item)
                if isinstance(item, WeighIn):
                    found.units.add(item.unit)
        # A FHIR export has whole files about other things, but a table is meant to be read.
        if not gave and (first_fault or any(f.rows and f.is_table for f in self.found[parts:])):
            why = first_fault or "They hold no weight or visit."
            headings = [heading for each in self.found[parts:] for heading, _ in each.columns]
            message = f"{file}: none of its rows can be read. {why}"
            self.unread.append(Unclear(message, "columns", headings))

    def _retract(self, earlier: Earlier, today: int) -> None:
        """FHIR resources that were deleted, or moved to someone else."""
        owners = self._owners
        owners.deleted.update(self._deletions)
        for event in earlier.named(owners.deleted | owners.revised):
            owners.add(event)
        for event in owners.retractions(today):
            self._spool.add(event)
        for name, file in self._deletions.items():
            if not owners.knows(name):
                note = f"it deletes {name}, which is no weight or visit that is known here."
                next(each for each in self.found if each.file.startswith(file)).notes.append(note)

    def __contains__(self, participant_id: str) -> bool:
        return participant_id in self._spool.people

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
