"""Opens and resolves alerts so that they match what the rules find."""

from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from hashlib import blake2b
from typing import NamedTuple, get_args

import numpy as np

from streams.events.times import to_date, to_day
from streams.monitor.alerts.absence import missed_appointments, silent
from streams.monitor.alerts.finding import Finding, only
from streams.monitor.alerts.pattern import pattern_change
from streams.monitor.alerts.risk import Risk, dropout_risk
from streams.monitor.alerts.weight import rapid_loss, regain, slow_start
from streams.monitor.cohort import Cohort
from streams.monitor.participant import SAFETY, Alert, AlertKind, Participant
from streams.monitor.ragged import NEVER, Bools

KINDS: tuple[AlertKind, ...] = get_args(AlertKind)
ABSENCE_KINDS: tuple[AlertKind, ...] = ("missed_appointments", "silent", "dropout_risk")
_ROWS = {kind: row for row, kind in enumerate(KINDS)}
_OPENS_IN_A_PAUSE = np.array([[kind == SAFETY] for kind in KINDS])

# Asked, with its onset, before an absence alert opens. True makes it wait.
Hold = Callable[[Participant, AlertKind, int], bool]

# Late data moves an onset by a few days, which is the same alert. An onset this long after the
# opening means that it cleared and came back while nobody was looking.
_RELAPSE_DAYS = 7


class Change(NamedTuple):
    participant: Participant
    alert: Alert


def decide(
    participants: Sequence[Participant],
    cohort: Cohort,
    risks: Sequence[Risk],
    ready: Bools,
    hold: Hold | None = None,
) -> list[Change]:
    """Updates the alerts of those who are `ready`, and returns what opened or resolved."""
    rules: dict[AlertKind, Callable[[Cohort, Bools], Finding]] = {
        "rapid_loss": rapid_loss,
        "missed_appointments": missed_appointments,
        "silent": silent,
        "dropout_risk": partial(dropout_risk, risks=risks),
        "regain": regain,
        "pattern_change": pattern_change,
        "slow_start": slow_start,
    }
    standing: dict[tuple[int, int], Alert] = {}  # by the rule's row and the person
    opened_on = np.full((len(KINDS), cohort.size), NEVER)
    for i, participant in enumerate(participants):
        for alert in participant.alerts:
            if alert.resolved_on is None:
                standing[place := (_ROWS[alert.kind], i)] = alert
                opened_on[place] = to_day(alert.opened_on)
    is_open = opened_on < NEVER
    findings = [rules[kind](cohort, is_open[row]) for kind, row in _ROWS.items()]

    eligible = cohort.followed | (cohort.activity.has_status("paused") & _OPENS_IN_A_PAUSE)
    onset = only(eligible, np.array([finding.onset for finding in findings]))
    resolves = is_open & (onset >= opened_on + _RELAPSE_DAYS) & ready
    opens = (onset < NEVER) & (resolves | ~is_open) & ready

    changes = []
    for row, i in np.argwhere(resolves | opens).tolist():
        participant, kind, today = participants[i], KINDS[row], to_date(cohort.today[i])
        if resolves[row, i]:
            standing[row, i].resolved_on = today
            changes.append(Change(participant, standing[row, i]))
        if not opens[row, i]:
            continue
        if not (hold and kind in ABSENCE_KINDS and hold(participant, kind, int(onset[row, i]))):
            began = to_date(onset[row, i])
            alert_id = _alert_id(participant, kind, began)
            participant.alerts.append(Alert(alert_id, kind, began, today, findings[row].reason(i)))
            changes.append(Change(participant, participant.alerts[-1]))
    return changes


def _alert_id(participant: Participant, kind: AlertKind, onset: date) -> str:
    # An alert that a pause or a retraction resolved can return with the same onset.
    returns = sum(alert.kind == kind and alert.onset == onset for alert in participant.alerts)
    name = f"{participant.id}\n{kind}\n{onset}\n{returns}"
    return blake2b(name.encode(), digest_size=12).hexdigest()
