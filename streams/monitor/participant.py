"""A participant's whole state, as it is stored."""

from datetime import date
from typing import Literal

import msgspec
from msgspec import Struct

from streams.format import FORMAT, check_format
from streams.monitor.actions import Action, Handling, handling
from streams.monitor.activity import Status
from streams.monitor.history import History
from streams.monitor.patterns import Pattern

AlertKind = Literal[
    "rapid_loss",
    "missed_appointments",
    "silent",
    "dropout_risk",
    "regain",
    "pattern_change",
    "slow_start",
]
SAFETY: AlertKind = "rapid_loss"


class Alert(Struct, array_like=True):
    id: str
    kind: AlertKind
    onset: date  # when the history first showed it
    opened_on: date  # when the monitor noticed; later than the onset if the data came late
    reason: str
    resolved_on: date | None = None


class Summary(Struct, array_like=True):
    """The latest assessment. It follows from the history, and is kept for lists and tables."""

    as_of: date
    status: Status
    weigh_ins: int
    held: int
    to_confirm: int
    first_kg: float | None
    last_kg: float | None
    trend_kg: float | None
    last_active: date | None
    expected_gap: float
    degree: int | None
    adj_r2: tuple[float | None, float | None, float | None]
    pattern: Pattern | None
    provisional: bool
    coach: str | None
    group: str | None
    name: str | None = None


class Participant(Struct, array_like=True):
    history: History
    summary: Summary | None = None
    scores: dict[str, float] = {}
    alerts: list[Alert] = []  # open and resolved, oldest first
    listings: dict[str, float] = {}  # the store's sorted lists that name them, with their rank
    actions: list[Action] = []  # oldest first

    @property
    def id(self) -> str:
        return self.history.participant_id

    @property
    def open_alerts(self) -> list[Alert]:
        return [alert for alert in self.alerts if alert.resolved_on is None]

    def handling(self, alert: Alert) -> Handling:
        """A closed or snoozed alert is hidden but stays open, so its cause cannot raise another."""
        return handling(self.actions, alert.id, self.summary.as_of if self.summary else date.min)

    @property
    def pending_alerts(self) -> list[Alert]:
        """The open alerts that a coach has neither closed nor snoozed."""
        return [a for a in self.open_alerts if self.handling(a) in ("new", "acknowledged")]

    def pack(self) -> bytes:
        return _FORMAT_BYTE + _encoder.encode(self)

    @staticmethod
    def unpack(data: bytes) -> "Participant":
        check_format(data[0])
        return _decoder.decode(memoryview(data)[1:])


_FORMAT_BYTE = bytes([FORMAT])
_encoder = msgspec.msgpack.Encoder()
_decoder = msgspec.msgpack.Decoder(Participant)
