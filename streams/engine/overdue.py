"""Which quiet feeds the operator is told of: those that are later than usual."""

from itertools import pairwise

from streams.database import log
from streams.database.connection import Database
from streams.events.schema import Signal
from streams.events.times import day_at, midnight
from streams.monitor.feeds import Stop
from streams.monitor.history.entries import signal_name
from streams.monitor.outages import Outage, SignalCensus
from streams.monitor.programs import Programs

_USUAL_IMPORT_DAYS, _IMPORTS_REMEMBERED_DAYS = 7, 100


def overdue_among(
    db: Database,
    stops: list[Stop],
    outages: list[Outage],
    signals: SignalCensus,
    today: int,
    programs: Programs,
) -> list[Stop]:
    imported = log.import_times(db) if stops else []
    overdue = [stop for stop in stops if _is_overdue(stop, imported, today, programs)]
    whole = {stop.program for stop in overdue if stop.scope == "feed"}  # which says it all
    for stop, outage in _still_down(outages, programs):
        if not whole & {None, stop.program}:
            imported = _imports_of(db, outage.signal, signals.regulars(outage))
            overdue += [stop] * _is_overdue(stop, imported, today, programs)
    return overdue


def _still_down(outages: list[Outage], programs: Programs) -> list[tuple[Stop, Outage]]:
    """One for each signal, to tell the operator of."""
    stops: dict[tuple[str, str], tuple[Stop, Outage]] = {}
    for outage in outages:
        program, signal, _, days, people, stopped = outage
        if stopped:
            since = days[0]
            while since - 1 in days:
                since -= 1
            named = program if len(programs.names) > 1 else None
            stop = Stop("signal", signal.partition(":")[2], since, people, named)
            stops.setdefault((program, signal), (stop, outage))
    return list(stops.values())


def _imports_of(db: Database, signal: str, senders: list[str]) -> list[float]:
    """When a signal was imported, which may be less often than anything else is."""
    return [
        row.recorded_at
        for rows in log.read(db, senders).values()
        for row in rows
        if row.import_id
        and any(isinstance(each, Signal) and signal_name(each) == signal for each in row.items)
    ]


def _is_overdue(stop: Stop, imported: list[float], today: int, programs: Programs) -> bool:
    """Between two imports a feed is always quiet. It has stopped once the next one is late."""
    rules = programs.of(stop.program)
    began = midnight(stop.since - _IMPORTS_REMEMBERED_DAYS, rules.timezone)
    days = sorted(day_at(at, rules.timezone) for at in imported if at >= began)
    if not days or days[-1] < stop.since - 1:  # its last events did not come by an import
        return True
    usual = max([_USUAL_IMPORT_DAYS, *(later - earlier for earlier, later in pairwise(days))])
    return today - rules.entry_lag_days - stop.since > usual + rules.feed_quiet_days
