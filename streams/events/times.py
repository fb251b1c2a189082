"""Times as events write them, and calendar days as numbers."""

from calendar import monthrange
from datetime import UTC, date, datetime, time, timedelta, timezone
from enum import IntEnum
from functools import lru_cache
from zoneinfo import ZoneInfo

from msgspec import Struct

MINUTE_MS = 60_000
DAY_MS = 86_400_000
_EPOCH = datetime(1970, 1, 1)
_UTC_EPOCH = _EPOCH.replace(tzinfo=UTC)
_EPOCH_ORDINAL = _EPOCH.toordinal()
_MS = timedelta(milliseconds=1)


class Clock(IntEnum):
    DATE = 0  # that day in every zone
    WALL = 1  # a time without an offset, on the participant's own clock
    INSTANT = 2


_DATE, _WALL, _INSTANT = Clock  # looking a member up costs more than the rest of `offset`


class Stamp(Struct, frozen=True, order=True, array_like=True, gc=False):
    ms: int
    clock: Clock

    def offset(self, zone: str) -> int:
        """Minutes to add to reach the wall clock in `zone`."""
        if zone == "UTC" or self.clock != _INSTANT:
            return 0
        usual = _offset_all_day(self.ms // DAY_MS, zone)
        return _offset_at(self.ms // 1000, zone) if usual is None else usual

    def local_ms(self, zone: str) -> int:
        return self.ms + self.offset(zone) * MINUTE_MS

    def day(self, zone: str) -> int:
        return (self.ms + self.offset(zone) * MINUTE_MS) // DAY_MS

    def text(self, offset: int = 0) -> str:
        moment = _EPOCH + self.ms * _MS
        if self.clock == Clock.DATE:
            return moment.date().isoformat()
        if self.clock == Clock.INSTANT:
            moment = moment.replace(tzinfo=UTC).astimezone(timezone(timedelta(minutes=offset)))
        return moment.isoformat()


def _offset_at(seconds: int, zone: str) -> int:
    ahead = datetime.fromtimestamp(seconds, ZoneInfo(zone)).utcoffset()
    return ahead // timedelta(minutes=1) if ahead else 0


@lru_cache(maxsize=16_384)
def _offset_all_day(day: int, zone: str) -> int | None:
    """None if the clocks change during that day of UTC."""
    first, last = (_offset_at(day * 86_400 + second, zone) for second in (0, 86_399))
    return first if first == last else None


@lru_cache(maxsize=4096)  # the times of two batches; a larger one is slower to search
def stamp(text: str) -> Stamp:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"time {text[:40]!r} is not an ISO date or date and time") from None
    if moment.tzinfo:
        span, clock = moment - _UTC_EPOCH, _INSTANT
    else:
        span, clock = moment - _EPOCH, _DATE if len(text) <= len("2026-01-05") else _WALL
    return Stamp(span.days * DAY_MS + span.seconds * 1000 + span.microseconds // 1000, clock)


def known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"time zone {name[:60]!r} is unknown; use one like Europe/Paris") from None
    return name


def to_day(day: date) -> int:
    """Days since 1970, which is how the monitor counts them."""
    return day.toordinal() - _EPOCH_ORDINAL


def to_date(day: int) -> date:
    return date.fromordinal(int(day) + _EPOCH_ORDINAL)


def add_months(day: date, months: int) -> date:
    """A month after 31 January is the last day of February."""
    year, month = divmod(12 * day.year + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def in_words(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def day_at(seconds: float, zone: str) -> int:
    return to_day(datetime.fromtimestamp(seconds, ZoneInfo(zone)).date())


@lru_cache(maxsize=4096)
def midnight(day: int, zone: str) -> float:
    """When the day begins in `zone`, in seconds since 1970."""
    return datetime.combine(to_date(day), time(), ZoneInfo(zone)).timestamp()
