"""A participant's whole state, as it is stored."""

import struct
from datetime import date
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from zlib_ng.zlib_ng import crc32

from streams.format import HEADER, bulk_size, check_format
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


class Alert(Struct, array_like=True, gc=False):
    id: str
    kind: AlertKind
    onset: date  # when the history first showed it
    opened_on: date  # when the monitor noticed; later than the onset if the data came late
    reason: str
    resolved_on: date | None = None


class Summary(Struct, array_like=True, gc=False):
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
        if not self.actions:
            return self.open_alerts
        return [a for a in self.open_alerts if self.handling(a) in ("new", "acknowledged")]

    def pack(self) -> bytes:
        return self.history.bulk + self.rest()

    def rest(self) -> bytes:
        """What follows the bulk in the packed state."""
        without_bulk = replace(self, history=replace(self.history, bulk=b""))
        return _encoder.encode(without_bulk) + _SEAL.pack(crc32(self.history.bulk))

    @staticmethod
    def unpack(state: bytes) -> "Participant":
        size = bulk_size(state)
        return Participant.from_parts(state[:size], state[size:])

    @staticmethod
    def from_parts(bulk: bytes, rest: bytes) -> "Participant":
        if len(bulk) < HEADER.size or bulk[0] >= 0x80:  # without its bulk, it begins as msgpack
            raise msgspec.DecodeError("The state is not whole.")
        format, older, _ = HEADER.unpack_from(bulk)
        check_format(format)
        if not rest.endswith(_SEAL.pack(crc32(bulk))):
            raise msgspec.DecodeError("The state's older entries are not its own.")
        participant = _decoder.decode(rest[: -_SEAL.size])
        participant.history.rejoin(bulk, older)
        return participant


# A checksum of the bulk. Stores keep it apart, and one that lost writes could pair it wrongly.
_SEAL = struct.Struct("<I")
_encoder = msgspec.msgpack.Encoder()
_decoder = msgspec.msgpack.Decoder(Participant)
