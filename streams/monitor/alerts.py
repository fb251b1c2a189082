"""An alert as it is kept: facts, which its rule puts into words whenever it is shown."""

from datetime import date
from typing import Any, Final, Literal, NamedTuple, get_args

from msgspec import Struct

# Each is also the name of its rule's file.
AlertKind = Literal[
    "rapid_loss",
    "missed_appointments",
    "silent",
    "dropout_risk",
    "regain",
    "pattern_change",
    "slow_start",
]
KINDS: Final[tuple[AlertKind, ...]] = get_args(AlertKind)
SAFETY: Final[AlertKind] = "rapid_loss"

Facts = dict[str, Any]  # plain JSON, with weights in kilograms and dates as ISO text


class Alert(Struct, frozen=True, omit_defaults=True, tag_field="type", tag="alert"):
    id: str
    kind: AlertKind
    onset: date  # when the history first showed it
    opened_on: date  # when the monitor noticed; later than the onset if the data came late
    facts: Facts
    resolved_on: date | None = None


class Transition(NamedTuple):
    """An alert that has just opened or resolved."""

    participant_id: str
    alert: Alert
    coach: str | None
    simulated: bool
