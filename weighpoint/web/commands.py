"""What a coach can do about one participant. The page's forms and the API send the same."""

from datetime import date
from typing import Annotated, Literal
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from streams.events.schema import Attendance, Unit
from streams.monitor.actions import Method, Result

Id = Annotated[str, Field(min_length=1, max_length=200)]
Detail = Annotated[str, Field(max_length=200)]
Note = Annotated[str, Field(max_length=2000)]


class _Command(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, allow_inf_nan=False)

    request_id: str = Field(
        default_factory=lambda: uuid4().hex,
        pattern=r"^[A-Za-z0-9_-]{1,64}$",
        description="A command that is sent again with the same id happens once.",
    )


class Answer(_Command):
    """A response to alerts. It is logged, and changes no history."""

    alert_ids: list[Id] | None = Field(
        None, max_length=50, description="Default: every open alert that it can apply to."
    )


class Acknowledge(Answer):
    action: Literal["acknowledge"]


class Snooze(Answer):
    action: Literal["snooze"]
    days: Literal[7, 30]


class Close(Answer):
    action: Literal["close"]
    reason: Note = Field(min_length=1)


class Reopen(Answer):
    """Undoes a snooze or a close."""

    action: Literal["reopen"]


class Contact(Answer):
    action: Literal["contact"]
    method: Method
    outcome: Result
    note: Note = ""
    days: Literal[7, 30] | None = Field(
        None, description="Snoozes the alerts as well; a safety alert only if there is no other."
    )


class EditContact(_Command):
    """The history keeps what it said before."""

    action: Literal["edit_contact"]
    target: Id = Field(description="The contact's `key`.")
    method: Method
    outcome: Result
    note: Note = ""


class WithdrawContact(_Command):
    action: Literal["withdraw_contact"]
    target: Id = Field(description="The contact's `key`.")


class Weigh(_Command):
    action: Literal["weigh"]
    weight: float
    unit: Unit
    on: date | None = Field(None, description="Default: the participant's today.")
    staff_measured: bool = False
    anyway: bool = Field(False, description="Saves a weight that was refused as a likely slip.")


class Correct(_Command):
    action: Literal["correct"]
    target: Id = Field(description="A reading's `key`.")
    weight: float
    unit: Unit


class Accept(_Command):
    """Takes a held reading as true."""

    action: Literal["accept"]
    target: Id


class Reject(_Command):
    """Retracts a reading, a visit, an entry of medication or an exit."""

    action: Literal["reject"]
    target: Id


class Attend(_Command):
    """Replaces whatever was marked for that day."""

    action: Literal["attendance"]
    status: Attendance
    on: date | None = None


class Medicate(_Command):
    """Records a supply of a drug, or the end of treatment."""

    action: Literal["medication"]
    status: Literal["dispensed", "stopped"]
    on: date | None = Field(None, description="Default: the participant's today.")
    drug: Id | None = None
    dose_mg: float | None = Field(None, gt=0, le=100_000)
    days_supply: int | None = Field(None, ge=1, le=366)
    anyway: bool = Field(False, description="Saves a date that was refused as a likely slip.")


class Pause(_Command):
    action: Literal["pause"]
    until: date | None = None


class Resume(_Command):
    action: Literal["resume"]


class Exit(_Command):
    action: Literal["exit"]
    reason: Note | None = None


class Reassign(_Command):
    action: Literal["reassign"]
    coach: Id


class Move(_Command):
    """To another program. For managers."""

    action: Literal["move"]
    program: Id
    keep_dates: bool = Field(False, description="Otherwise its length counts from today.")


class Edit(_Command):
    """What is left out stays as it is, and what is empty is cleared."""

    action: Literal["edit"]
    name: Detail | None = None
    phone: Detail | None = None
    email: Detail | None = None
    group: Detail | None = None
    height_cm: Annotated[float, Field(ge=100, le=240)] | Literal[""] | None = None


class Mark(_Command):
    """One row of the attendance sheet, with what it showed. An empty cell is None."""

    action: Literal["sheet"] = "sheet"
    on: date
    unit: Unit
    status: Attendance | None
    weight: float | None
    was_status: Attendance | None
    was_weight: float | None
    minutes: float | None
    was_minutes: float | None
    make_up: bool
    was_make_up: bool
    anyway: bool


Amendment = EditContact | WithdrawContact
Response = Acknowledge | Snooze | Close | Reopen | Contact | Amendment
Entry = Weigh | Correct | Accept | Reject | Attend | Medicate
Change = Entry | Pause | Resume | Exit | Reassign | Move | Edit
Command = Annotated[Response | Change, Field(discriminator="action")]
read_command = TypeAdapter[Response | Change](Command).validate_python
