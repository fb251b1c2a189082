"""A participant's whole state, as it is stored."""

from datetime import date
from typing import Literal
from zlib import crc32

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from streams.format import FORMAT, HEADER, check_format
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
        """The older entries and their names come first, and change only once in many events."""
        history, entries, names = self.history, self.history.entries, self.history.names
        # People who started together should not all rewrite their bulk on one day.
        stagger = crc32(history.participant_id.encode())
        old_entries, old_names = _older(entries, stagger), _older(names, stagger)
        recent = replace(history, entries=entries[old_entries:], names=names[old_names:])
        bulk = (
            HEADER.pack(FORMAT, old_entries, old_names) + entries[:old_entries] + names[:old_names]
        )
        return bulk + _encoder.encode(replace(self, history=recent)) + _seal(bulk)

    @staticmethod
    def unpack(data: bytes) -> "Participant":
        if len(data) < HEADER.size or data[0] >= 0x80:  # without its bulk, it begins as msgpack
            raise msgspec.DecodeError("The state is not whole.")
        check_format(data[0])
        _, old_entries, old_names = HEADER.unpack_from(data)
        names_at = HEADER.size + old_entries
        if not data.endswith(_seal(data[: names_at + old_names])):
            raise msgspec.DecodeError("The state's older entries are not its own.")
        participant = _decoder.decode(data[names_at + old_names : -_SEAL_BYTES])
        history = participant.history
        history.entries = data[HEADER.size : names_at] + history.entries
        history.names = data[names_at : names_at + old_names] + history.names
        return participant


def _seal(bulk: bytes) -> bytes:
    """Stores keep the bulk apart, and a store that lost writes could pair it with another rest."""
    return crc32(bulk).to_bytes(_SEAL_BYTES, "little")


def _older(growing: bytes, stagger: int) -> int:
    return max(len(growing) - (len(growing) + stagger) % _RECENT_BYTES, 0)


_RECENT_BYTES = 512
_SEAL_BYTES = 4
_encoder = msgspec.msgpack.Encoder()
_decoder = msgspec.msgpack.Decoder(Participant)
