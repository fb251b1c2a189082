"""Turns JSON or a record into a checked event, or raises BadEvent with the reason."""

import math
import re
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Any

import msgspec

from streams.events.schema import (
    KG_PER,
    Appointment,
    Enrolled,
    Event,
    Paused,
    Profile,
    Signal,
    Unit,
    WeighIn,
)
from streams.events.times import DAY_MS, known_zone, stamp, to_date, to_day
from streams.events.words import ATTENDANCE, UNITS, squeeze

MAX_EVENT_BYTES = 256_000
BAD_JSON = (msgspec.MsgspecError, UnicodeError, RecursionError)  # all that decoding can raise
_FIRST_DAY = to_day(date(2000, 1, 1))
_BOOKING_DAYS = 3 * 365
_SUPPLY = dict.fromkeys(("dispensed", "filled", "refilled"), "dispensed")
_SUPPLY |= dict.fromkeys(("stopped", "discontinued"), "stopped")
_decoder: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)


class BadEvent(ValueError):
    pass


@dataclass(frozen=True)
class Parser:
    today: int
    zone: str = "UTC"
    min_kg: float = 30.0
    max_kg: float = 400.0

    @property
    def iso_today(self) -> str:
        return to_date(self.today).isoformat()

    def native(self, line: bytes) -> Event | None:
        """The hot path: a good event, spelled as the schema has it."""
        try:
            return self.check(_decoder.decode(line)) if len(line) <= MAX_EVENT_BYTES else None
        except (msgspec.MsgspecError, ValueError, RecursionError):
            return None

    def json(self, line: bytes) -> Event:
        if len(line) > MAX_EVENT_BYTES:
            raise BadEvent(f"an event may have at most {MAX_EVENT_BYTES:,} bytes")
        try:
            try:
                return self.check(_decoder.decode(line))
            except msgspec.ValidationError:
                return self.record(msgspec.json.decode(line))
        except BAD_JSON as error:
            raise BadEvent(f"not valid JSON: {error}") from None

    def record(self, record: object) -> Event:
        """The slower, forgiving way in: numbers as ids, `LBS`, `No Show`."""
        if not isinstance(record, dict):
            raise BadEvent("an event is one JSON object")
        return self.exact(_tidy(record))

    def exact(self, record: dict[str, Any]) -> Event:
        try:
            # Several times quicker than msgspec.convert, which works out a union on every call.
            return self.check(_decoder.decode(msgspec.json.encode(record)))
        except BAD_JSON as error:
            raise BadEvent(str(error).replace("$.", "")[:300]) from None

    def check(self, event: Event) -> Event:
        if event.participant_id != event.participant_id.strip():
            return self.record(msgspec.to_builtins(event))
        if not event.participant_id.isprintable():
            raise BadEvent("participant_id holds a control character")
        try:
            day = stamp(event.time).ms // DAY_MS
            if type(event) is not WeighIn or event.timezone or not _FIRST_DAY <= day <= self.today:
                self._check_time(event)
        except ValueError as error:
            raise BadEvent(str(error)) from None
        if type(event) is WeighIn:
            if not self.min_kg <= event.weight * KG_PER[event.unit] <= self.max_kg:
                limits = self._limits(event.unit)
                raise BadEvent(f"weight {event.weight:g} {event.unit} is outside {limits}")
        elif isinstance(event, Enrolled):
            _check_numbers(event.profile)
        elif isinstance(event, Signal):
            return _with_plain_kind(event)
        return event

    def _limits(self, unit: Unit) -> str:
        if unit != "lb":
            return f"{self.min_kg:g}-{self.max_kg:g} kg"
        return f"{math.ceil(self.min_kg / KG_PER[unit])}-{int(self.max_kg / KG_PER[unit])} lb"

    def _check_time(self, event: Event) -> None:
        zone = known_zone(event.timezone) if event.timezone else self.zone
        when = stamp(event.time)
        day = when.ms // DAY_MS
        if day < _FIRST_DAY:
            raise ValueError(f"time {event.time} is before 2000")
        if isinstance(event, Appointment) and event.status in ("scheduled", "cancelled"):
            if day > self.today + _BOOKING_DAYS:
                raise ValueError(f"time {event.time} is more than three years ahead")
        # A zone moves a time by less than a day, so only times near the limit need it.
        elif day > self.today + 2 or (day > self.today and when.day(zone) > self.today + 1):
            raise ValueError(f"time {event.time} is after tomorrow")
        if isinstance(event, Paused) and event.until and to_day(event.until) < when.day(zone):
            raise ValueError(f"until {event.until} is before the pause begins")
        if isinstance(event, Enrolled):
            _check_term(event, self.today)


@lru_cache(maxsize=1024)
def plain_kind(kind: str) -> str:
    """`Meal logged` and `meal-logged` are both `meal_logged`."""
    return re.sub(r"[\s_-]+", "_", kind.strip().lower())[:60]


def _with_plain_kind(signal: Signal) -> Signal:
    kind = plain_kind(signal.kind)
    if not (kind.strip("_") and kind.isprintable()):
        raise BadEvent("kind is blank, or holds a control character")
    return signal if kind == signal.kind else msgspec.structs.replace(signal, kind=kind)


def _check_numbers(profile: Profile) -> None:
    for name, cell in profile.items():
        if isinstance(cell, int) and not -(2**63) <= cell < 2**64:
            raise BadEvent(f"profile.{name[:60]} is too long for a number; send it as text")


def _check_term(event: Enrolled, today: int) -> None:
    starts, ends = event.starts_on, event.ends_on
    if starts and not _FIRST_DAY <= to_day(starts) <= today + _BOOKING_DAYS:
        raise ValueError(f"starts_on {starts} is before 2000 or more than three years ahead")
    if ends and ends < (starts or to_date(_FIRST_DAY)):
        raise ValueError(f"ends_on {ends} is before {'starts_on' if starts else 2000}")


def _tidy(record: dict[str, Any]) -> dict[str, Any]:
    tidy = dict(record)
    for name in ("participant_id", "event_id", "target_id", "coach", "group", "program"):
        if type(tidy.get(name)) in (int, str):
            tidy[name] = str(tidy[name]).strip()
    statuses = _SUPPLY if tidy.get("type") == "medication" else ATTENDANCE
    for name, words in (("unit", UNITS), ("status", statuses)):
        if isinstance(word := tidy.get(name), str):
            tidy[name] = words.get(squeeze(word), word)
    return tidy
