"""Opens and resolves alerts so that they match what the rules find, unless they have to wait."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from hashlib import blake2b
from itertools import compress

import numpy as np
from msgspec.structs import replace

from streams.events.times import to_date
from streams.monitor.actions import last_hiding
from streams.monitor.alerts import KINDS, WITHHELD_KINDS, Alert, AlertKind, Transition
from streams.monitor.day import Day
from streams.monitor.feeds import Stop
from streams.monitor.header import KIND_BITS
from streams.monitor.history.grounds import void_readings
from streams.monitor.ragged import NEVER, NONE, Floats
from streams.monitor.rules import RULES, Rules
from streams.monitor.rules.rule import Risk, only
from streams.monitor.states import Details

# Late data moves an onset by a few days, which is the same alert. An onset this long after the
# opening means that it cleared and came back while nobody was looking.
_RELAPSE_DAYS = 7
# A roster often comes before its weights.
_NEWCOMER_SECONDS = 2 * 86_400


@dataclass(frozen=True, kw_only=True)
class Caution:
    """Half a history looks like an absence, and so does a feed that has stopped."""

    settle_seconds: float = 0  # after a person's backdated event, their alerts wait this long
    backfill_seconds: float = 0  # and those about absence this long
    stops: Iterable[Stop] = ()
    # Whether old data shows one absence or a stopped feed is known once all of it is in. While
    # `stops` may be older than the data, an absence that began before today waits until this time.
    unsurveyed_until: float = 0
    behind_until: float = 0  # while events are unread, every alert waits until this time


def decide(
    day: Day, risks: Sequence[Risk], rules: Rules, caution: Caution, moment: float
) -> tuple[list[Transition], Floats]:
    """What opened or resolved, and for each person when to look again at what waits (or inf)."""
    onset = np.array([rule.judge(day, risks, rules) for rule in RULES.values()])
    in_a_pause = np.array([[rule.opens_in_a_pause] for rule in RULES.values()])
    onset = only(day.followed | (day.has_status("paused") & in_a_pause), onset)
    onset[[RULES[kind].row for kind in rules.off]] = NEVER
    opened_on = day["opened_on"].T
    # A hidden alert that got worse gives way to a new one, which is listed and sent as any other.
    worse = np.zeros(onset.shape, bool)
    for rule in RULES.values():
        if (worse_on := rule.worse_on(day)) is not None:
            worse[rule.row] = (worse_on < NEVER) & (onset[rule.row] < NEVER)
            onset[rule.row] = np.where(worse[rule.row], worse_on, onset[rule.row])
    resolves = worse | ((opened_on < NEVER) & (onset >= opened_on + _RELAPSE_DAYS))
    resolves |= (day["withheld"] & KIND_BITS[:, None] > 0) & ~day["held_out"]  # the hold-out ended
    opens = (onset < NEVER) & (resolves | (opened_on == NEVER))
    look_again = np.full(day.size, np.inf)
    if not (resolves.any() or opens.any()):
        return [], look_again

    settled_at = day["backdated_at"] + caution.settle_seconds
    waits = (resolves | opens).any(axis=0) & ((settled_at > moment) | bool(caution.behind_until))
    look_again[waits] = np.maximum(settled_at, caution.behind_until)[waits]
    resolves[:, waits] = opens[:, waits] = False

    # Someone who starts today has been absent on no day: a risk that they run is their profile's.
    never_seen = (
        (day["last_active"] == NONE) & (day["enrolled_at"] > 0) & (day["since"] < day.today)
    )
    believed_at = np.maximum(
        day["backdated_at"] + caution.backfill_seconds,
        never_seen * (day["enrolled_at"] + _NEWCOMER_SECONDS),
    )
    for rule in RULES.values():
        opening, began = opens[rule.row], onset[rule.row]
        if opening.any() and (absent_from := rule.absent_from(day, began, rules)) is not None:
            unsurveyed = caution.unsurveyed_until * rule.needs_survey(day, began, risks)
            waits = opening & ((believed_at > moment) | (unsurveyed > 0))
            look_again[waits] = np.minimum(look_again, np.maximum(believed_at, unsurveyed))[waits]
            opening &= ~waits
            # Those whom a stop covers are looked at again every midnight.
            for stop in (each for each in caution.stops if each.program in (None, rules.name)):
                suspects = np.flatnonzero(opening & (absent_from >= stop.since))
                opening[stop.covered(day.states, suspects)] = False

    rows: defaultdict[int, list[int]] = defaultdict(list)
    for person, row in np.argwhere((resolves | opens).T).tolist():
        rows[person].append(row)
    found = {
        rule.row: rule.facts_of(day, np.flatnonzero(opens[rule.row]), risks, rules)
        for rule in compress(RULES.values(), opens.any(axis=1))
    }
    transitions = []
    for person, theirs in rows.items():
        id, today = day.states.ids[person], to_date(day.today[person])
        details, alerts = day.states.details_of(person), list[Alert]()
        for row in theirs:
            kind = KINDS[row]
            if resolves[row, person]:
                alerts += [
                    replace(a, resolved_on=today) for a in details.open_alerts if a.kind == kind
                ]
            if opens[row, person]:
                since, facts = to_date(onset[row, person]), found[row][person]
                alert = Alert(_alert_id(id, kind, since, details.alerts), kind, since, today, facts)
                alert = replace(alert, void_readings=void_readings(day.states, person, alert))
                if day["held_out"][person] and kind in WITHHELD_KINDS:
                    alert = replace(alert, withheld=True)
                ending = {KINDS[each] for each in theirs if resolves[each, person]}
                alert = replace(alert, follows=_follows(alert, details, ending))
                if worse[row, person] or (
                    alert.follows and RULES[kind].is_worse(day, person, alert, rules)
                ):
                    alert = replace(alert, follows=(), facts=facts | {"worse": True})
                alerts.append(alert)
        day.states.record(person, alerts)
        simulated = bool(day["simulated"][person])
        transitions += [
            Transition(id, a, details.coach, simulated, details.program) for a in alerts
        ]
    return transitions, look_again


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
