"""What several pages read from one participant's history."""

from collections.abc import Sequence

import numpy as np

from streams.events.schema import Enrolled, Event, Note, WeighIn
from streams.events.times import stamp
from streams.monitor.history.entries import local_ms
from streams.monitor.history.log import History
from streams.monitor.participant import Participant


def besides_weights(history: History) -> list[Event]:
    """The other events in force, oldest first. Sorting the weights too would slow a long record."""
    events, table = history.entries, history.table
    local = local_ms(table)
    others = [i for i in np.flatnonzero(~history.void) if not isinstance(events[i], WeighIn)]
    return [events[i] for i in sorted(others, key=lambda i: (local[i], events[i].event_id))]


def day_of(person: Participant, event: Event) -> int:
    """On their own calendar."""
    return stamp(event.time).day(person.zone_for(event.timezone))


def group_on(person: Participant, notes: Sequence[Note], day: int) -> str | None:
    """A roster often comes after the first sessions, so their first group holds from the start."""
    named = [n for n in notes if isinstance(n, Enrolled) and (n.group or n.leaves_group)]
    by_then = [n for n in named if day_of(person, n) <= day]
    return by_then[-1].group if by_then else named[0].group if named else None
