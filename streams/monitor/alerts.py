"""An alert as it is kept: facts, which its rule puts into words whenever it is shown."""

from collections.abc import Iterable
from datetime import date
from typing import Any, Final, Literal, NamedTuple, get_args

from msgspec import Struct

# Each is also the name of its rule's file. The most pressing come first.
AlertKind = Literal[
    "rapid_loss",
    "low_weight",
    "measurement_limit",
    "refill_overdue",
    "make_up",
    "missed_appointments",
    "silent",
    "dropout_risk",
    "regain",
    "pattern_change",
    "low_response",
    "slow_start",
]
KINDS: Final[tuple[AlertKind, ...]] = get_args(AlertKind)
SAFETY_KINDS: Final[tuple[AlertKind, ...]] = ("rapid_loss", "low_weight")
# Their rules hold the history against the open alert, to see whether it has got worse.
WORSENING_KINDS: Final = (*SAFETY_KINDS, "measurement_limit")

# For people, the alerts about one concern are one item. Any other kind is a concern by itself.
_CONCERNS: Final[dict[AlertKind, str]] = {
    "make_up": "attendance",
    "missed_appointments": "attendance",
    "silent": "attendance",
    "dropout_risk": "attendance",
    "regain": "progress",
    "pattern_change": "progress",
    "low_response": "progress",
    "slow_start": "progress",
}

Facts = dict[str, Any]  # plain JSON, with weights in kilograms and dates as ISO text


class Alert(Struct, frozen=True, omit_defaults=True, tag_field="type", tag="alert"):
    id: str
    kind: AlertKind
    onset: date  # when the history first showed it
    opened_on: date  # when the monitor noticed; later than the onset if the data came late
    facts: Facts
    resolved_on: date | None = None
    follows: tuple[str, ...] = ()  # earlier alerts: a coach's answers to them count for this one
    void_readings: int = 0  # of those that it rests on, how many had been corrected already
    withheld: bool = False  # its person is held out: it is recorded, but neither listed nor sent

    @property
    def concern(self) -> str:
        return concern_of(self.kind)


class Transition(NamedTuple):
    """An alert that has just opened or resolved."""

    participant_id: str
    alert: Alert
    coach: str | None
    simulated: bool
    program: str = ""


def concern_of(kind: AlertKind) -> str:
    return _CONCERNS.get(kind, kind)


WEIGHT_KINDS: Final = (*SAFETY_KINDS, *(kind for kind in KINDS if concern_of(kind) == "progress"))
WITHHELD_KINDS: Final = tuple(kind for kind in KINDS if concern_of(kind) == "attendance")


def by_concern(alerts: Iterable[Alert]) -> dict[str, list[Alert]]:
    """The most pressing concern comes first, and so does each one's strongest reason."""
    concerns: dict[str, list[Alert]] = {}
    for alert in sorted(alerts, key=lambda alert: KINDS.index(alert.kind)):
        concerns.setdefault(alert.concern, []).append(alert)
    return concerns
