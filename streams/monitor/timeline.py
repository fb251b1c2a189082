"""What every assessment needs of a participant's notes, in order of time.

It is worked out when the notes change and stored beside them, so that a weigh-in need not unpack
a long profile. That makes this derivation part of the storage format.
"""

from collections.abc import Callable, Sequence
from typing import Literal

from msgspec import Struct

from streams.events.profile import tells_age
from streams.events.schema import Enrolled, Exited, Note, Paused, Profile, Resumed
from streams.events.times import DAY_MS, Clock, stamp, to_day

_NAMES = ("name", "full_name", "first_name", "last_name")
# Without a time of day, things begin in the morning and end at night.
_SAME_DAY_ORDER = {Enrolled: 0, Paused: 1, Resumed: DAY_MS - 2, Exited: DAY_MS - 1}


class Milestone(Struct, array_like=True, omit_defaults=True, gc=False):
    kind: Literal["enrolled", "details", "paused", "resumed", "exited"]
    day: int
    note: int  # its place among the notes
    about: Profile = {}  # the cells of the profile that give a name or an age
    coach: str | None = None
    timezone: str | None = None
    group: str | None = None
    starts_on: int | None = None
    ends_on: int | None = None  # of the stay, or of the pause
    reason: str | None = None


def milestones(notes: Sequence[Note], zone_for: Callable[[str | None], str]) -> list[Milestone]:
    timed = []
    for place, note in enumerate(notes):
        if (rank := _SAME_DAY_ORDER.get(type(note))) is not None:
            when = stamp(note.time)
            local = when.local_ms(zone_for(note.timezone)) + rank * (when.clock == Clock.DATE)
            timed.append((local, rank, place))
    return [_milestone(notes[place], local // DAY_MS, place) for local, _, place in sorted(timed)]


def _milestone(note: Note, day: int, place: int) -> Milestone:
    if isinstance(note, Enrolled):
        return Milestone(
            "details" if note.details_only else "enrolled",
            day,
            place,
            about={k: cell for k, cell in note.profile.items() if k in _NAMES or tells_age(k)},
            coach=note.coach,
            timezone=note.timezone,
            group=note.group,
            starts_on=to_day(note.starts_on) if note.starts_on else None,
            ends_on=to_day(note.ends_on) if note.ends_on else None,
        )
    if isinstance(note, Paused):
        return Milestone("paused", day, place, ends_on=to_day(note.until) if note.until else None)
    if isinstance(note, Exited):
        return Milestone("exited", day, place, reason=note.reason)
    return Milestone("resumed", day, place)


def name_in(about: Profile) -> str | None:
    if name := about.get("name") or about.get("full_name"):
        return str(name)
    first, last = about.get("first_name"), about.get("last_name")
    return f"{first or ''} {last or ''}".strip() if first or last else None
