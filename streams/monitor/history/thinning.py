"""Keeps a stored state small, however many signals its person sends. The log keeps them all.

Models read only the last weeks of a signal. Of older ones, all that counts is that the person was
active on that day, so one a day is enough. A thinned state is judged exactly as a whole one is.
"""

import numpy as np

from streams.events.schema import Appointment, Event, Signal, WeighIn
from streams.events.times import DAY_MS, stamp
from streams.monitor.history.add import News
from streams.monitor.history.entries import ACTIVITY, SIGNAL_DAYS, days_of, local_ms
from streams.monitor.history.verdicts import records_of
from streams.monitor.programs import Programs
from streams.monitor.ragged import NONE, Ints, changes
from streams.monitor.states import States

_MARGIN_DAYS = 3  # for zones, and for a day that is not over
_THIN_EVERY = 512  # signals. Thinning rewrites the whole state, where adding only appends.


def needs_whole(states: States, news: News) -> Ints:
    """The thinned states whose news may bear on a signal that was left out."""
    cut = states.headers["thinned_before"][news.owner]
    suspects = np.flatnonzero(cut).tolist()
    return np.unique(news.owner[[i for i in suspects if _reach(news.events[i]) < cut[i]]])


def thin(states: States, news: News, programs: Programs) -> None:
    """For states that have just been judged with this news."""
    headers = states.headers
    for person in np.flatnonzero(headers["new_signals"] >= _THIN_EVERY).tolist():
        header, (table, _, void, _) = headers[person], records_of(states, [person])
        day, is_signal = days_of(table), table["signal"] > 0
        rules = programs.of(states.details_of(person).program)
        latest = min(day[is_signal].max(), header["as_of"] - rules.entry_lag_days)
        cut = max(latest - SIGNAL_DAYS - _MARGIN_DAYS, header["thinned_before"])
        # While their past is still coming in, every batch would have to rebuild the state.
        if any(_reach(event) < cut for event in news.where(news.owner == person)):
            continue
        spare = is_signal & (day < cut) & ~void & (table["revision"] == 0)

        # The first of each kind stays, as it may begin the episode and counts towards the limit.
        # So does the last, which says through which source it came.
        old = np.flatnonzero(spare)
        old = old[np.lexsort((table["source"][old], local_ms(table)[old], table["signal"][old]))]
        for each in (old, old[::-1]):
            spare[each[changes(table["signal"][each])]] = False
        # One activity a day stays for each source, by which a stopped feed is found.
        active = old[table["kind"][old] == ACTIVITY]
        active = active[np.lexsort((day[active], table["source"][active]))]
        spare[active[changes(day[active]) | changes(table["source"][active])]] = False

        header["new_signals"] = 0
        if spare.any():
            header["thinned_before"] = cut
            states.set_entries(person, table[~spare])


def _reach(event: Event) -> float:
    """The earliest day on which it can bear on a signal. A note may move the person's zone."""
    if event.revision:
        return NONE
    if isinstance(event, Signal):
        return stamp(event.time).ms // DAY_MS - 1
    return np.inf if isinstance(event, WeighIn | Appointment) else NONE
