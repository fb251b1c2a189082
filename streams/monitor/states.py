"""A batch of participants' states. A state is a header, a few details, and packed entries."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import pairwise, repeat

import msgspec
import numpy as np
from msgspec import Raw, Struct

from streams.events.schema import Note
from streams.events.times import to_day
from streams.monitor.actions import Action, last_contact, shows_again_on
from streams.monitor.alerts import KINDS, WORSENING_KINDS, Alert
from streams.monitor.attendance.status import among
from streams.monitor.blobs import Blobs
from streams.monitor.header import BLANK, HEADER, UNKNOWN, Headers
from streams.monitor.history.entries import Table, code, packed
from streams.monitor.holdout import Assigned, Newcomer
from streams.monitor.ragged import NEVER, NONE, Bools, Ints

_PART_BYTES = 600_000

_encode = msgspec.msgpack.Encoder().encode
_decode_notes = msgspec.msgpack.Decoder(list[Note]).decode
# NumPy copies a record field by field, and plain bytes at once.
_ROW = np.dtype((np.void, HEADER.itemsize))


class Details(Struct, array_like=True):
    """What has no fixed width. The usual weigh-in never unpacks it."""

    packed_notes: Raw = Raw(_encode([]))
    sources: list[str] = []
    coach: str | None = None
    group: str | None = None
    program: str = ""  # that they are judged under
    named_program: str | None = None  # by their enrolment
    assigned: Assigned | None = None
    newcomer: Newcomer | None = None
    name: str | None = None
    exit_reason: str | None = None
    alerts: list[Alert] = []  # open and resolved, oldest first
    actions: list[Action] = []  # oldest first

    @property
    def notes(self) -> list[Note]:
        """One for each entry of the kind NOTE, in their order."""
        return _decode_notes(self.packed_notes)

    def add_notes(self, notes: Iterable[Note]) -> None:
        self.packed_notes = Raw(_encode([*self.notes, *notes]))

    @property
    def open_alerts(self) -> list[Alert]:
        return [alert for alert in self.alerts if alert.resolved_on is None]


_decode = msgspec.msgpack.Decoder(Details).decode
_NO_DETAILS = _encode(Details())


@dataclass
class States:
    """Parallel columns, with a place in each for every person."""

    ids: list[str]
    headers: Headers
    details: Blobs
    entries: Blobs
    _places: dict[str, int] = field(default_factory=dict, init=False, compare=False)

    @staticmethod
    def blank(ids: Sequence[str], zone: str) -> "States":
        headers = np.frombuffer(bytearray(BLANK.tobytes() * len(ids)), HEADER)
        headers["zone"], headers["zone_code"] = zone, code(zone)
        details, entries = (Blobs.of([blank] * len(ids)) for blank in (_NO_DETAILS, b""))
        return States(list(ids), headers, details, entries)

    def __len__(self) -> int:
        return len(self.ids)

    def copy(self) -> "States":
        headers = self.headers.view(_ROW).copy().view(HEADER)
        copy = States(self.ids, headers, self.details.copy(), self.entries.copy())
        copy._places = self._places
        return copy

    @property
    def places(self) -> dict[str, int]:
        if not self._places:
            self._places = dict(zip(self.ids, range(len(self)), strict=True))
        return self._places

    def places_of(self, ids: Iterable[str]) -> Ints:
        """NONE for someone who is not among them."""
        return np.fromiter(map(self.places.get, ids, repeat(NONE)), np.int64)

    def take(self, who: Ints) -> "States":
        ids, headers = [self.ids[i] for i in who.tolist()], self.headers.view(_ROW).take(who)
        return States(ids, headers.view(HEADER), self.details.take(who), self.entries.take(who))

    def put(self, who: Ints, states: "States") -> None:
        """The reverse of `take`."""
        self.headers.view(_ROW)[who] = states.headers.view(_ROW)
        self.details.put(who, states.details)
        self.entries.put(who, states.entries)

    @contextmanager
    def part(self, who: Ints) -> Iterator["States"]:
        """The states of `who`, which is in order. Changes to them are put back afterwards."""
        if len(who) == len(self):
            yield self
        else:
            yield (own := self.take(who))
            self.put(who, own)

    def details_of(self, person: int) -> Details:
        return _decode(self.details[person])

    def set_details(self, person: int, details: Details) -> None:
        if (encoded := _encode(details)) != self.details[person]:
            self.details[person], header = encoded, self.headers[person]
            header["rostered"], header["stored_size"] = UNKNOWN, 0

    def set_entries(self, person: int, table: Table) -> None:
        """For any change other than adding to their end."""
        self.entries[person], self.headers["stored_size"][person] = packed(table), 0

    def by_zone(self) -> Iterator[tuple[str, Bools]]:
        """Each zone that any of them is in, and who is."""
        codes = self.headers["zone_code"].copy()
        for each in set(codes.tolist()):
            theirs = codes == each
            yield self.headers["zone"][theirs.argmax()].decode(), theirs

    def expected(self) -> Ints:
        """Those who should be heard from: a class that has finished is no stopped feed."""
        return np.flatnonzero(among(("active", "lapsed"))[self.headers["status"]])

    def slices(self, who: Ints) -> list[slice]:
        """Slices of `who` whose entries fit in the processor's cache, however long they are."""
        sizes = self.entries.sizes[who].cumsum() // _PART_BYTES
        cuts = (np.flatnonzero(sizes[1:] > sizes[:-1]) + 1).tolist()
        return [slice(*each) for each in pairwise([0, *cuts, len(who)])]

    def record(self, person: int, news: Iterable[Alert | Action | Assigned | Newcomer]) -> None:
        """Takes in what a log holds besides events. Repeats change nothing."""
        details = self.details_of(person)
        alerts = {alert.id: alert for alert in details.alerts}
        actions = {action.id: action for action in details.actions}
        open_ids = {alert.kind: alert.id for alert in details.open_alerts}
        for each in news:
            if isinstance(each, Action):
                actions.setdefault(each.id, each)
            elif isinstance(each, Assigned):
                details.assigned = details.assigned or each
            elif isinstance(each, Newcomer):
                details.newcomer = details.newcomer or each
            elif each.resolved_on:
                if each.id not in alerts or not alerts[each.id].resolved_on:
                    alerts[each.id] = each
                if open_ids.get(each.kind) == each.id:
                    del open_ids[each.kind]
            # An export of another store may bring a second open alert of a kind.
            elif each.id not in alerts and each.kind not in open_ids:
                alerts[each.id], open_ids[each.kind] = each, each.id
        details.alerts = sorted(alerts.values(), key=lambda alert: alert.opened_on)
        details.actions = sorted(actions.values(), key=lambda action: action.at)
        self.details[person] = _encode(details)
        header, assigned = self.headers[person], details.assigned
        header["listing"], header["stored_size"] = UNKNOWN, 0
        header["awaits_arm"] = bool(details.newcomer and not assigned)
        header["in_holdout"] = bool(assigned and assigned.arm == "holdout")
        _note_alerts(header, details)


def _note_alerts(header: np.void, details: Details) -> None:
    """Copies into the header what the rules and the worklist ask about open alerts."""
    contact, alerts = last_contact(details.actions), details.open_alerts
    opened_on, hidden, contacted, withheld = [NEVER] * len(KINDS), [NONE] * len(KINDS), 0, 0
    for alert in alerts:
        row = KINDS.index(alert.kind)
        opened_on[row] = to_day(alert.opened_on)
        hidden[row] = to_day(shows_again_on(details.actions, alert))
        contacted |= bool(contact and contact.answers(alert)) << row
        withheld |= alert.withheld << row
    header["opened_on"], header["hidden_until"] = opened_on, hidden
    header["contacted"], header["withheld"] = contacted, withheld
    header["first_onset"] = min((to_day(a.onset) for a in alerts if not a.withheld), default=NEVER)
    ended = [a.resolved_on for a in details.alerts if a.kind == "dropout_risk" and a.resolved_on]
    header["risk_ended_on"] = to_day(max(ended)) if ended else 0
    header["contacted_on"] = to_day(contact.on) if contact else NONE
    if any(alert.kind in WORSENING_KINDS for alert in alerts):
        header["digest_until"] = 0
