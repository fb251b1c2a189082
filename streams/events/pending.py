"""What a source states only in part, and the rest of its input completes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from msgspec.structs import replace

from streams.events.schema import Appointment, Enrolled, Event, Exited, Retracted, WeighIn
from streams.events.times import stamp, to_date


class Patient(NamedTuple):
    """FHIR does not say when a patient enrolled, so their details wait for a date."""

    event: Enrolled
    born: date | None

    def dated(self, theirs: Sequence[Event]) -> Event:
        """As of their first event, so that a replay knows the profile from the start."""
        time = min((each.time for each in theirs), key=stamp, default=self.event.time)
        profile = dict(self.event.profile)
        if born := self.born:
            day = to_date(stamp(time).day("UTC"))
            profile["age"] = day.year - born.year - ((day.month, day.day) < (born.month, born.day))
        return replace(self.event, time=time, profile=profile)


class Departure(NamedTuple):
    """Someone has left, on a day that is not given. `event` has the latest that it can be."""

    event: Exited
    earliest: str = "2000-01-01"

    def dated(self, theirs: Sequence[Event]) -> Event:
        """When they were last seen, so that no absence is held against them."""
        seen = [
            each.time
            for each in theirs
            if isinstance(each, WeighIn)
            or (isinstance(each, Appointment) and each.status == "attended")
        ]
        if not seen:
            return self.event
        last = max(*seen, self.earliest, key=stamp)
        return replace(self.event, time=min(last, self.event.time, key=stamp))


class Deletion(NamedTuple):
    """A Bundle's DELETE entry names a resource, and not whose it was."""

    target_id: str


Undated = Patient | Departure
RESOURCES = ("Observation/", "Appointment/")


class Owners:
    """Whose each FHIR resource is. An event is replaced only within one person's history."""

    def __init__(self) -> None:
        self._versions: defaultdict[str, list[tuple[int, str, str]]] = defaultdict(list)
        self.deleted: set[str] = set()
        self.revised: set[str] = set()

    def add(self, event: Event) -> None:
        if event.event_id and event.event_id.startswith(RESOURCES):
            version = event.revision, event.participant_id, event.time
            self._versions[event.event_id].append(version)
            if event.revision > 1:
                self.revised.add(event.event_id)

    def knows(self, name: str) -> bool:
        return name in self._versions

    def retractions(self, today: str) -> Iterator[Retracted]:
        """For those who had a resource that is now deleted, or is now someone else's."""
        for name in sorted((self.deleted | self.revised) & self._versions.keys()):
            versions = self._versions[name]
            newest, _, its_time = max(versions)
            owners = {who for revision, who, _ in versions if revision == newest}
            # Two servers may give one id to two readings, which then differ in time.
            former = {
                who: time
                for _, who, time in versions
                if (who in owners and name in self.deleted)
                or (who not in owners and stamp(time) == stamp(its_time))
            }
            for who, time in former.items():
                yield Retracted(participant_id=who, time=min(time[:10], today), target_id=name)
