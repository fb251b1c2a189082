"""When a person may be written to, on their own clock."""

from datetime import datetime, time
from zoneinfo import ZoneInfo


def is_quiet(now: float, zone: str, hours: tuple[time, time] | None) -> bool:
    if hours is None:
        return False
    (begin, end), clock = hours, datetime.fromtimestamp(now, ZoneInfo(zone)).time()
    return begin <= clock < end if begin <= end else clock >= begin or clock < end


def digest_day(now: float, zone: str, at: time | None) -> str | None:
    """Today's date, once the hour of its digest has come."""
    local = datetime.fromtimestamp(now, ZoneInfo(zone))
    return local.date().isoformat() if at is not None and local.time() >= at else None
