"""Everything that can happen to a participant."""

from datetime import date
from typing import Annotated, Literal

from msgspec import Meta, Struct

Id = Annotated[str, Meta(min_length=1, max_length=200)]
Text = Annotated[str, Meta(max_length=2000)]
Kind = Annotated[str, Meta(min_length=1, max_length=60, description="Named by the program.")]
Unit = Literal["kg", "lb", "st", "g"]
Attendance = Literal["scheduled", "attended", "missed", "cancelled"]
Delivery = Literal["in_person", "online", "distance"]
SessionType = Literal["core", "core_maintenance", "ongoing_maintenance"]
Profile = dict[str, bool | int | float | Text | None]

KG_PER: dict[Unit, float] = {"kg": 1.0, "lb": 0.45359237, "st": 6.35029318, "g": 0.001}
CLINIC = "clinic"
SIMULATED = "simulated"


class BaseEvent(Struct, kw_only=True, omit_defaults=True, frozen=True, tag_field="type"):
    participant_id: Id
    time: Annotated[str, Meta(max_length=40, description="An ISO 8601 date, or date and time.")]
    event_id: Id | None = None
    revision: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0
    source: Id | None = None
    # On `enrolled`, the participant's zone. Elsewhere, it stands in while they have none.
    timezone: Id | None = None
    # Marks a row of a table, and lists that table's other rows of the same type and time.
    # Rows that an earlier table had for that time, and this one lacks, are thereby corrected.
    sheet: tuple[Id, ...] | None = None


class Enrolled(BaseEvent, kw_only=True, frozen=True, tag="enrolled"):
    """Starts a participant, or updates their details."""

    starts_on: date | None = None
    ends_on: date | None = None
    coach: Id | None = None
    group: Id | None = None
    leaves_group: bool = False  # a missing `group` leaves theirs as it is
    program: Id | None = None
    profile: Annotated[Profile, Meta(max_length=2000)] = {}
    # The sender knows who they are but not when they enrolled, so it begins no new episode.
    details_only: bool = False

    def group_after(self, before: str | None) -> str | None:
        return self.group or (None if self.leaves_group else before)


class WeighIn(BaseEvent, kw_only=True, frozen=True, tag="weigh_in"):
    """One reading of a scale."""

    weight: float
    unit: Unit

    @property
    def kg(self) -> float:
        return self.weight * KG_PER[self.unit]


class Appointment(BaseEvent, kw_only=True, frozen=True, tag="appointment"):
    """A visit or a session, at the time for which it is or was planned."""

    status: Attendance
    activity_minutes: Annotated[float, Meta(ge=0, le=10_080)] | None = None
    # What a diabetes-prevention program reports of a session. None of it changes the event's id.
    cohort: Id | None = None
    make_up: bool = False
    delivery: Delivery | None = None
    session_type: SessionType | None = None
    session_number: Annotated[int, Meta(ge=1, le=999)] | None = None


class Activity(BaseEvent, kw_only=True, frozen=True, tag="activity"):
    """Something that the participant did, such as logging a meal. It ends a silence."""

    kind: Kind


class Measurement(BaseEvent, kw_only=True, frozen=True, tag="measurement"):
    """A number about the participant. It ends no silence, since a device may send it unasked."""

    kind: Kind
    value: Annotated[float, Meta(ge=-1e12, le=1e12)]


class Medication(BaseEvent, kw_only=True, frozen=True, tag="medication"):
    """A supply of a drug, or the end of treatment. The first supply starts treatment."""

    status: Literal["dispensed", "stopped"]
    drug: Id | None = None
    dose_mg: Annotated[float, Meta(gt=0, le=100_000)] | None = None
    days_supply: Annotated[int, Meta(ge=1, le=366)] | None = None


class Retracted(BaseEvent, kw_only=True, frozen=True, tag="retracted"):
    """Voids every revision of the event with the id `target_id`."""

    target_id: Id


class Confirmed(BaseEvent, kw_only=True, frozen=True, tag="confirmed"):
    """Accepts the held reading with the id `target_id`."""

    target_id: Id


class Paused(BaseEvent, kw_only=True, frozen=True, tag="paused"):
    """Stops the absence clocks, through the day `until` if it is given."""

    until: date | None = None


class Resumed(BaseEvent, kw_only=True, frozen=True, tag="resumed"):
    """Ends a pause."""


class Exited(BaseEvent, kw_only=True, frozen=True, tag="exited"):
    """Ends the participant's episode in the program."""

    reason: Text | None = None


# Notes are few, and say more than fits into an entry of fixed width.
Note = Enrolled | Paused | Resumed | Exited | Medication
Signal = Activity | Measurement
Event = WeighIn | Appointment | Signal | Retracted | Confirmed | Note


class Rejection(Struct, frozen=True):
    """Input that is not an event: where it was, and why not."""

    file: str
    row: int
    reason: str
    participant_id: str | None = None  # where that is known, so that an erasure finds it
