"""Opens and resolves alerts so that they match what the rules find."""

from collections.abc import Collection, Sequence
from datetime import date
from hashlib import blake2b
from itertools import compress

import numpy as np
from msgspec.structs import replace

from streams.events.times import to_date
from streams.monitor.actions import last_hiding
from streams.monitor.alerts import KINDS, WITHHELD_KINDS, Alert, AlertKind, Facts, Transition
from streams.monitor.caution import Caution, put_off
from streams.monitor.day import Day
from streams.monitor.due import Due, find_due
from streams.monitor.history.grounds import void_readings
from streams.monitor.ragged import Floats
from streams.monitor.rules import RULES, Rules
from streams.monitor.rules.rule import Risk
from streams.monitor.states import Details


def decide(
    day: Day, risks: Sequence[Risk], rules: Rules, caution: Caution, moment: float
) -> tuple[list[Transition], Floats]:
    """What opened or resolved, and for each person when to look again at what waits (or inf)."""
    due = find_due(day, risks, rules)
    if not (due.opens.any() or due.resolves.any()):
        return [], np.full(day.size, np.inf)
    due, look_again = put_off(due, day, risks, rules, caution, moment)

    facts = _facts(day, due, risks, rules)
    transitions = []
    for person in np.flatnonzero((due.opens | due.resolves).any(axis=0)).tolist():
        details = day.states.details_of(person)
        alerts = _changed_alerts(day, person, details, due, facts, rules)
        day.states.record(person, alerts)
        about = details.coach, bool(day["simulated"][person]), details.program
        transitions += [Transition(day.states.ids[person], alert, *about) for alert in alerts]
    return transitions, look_again


def _facts(
    day: Day, due: Due, risks: Sequence[Risk], rules: Rules
) -> dict[AlertKind, dict[int, Facts]]:
    """Of the alerts that open, by kind and person."""
    return {
        rule.kind: rule.facts_of(day, np.flatnonzero(opening), risks, rules)
        for rule, opening in zip(RULES.values(), due.opens, strict=True)
        if opening.any()
    }


def _changed_alerts(
    day: Day,
    person: int,
    details: Details,
    due: Due,
    facts: dict[AlertKind, dict[int, Facts]],
    rules: Rules,
) -> list[Alert]:
    """One person's, kind by kind: the alert that resolves, and then the one that opens."""
    today, alerts = to_date(day.today[person]), list[Alert]()
    onsets, opens, resolves, worse = (column[:, person].tolist() for column in due)
    ending = set(compress(KINDS, resolves))
    for row, kind in enumerate(KINDS):
        if resolves[row]:
            alerts += [replace(a, resolved_on=today) for a in details.open_alerts if a.kind == kind]
        if opens[row]:
            alert = _new_alert(day, person, details, kind, onsets[row], facts[kind][person])
            alert = replace(alert, follows=_follows(alert, details, ending))
            if worse[row] or (alert.follows and RULES[kind].is_worse(day, person, alert, rules)):
                alert = replace(alert, follows=(), facts=alert.facts | {"worse": True})
            alerts.append(alert)
    return alerts


def _new_alert(
    day: Day, person: int, details: Details, kind: AlertKind, onset: int, facts: Facts
) -> Alert:
    id = _alert_id(day.states.ids[person], kind, to_date(onset), details.alerts)
    withheld = kind in WITHHELD_KINDS and bool(day["held_out"][person])
    alert = Alert(id, kind, to_date(onset), to_date(day.today[person]), facts, withheld=withheld)
    return replace(alert, void_readings=void_readings(day.states, person, alert))


def _follows(new: Alert, details: Details, ending: Collection[AlertKind]) -> tuple[str, ...]:
    """The alerts through which a coach has already answered this one.

    They are the others about its concern that stay open, and the last of its kind if its cause has
    held since before that opened: only a pause, an exit, a correction or a gap had ended it.
    """
    earlier = [a for a in details.open_alerts if a.concern == new.concern and a.kind not in ending]
    last = next((each for each in reversed(details.alerts) if each.kind == new.kind), None)
    if last and new.onset <= last.opened_on and last_hiding(details.actions, last):
        earlier.append(last)
    answered = {id for action in details.actions for id in action.alert_ids}
    return tuple(sorted(answered & {id for each in earlier for id in (each.id, *each.follows)}))


def _alert_id(participant_id: str, kind: str, onset: date, earlier: Sequence[Alert]) -> str:
    # An alert that a pause or a retraction resolved can return with the same onset.
    returns = sum(alert.kind == kind and alert.onset == onset for alert in earlier)
    name = f"{participant_id}\n{kind}\n{onset}\n{returns}"
    return blake2b(name.encode(), digest_size=12).hexdigest()
