"""The first stage: screens and refits whole histories, and keeps the result in their headers."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streams.events.profile import FIELDS
from streams.monitor import baseline
from streams.monitor.attendance.habit import habit
from streams.monitor.cohort import Cohort
from streams.monitor.day import known_day
from streams.monitor.ragged import NEVER, Bools, Ints
from streams.monitor.rules import RULES, Rules
from streams.monitor.states import States
from streams.monitor.weight.patterns import NO_PATTERN

_UNASKED = -2  # as a finding: the digest was made without the rules
_BYTES_AT_ONCE = 2_000_000  # of entries, which bounds memory however long the histories are
_ACTIVITY = (
    *("since", "expected_gap", "horizon", "at_home", "unentered", "completer"),
    *("next_visit", "excused_to", "due", "lapses_on", "drops_on"),
)


def digest(states: States, today: Ints, rules: Rules, *, over: bool, alerting: bool) -> None:
    """For those whose history or class calendar has changed, or whose digest has run out."""
    headers = states.headers
    outdated = (today < headers["digest_from"]) | (today >= headers["digest_until"])
    outdated |= headers["calendar"] != rules.classes.stamps(headers["group"])
    who = np.flatnonzero(outdated | (alerting & (headers["found"][:, 0] == _UNASKED)))
    sizes = np.cumsum([len(states.entries[i]) for i in who.tolist()])
    cuts = np.flatnonzero(np.diff(sizes // _BYTES_AT_ONCE)) + 1
    for begin, end in pairwise([0, *cuts, len(who)] if len(who) else []):
        some = who[begin:end]
        cohort = Cohort(states.take(some), today[some], rules)
        _keep_history(cohort, over)
        _keep_profiles(cohort)
        cohort.states.headers["calendar"] = rules.classes.stamps(cohort.states.headers["group"])
        if alerting:
            _keep_findings(cohort, rules)
        else:
            cohort.states.headers["found"] = _UNASKED
        states.put(some, cohort.states)


def _keep_history(cohort: Cohort, over: bool) -> None:
    headers, today, lag = cohort.states.headers, cohort.today, cohort.rules.entry_lag_days
    activity, readings, weights = cohort.activity, cohort.readings, cohort.weights
    held = np.flatnonzero(~readings.accepted)
    whose = readings.days.owner_at(held)

    def count(which: Bools) -> Ints:
        return np.bincount(whose[which], minlength=cohort.size)

    columns: dict[str, NDArray[Any]] = {name: getattr(activity, name) for name in _ACTIVITY}
    columns |= {
        "start": activity.start,
        "last_active": activity.days.last_day,
        "last_news": np.maximum(activity.days.last_day, activity.missed.last_day),
        "held": (held_count := np.bincount(whose, minlength=cohort.size)),
        "held_since": count(readings.days.day[held] > activity.since[whose]),
        "to_confirm": count(readings.to_confirm[held]),
        "weigh_ins": readings.days.count - held_count,
        "first_weighed": weights.days.first_day,
        "last_weighed": weights.days.last_day,
        "first_kg": weights.first(weights.kg),
        "last_kg": weights.last(weights.kg),
        "trend_kg": weights.last(weights.trend),
        "lost_percent": weights.last(weights.lost_percent),
        "above_lowest_kg": weights.last(weights.above_lowest_kg),
        "loss_kg_a_week": cohort.recent_loss_kg_a_week,
        "degree": cohort.per_person(cohort.fit.degree, 0),
        "adj_r2": cohort.per_person(cohort.fit.adj_r2),
        "pattern": cohort.per_person(cohort.shapes.code, NO_PATTERN),
        "provisional": cohort.per_person(cohort.shapes.provisional, False),
        "early": baseline.fortnight(weights, activity.start),
    }
    habits, left_out = habit(activity, known_day(columns, today, over=over) - lag)
    runs_out = np.minimum(
        np.minimum(activity.holds_until, left_out + lag), headers["episode_until"]
    )
    columns |= habits | {"digest_from": today, "digest_until": np.maximum(runs_out, today + 1)}
    for name, column in columns.items():
        headers[name] = column


def _keep_profiles(cohort: Cohort) -> None:
    """A profile is read again only with its episode, or when the starting weight changes."""
    headers = cohort.states.headers
    kg = np.nan_to_num(baseline.starting_kg(headers))
    for person in np.flatnonzero(cohort.reread | (kg != headers["profile_kg"])).tolist():
        values = baseline.profile_of(cohort.episode(person).profile, headers[person])
        headers["profile"][person] = [values.get(name, np.nan) for name in FIELDS]
        headers["age"][person] = values.get("age", np.nan)
    headers["profile_kg"] = kg


def _keep_findings(cohort: Cohort, rules: Rules) -> None:
    headers = cohort.states.headers
    is_open = headers["opened_on"] < NEVER
    for rule in RULES.values():
        found = rule.digest(cohort, is_open[:, rule.row], rules)
        headers["found"][:, rule.row] = found.onset
        for place, figure in enumerate(found.figures):
            headers["figures"][:, rule.row, place] = figure
