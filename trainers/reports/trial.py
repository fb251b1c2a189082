"""A row for each person in the hold-out trial: their arm, and what became of them.

Whether someone counts, and from which day, rests only on what happened by their assignment.
Otherwise outreach could change who is compared.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from streams.events.times import to_day
from streams.monitor.cohort import Cohort
from streams.monitor.history import log
from streams.monitor.holdout import Assigned
from streams.monitor.participant import Participant, states_of
from streams.monitor.ragged import NEVER, Floats, Ints
from streams.monitor.rules import Rules
from streams.monitor.states import States
from trainers.reports.headlines import MONTH_STARTS
from trainers.reports.outcomes import BACK_DAYS
from trainers.reports.source import Source, days_of

RETAINED_DAY = MONTH_STARTS[4]
# An outcome is NaN until its time has passed.
_COLUMNS = {"program": str, "percent": float, "held_out": bool, "active": bool} | dict.fromkeys(
    ("alerted", "contacts", "returned", "retained", "no_final_weight", "lost_percent"), float
)

Lots = Sequence[tuple[Participant, Assigned]]


def trial_table(source: Source) -> pd.DataFrame:
    lots = defaultdict[str, list[tuple[Participant, Assigned]]](list)
    for person in source.participants:
        if person.assigned:
            lots[person.assigned.program].append((person, person.assigned))
    rows = [
        row
        for name, theirs in lots.items()
        for row in _rows(theirs, source.programs.of(name), source.last_day)
    ]
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)


def window_days(rules: Rules) -> int:
    """Long enough for anyone who is still in the program to be seen."""
    return max(rules.horizon_days, int(rules.horizon_gaps * rules.min_gap_days))


def _rows(lots: Lots, rules: Rules, last_day: int) -> Iterator[dict[str, object]]:
    assigned = np.array([to_day(lot.on) for _, lot in lots])
    then = Cohort(_states_by(lots, assigned, rules), assigned, rules).day
    # Every episode counts: enrolling again must not hide what came before.
    states = states_of([person for person, _ in lots])
    pasts = Cohort(states, np.full(len(lots), last_day), rules, every_episode=True).pasts

    first_event = [days_of(person.history).min() for person, _ in lots]
    began = np.maximum(assigned, np.where(then["start"] < NEVER, then["start"], first_event))
    # A short program ends before that day, so its last weeks are taken.
    last = np.minimum(began + RETAINED_DAY + window_days(rules) - 1, then["end"])
    first = np.maximum(last - window_days(rules) + 1, began + 1)
    known_to, active = last_day - rules.entry_lag_days, then.has_status("active")
    for i, (person, lot) in enumerate(lots):
        days, (weighed, kg, *_) = pasts[i].activity.days, pasts[i].weights
        row: dict[str, object] = {
            "program": lot.program,
            "percent": lot.percent,
            "held_out": lot.arm == "holdout",
            "active": active[i],
            "contacts": sum(a.kind == "contact" and a.on >= lot.on for a in person.actions),
        }
        # Until someone's first alert, the arms are treated alike.
        alerts = [to_day(a.opened_on) for a in person.details.alerts if a.concern == "attendance"]
        row["alerted"] = bool(alerts)
        if (opened := min(alerts, default=NEVER)) + BACK_DAYS <= known_to:
            row["returned"] = _any(days, opened + 1, opened + BACK_DAYS)
        if last[i] <= known_to:
            row["retained"] = _any(days, first[i], last[i])
            row["no_final_weight"] = not _any(weighed, first[i], last[i])
            row["lost_percent"] = _lost(weighed, kg, began[i], last[i])
        yield row


def _states_by(lots: Lots, days: Ints, rules: Rules) -> States:
    logs = {}
    for (person, _), day in zip(lots, days, strict=True):
        known = np.flatnonzero(~person.history.void & (days_of(person.history) <= day))
        logs[person.id] = [log.Row(0, [person.history.stated[at] for at in known])]
    return log.rebuild(logs, rules.timezone).states


def _any(days: Ints, first: int, last: int) -> bool:
    return bool(((days >= first) & (days <= last)).any())


def _lost(days: Ints, kg: Floats, first: int, last: int) -> float:
    """From the last weight by the first day, or else the next, to the last by the last day."""
    kg = kg[max(days.searchsorted(first, "right") - 1, 0) : days.searchsorted(last, "right")]
    return float(100 * (1 - kg[-1] / kg[0])) if len(kg) else 0.0
