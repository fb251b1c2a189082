"""A participant's whole state, as it is stored."""

import struct
from datetime import date
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from zlib_ng.zlib_ng import crc32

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
        return [a for a in self.open_alerts if self.handling(a) in ("new", "acknowledged")]

    def pack(self) -> bytes:
        return self.repack(b"")[1]

    def repack(self, before: bytes) -> tuple[int, bytes]:
        """How many of the bytes `before` stay as they are, and what follows them.

        The bulk comes first. It holds the older entries and their names, and seldom changes.
        """
        history = self.history
        entries, names = history.entries, history.names
        # People who started together should not all rewrite their bulk on one day.
        stagger = crc32(history.participant_id.encode())
        old_entries, old_names = _older(entries, stagger), _older(names, stagger)
        header = HEADER.pack(FORMAT, old_entries, old_names)
        bulk = b"".join((header, memoryview(entries)[:old_entries], names[:old_names]))
        recent = replace(history, entries=entries[old_entries:], names=names[old_names:])
        rest = _encoder.encode(replace(self, history=recent)) + _SEAL.pack(crc32(bulk))
        return (len(bulk), rest) if before.startswith(bulk) else (0, bulk + rest)

    @staticmethod
    def unpack(data: bytes) -> "Participant":
        if len(data) < HEADER.size or data[0] >= 0x80:  # without its bulk, it begins as msgpack
            raise msgspec.DecodeError("The state is not whole.")
        format, old_entries, old_names = HEADER.unpack_from(data)
        check_format(format)
        view, names_at = memoryview(data), HEADER.size + old_entries
        rest_at = names_at + old_names
        if not data.endswith(_SEAL.pack(crc32(view[:rest_at]))):
            raise msgspec.DecodeError("The state's older entries are not its own.")
        participant = _decoder.decode(view[rest_at : -_SEAL.size])
        history = participant.history
        history.entries = b"".join((view[HEADER.size : names_at], history.entries))
        if old_names:
            history.names = b"".join((view[names_at:rest_at], history.names))
        if history.marked and not history.timeline:
            history.notes = history.notes  # works the timeline out, for a state stored without one
        return participant


def _older(growing: bytes, stagger: int) -> int:
    size = len(growing)
    recent = (size + stagger) % _RECENT_BYTES
    return size - recent if size > recent else 0


_RECENT_BYTES = 512
# A checksum of the bulk. Stores keep it apart, and one that lost writes could pair it wrongly.
_SEAL = struct.Struct("<I")
_encoder = msgspec.msgpack.Encoder()
_decoder = msgspec.msgpack.Decoder(Participant)
