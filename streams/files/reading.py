"""Reads files to their end before anything is applied, so that one bad file changes nothing."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from streams.events.parse import Parser
from streams.events.pending import Deletion, Owners, Undated
from streams.events.restating import restate
from streams.events.schema import BaseEvent, Enrolled, Event, Rejection, WeighIn
from streams.events.times import stamp
from streams.files.cohorts import Cohorts
from streams.files.options import Earlier, Found, ReadOptions, Unclear
from streams.files.scan import Item, scan
from streams.files.spool import Spool

MAX_LISTED = 100_000
_PAGE_PEOPLE = 2_000
_FOLLOWS = -1  # as a table's number: what follows from all the files together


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
        earlier, self._answers = earlier or Earlier(), options.people
        earlier.aliases |= {id: earlier.record_of(whose) for id, whose in options.people.items()}
        self._spool, self._owners = Spool(earlier.record_of), Owners()
        self.counts = self._spool.counts  # of each one's events
        self._undated: list[Undated] = []
        self._deletions: dict[str, str] = {}  # each with its file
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
            self._spool.add(event, _FOLLOWS)
        self._retract(earlier, parser.iso_today)
        self._spool.flush()
        for each in self._undated:
            self._spool.add(each.dated(self.of(earlier.record_of(each.event.participant_id))))
        self._spool.flush()
        if options.program:
            self._place_in(options.program, parser.iso_today)

    def _place_in(self, program: str, today: str) -> None:
        """As of each one's first event, and as a cell of its own that a later import corrects."""
        for id in list(self.ids):
            theirs = self.of(id)
            if not any(isinstance(each, Enrolled) and each.program for each in theirs):
                first = min(theirs, key=lambda each: stamp(each.time))
                time = first.time if first.time[:10] <= today else today
                placed = Enrolled(participant_id=id, time=time, program=program, details_only=True)
                self._spool.add(replace(placed, source="import"), _FOLLOWS)
        self._spool.flush()

    def _take(self, items: Iterable[Item], file: str, number: int) -> None:
        parts, first_fault, gave = len(self.found), None, False
        add, sheet, units = self._spool.add, 0, set[str]()
        for item in items:
            if isinstance(item, BaseEvent):
                add(item, sheet)
                if item.event_id:
                    self._owners.add(item)
                if type(item) is WeighIn:
                    units.add(item.unit)
            elif isinstance(item, Found):
                self.found.append(item)
                sheet, units = number * item.is_table, item.units
                continue
            elif isinstance(item, Rejection):
                self.reject(item)
                first_fault = first_fault or f"Row {item.row}: {item.reason.rstrip('.')}."
                continue
            elif isinstance(item, Deletion):
                self._deletions[item.target_id] = file
            else:
                self._undated.append(item)
            gave = True
        # A FHIR export has whole files about other things, but a table is meant to be read.
        if not gave and (first_fault or any(f.rows and f.is_table for f in self.found[parts:])):
            why = first_fault or "They hold no weight or visit."
            headings = [heading for each in self.found[parts:] for heading, _ in each.columns]
            message = f"{file}: none of its rows can be read. {why}"
            self.unread.append(Unclear(message, "columns", headings))

    def _retract(self, earlier: Earlier, today: str) -> None:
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
    def ids(self) -> Collection[str]:
        return self._spool.people.keys()

    @property
    def answered(self) -> dict[str, str]:
        """The ids in it that were said to be another's, each with that record."""
        return {id: whose for id, whose in self._spool.renamed.items() if id in self._answers}

    @property
    def settled(self) -> set[str]:
        """Those about whom no more is asked."""
        return {*self._answers.values(), *self.answered.values()}

    @property
    def tables(self) -> int:
        return sum(found.is_table for found in self.found)

    @cached_property
    def by_name(self) -> bool:
        return any(found.by_name for found in self.found)

    @property
    def doubtful(self) -> list[str]:
        return list(dict.fromkeys(heading for found in self.found for heading in found.doubtful))

    def of(self, participant_id: str) -> list[Event]:
        return self._spool.of(participant_id)

    @property
    def count(self) -> int:
        return self._spool.count

    @property
    def people(self) -> int:
        return len(self._spool.people)

    @property
    def skipped(self) -> int:
        return sum(found.skipped for found in self.found)

    @property
    def blanks(self) -> int:
        return sum(found.blanks for found in self.found)

    def lookalikes(self) -> list[list[str]]:
        """Ids that differ only in case or spacing. They are different people, perhaps by a typo."""
        spellings = defaultdict(list)
        for id in self._spool.people:
            spellings["".join(id.casefold().split()).rstrip(".")].append(id)
        return [ids for ids in spellings.values() if len(ids) > 1]

    @cached_property
    def events(self) -> list[Event]:
        """All of them, in memory. Of several tables, the last to change a cell stands."""
        histories = map(self.of, self.ids)
        if self.tables > 1:
            return [event for own in histories for event in restate([], own).events]
        return [event for own in histories for event in own]

    def batches(self) -> Iterator[list[Event]]:
        return ([*chain.from_iterable(map(self.of, ids))] for ids in self.pages())

    def pages(self, events: int = 20_000) -> Iterator[list[str]]:
        """The ids of each batch. It has their events whole: nobody is judged on half a history."""
        page, size = list[str](), 0
        for id, count in self.counts.items():
            page.append(id)
            if (size := size + count) >= events or len(page) == _PAGE_PEOPLE:
                yield page
                page, size = [], 0
        if page:
            yield page

    def reject(self, rejection: Rejection) -> None:
        self.rejected += 1
        if len(self.rejections) < MAX_LISTED:
            self.rejections.append(rejection)
