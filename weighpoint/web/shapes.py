"""The shapes in which the API and the pages get a participant. Weights are in kilograms."""

from datetime import date
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field

from streams.events.schema import Attendance, Profile, Unit
from streams.monitor.actions import ActionKind, Handling, Method, Result
from streams.monitor.alerts import AlertKind, Facts
from streams.monitor.attendance.status import Status
from streams.monitor.weight.patterns import Pattern

Point = tuple[date, float]


class AlertView(BaseModel):
    alert_id: str
    kind: AlertKind
    concern: str = Field(description="An action on one alert applies to all about its concern.")
    reason: str
    facts: Facts = Field(description="What the reason was worded from.")
    opened_on: date
    resolved_on: date | None
    handling: Handling
    snoozed_until: date | None


class ActionView(BaseModel):
    key: str = Field(description="Names a contact in `edit_contact` and `withdraw_contact`.")
    action: ActionKind
    on: date
    by: str
    alert_ids: list[str]
    until: date | None
    method: Method | None
    outcome: Result | None
    note: str


class ReadingView(BaseModel):
    key: str = Field(description="Names it in `correct`, `accept` and `reject`.")
    event_id: str
    time: str
    on: date
    weight: float
    unit: Unit
    kg: float
    source: str | None
    held_because: str | None
    to_confirm: bool
    reading: Any = Field(exclude=True)  # for wording it in another unit


class VisitView(BaseModel):
    key: str
    on: date
    status: Attendance
    make_up: bool
    activity_minutes: float | None


class DoseView(BaseModel):
    key: str = Field(description="Names it in `reject`.")
    on: date
    status: Literal["dispensed", "stopped"]
    drug: str | None
    dose_mg: float | None
    days_supply: int | None


class Dot(NamedTuple):
    """A reading on the chart."""

    on: date
    kg: float
    held: bool


class ScoreView(BaseModel):
    model: str
    version: str
    probability: float
    threshold: float
    starter: bool = Field(description="Trained on simulated people.")


class Row(BaseModel):
    participant_id: str
    name: str | None
    phone: str | None
    coach: str | None
    group: str | None
    program: str
    unit: Unit = Field(exclude=True)  # in which the page shows their weights
    status: Status
    as_of: date
    simulated: bool
    priority: float | None = Field(description="Higher is sooner; null is off the worklist.")
    dropout_risk: float | None = Field(description="Null also where a hold-out hides it.")
    starter: bool = Field(description="The risk is from a model trained on simulated people.")
    scores: list[ScoreView] = Field(description="Each with its model's version and threshold.")
    last_active: date | None
    first_kg: float | None
    last_kg: float | None
    to_confirm: int
    alerts: list[AlertView] = Field(description="Open, and neither closed nor snoozed.")
    hidden_alerts: list[AlertView] = Field(description="Open, but closed or snoozed by a coach.")
    last_contact: ActionView | None
    recent_trend: list[Point] = Field(exclude=True)


class Detail(Row):
    starts_on: date | None
    ends_on: date | None
    paused_until: date | None
    exit_reason: str | None
    exit_key: str | None
    profile: Profile
    weigh_ins: int
    held: int
    expected_gap_days: float
    trend_kg: float | None
    pattern: Pattern | None
    provisional: bool
    degree: int | None
    early_pattern: dict[str, float] | None
    early_pattern_starter: bool
    readings: list[ReadingView] = Field(description="The first page has the latest; in order.")
    next_page: int | None = Field(description="Of earlier readings.")
    reading_count: int
    doubtful: list[ReadingView] = Field(exclude=True)
    dots: list[Dot] = Field(exclude=True)
    appointments: list[VisitView]
    medication: list[DoseView]
    trend: list[Point]
    curve: list[Point]
    resolved_alerts: list[AlertView]
    actions: list[ActionView]
