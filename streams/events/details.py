"""Which of a person's details stand, where both sheets and the page have stated them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from msgspec.structs import replace

from streams.events.schema import Enrolled, Event

_TYPED = "coach-"  # begins the id of an event that was made on the page
_AGAIN = "restated"  # the source of details that are stated again
_OWN = ("coach", "group", "program")  # details that are not in the profile
_NAME = ("name", "full_name", "first_name", "last_name")  # they are one cell

Fields = dict[str, Any]


class Details:
    """A person's coach, name, phone and the like. Each is a cell of its own.

    The monitor goes by the enrolment with the latest date. Where that is not the last to have
    changed a cell that was edited on the page, the right value is stated again, just after it.
    """

    def __init__(self) -> None:
        self._stated: dict[str, Fields] = {}  # by anything but the page
        self._right: dict[str, Fields] = {}  # of the cells that have been edited
        self._latest: dict[str, tuple[datetime, Enrolled]] = {}

    def take(self, event: Enrolled) -> list[Event]:
        """Returns what had the cells that it changes."""
        before: list[Event] = []
        when = datetime.fromisoformat(event.time).replace(tzinfo=None)
        for cell, value in _cells(event).items():
            if when >= self._latest.get(cell, (when,))[0]:
                self._latest[cell] = when, event
            if is_typed(event):
                self._right[cell] = value
            elif event.source != _AGAIN and (was := self._stated.get(cell)) != value:
                self._stated[cell] = value
                if cell in self._right:
                    was = self._right[cell]
                    self._right[cell] = dict.fromkeys(was) | value
                if was and was != value:
                    before.append(_saying(event, was))
        return before

    def overrides(self, news: Sequence[Event]) -> Iterator[Event]:
        """Each import says them again, so that they hold when the first to say them is undone."""
        rows = [each for each in news if isinstance(each, Enrolled) and each.sheet is not None]
        for cell in sorted(self._right.keys() & {cell for row in rows for cell in _cells(row)}):
            when, latest = self._latest[cell]
            if _cells(latest)[cell] != self._right[cell]:
                time = (when + timedelta(milliseconds=1)).isoformat(timespec="milliseconds")
                yield replace(_saying(latest, self._right[cell]), time=time, source=_AGAIN)
            elif latest.source == _AGAIN:
                yield latest


def _cells(event: Enrolled) -> dict[str, Fields]:
    cells: defaultdict[str, Fields] = defaultdict(dict)
    own = {name: value for name in _OWN if (value := getattr(event, name))}
    for name, value in (event.profile | own).items():
        if name in own or name not in _OWN:
            cells["name" if name in _NAME else name][name] = value
    return cells


def _saying(event: Enrolled, fields: Fields) -> Enrolled:
    own = {name: value for name, value in fields.items() if name in _OWN}
    profile = {name: value for name, value in fields.items() if name not in _OWN}
    who, time = event.participant_id, event.time
    return Enrolled(participant_id=who, time=time, details_only=True, profile=profile, **own)


def is_typed(event: Event) -> bool:
    return (event.event_id or "").startswith(_TYPED)
