"""The first stage: screens and refits whole histories, and keeps the result in their headers."""

import math

import numpy as np

from streams.events.profile import FIELDS
from streams.monitor import baseline
from streams.monitor.attendance.habit import keep_habit
from streams.monitor.compiled import borrowing, compiled, int64
from streams.monitor.day import known_day
from streams.monitor.episodes import keep_episode, keep_episodes
from streams.monitor.header import Header, Headers
from streams.monitor.history.episode import Episode
from streams.monitor.history.layout import Readings, to_confirm
from streams.monitor.past import Sources, read_past, sources_of
from streams.monitor.ragged import NEVER, NONE, Ints
from streams.monitor.rules import RULES, Rules, find_all
from streams.monitor.states import States
from streams.monitor.weight.pace import pace
from streams.monitor.weight.patterns import NO_PATTERN, classify
from streams.monitor.weight.trajectory import fit
from streams.monitor.weight.trend import Weights, above_lowest_kg

_UNASKED = -2  # as a finding: the digest was made without the rules


def digest(states: States, today: Ints, rules: Rules, *, over: bool, alerting: bool) -> None:
    """For those whose history or class calendar has changed, or whose digest has run out."""
    episodes = keep_episodes(states, today, rules)
    if not len(who := _outdated(states.headers, today, rules, alerting)):
        return

    _in_slices(states, who, today, rules, over, alerting)
    # A profile is read with the starting weight, and a rule reads the profile in turn.
    if len(anew := _keep_profiles(states, episodes, today, rules)):
        _in_slices(states, anew, today, rules, over, alerting)
    for rule in RULES.values() if alerting else ():
        rule.after_find(states, who, today, rules)


def _in_slices(
    states: States, who: Ints, today: Ints, rules: Rules, over: bool, alerting: bool
) -> None:
    for some in states.slices(who):
        sources = sources_of(states, who[some], rules)
        _digest_each(sources, states.headers, who[some], today, over, alerting, rules.numbers)


@compiled
def _digest_each(
    sources: Sources,
    headers: Headers,
    who: Ints,
    days: Ints,
    over: bool,
    alerting: bool,
    rules: Rules,
) -> None:
    for place, person in enumerate(who):
        header, today, lag = headers[person], days[person], rules.entry_lag_days
        readings, weights, activity = read_past(sources, place, header, today, rules)
        _keep_readings(header, readings)
        _keep_weights(header, weights, rules)
        left_out = keep_habit(header, activity, known_day(header, today, over) - lag)
        runs_out = min(header["attendance_until"], left_out + lag, header["episode_until"])
        header["digest_from"], header["digest_until"] = today, max(runs_out, today + 1)
        if alerting:
            find_all(header, weights, activity, sources.calendar, rules)
        else:
            header["found"][:] = _UNASKED


@borrowing
def _keep_readings(header: Header, readings: Readings) -> None:
    held = since = wanted = 0
    for at, accepted in enumerate(readings.accepted):
        if not accepted:
            held, since = held + 1, since + (readings.day[at] > header["since"])
            wanted += to_confirm(readings, at)
    header["weigh_ins"], header["held"] = len(readings.day) - held, held
    header["held_since"], header["to_confirm"] = since, wanted


@borrowing
def _keep_weights(header: Header, weights: Weights, rules: Rules) -> None:
    baseline.fortnight(weights.day, weights.kg, int64(header["start"]), header["early"])
    last = len(weights.day) - 1
    if last < 0:
        header["first_weighed"], header["last_weighed"] = NEVER, NONE
        header["first_kg"] = header["last_kg"] = header["trend_kg"] = math.nan
        header["lost_percent"] = header["above_lowest_kg"] = header["loss_kg_a_week"] = math.nan
        header["degree"], header["adj_r2"][:] = 0, math.nan
        header["pattern"], header["provisional"] = NO_PATTERN, False
        return
    header["first_weighed"], header["first_kg"] = weights.day[0], weights.kg[0]
    header["last_weighed"], header["last_kg"] = weights.day[last], weights.kg[last]
    header["trend_kg"] = weights.trend[last]
    header["lost_percent"] = 100 * (1 - weights.trend[last] / weights.kg[0])
    header["above_lowest_kg"] = above_lowest_kg(weights, last)
    header["loss_kg_a_week"] = pace(weights, int64(0), last, rules).kg_a_week
    fitted = fit(weights, last, rules)
    header["degree"], header["pattern"] = fitted.degree, classify(weights, fitted, rules)
    header["provisional"] = fitted.span < rules.provisional_days
    for at, value in enumerate(fitted.adj_r2):
        header["adj_r2"][at] = value


def _outdated(headers: Headers, today: Ints, rules: Rules, alerting: bool) -> Ints:
    """Adding an event to a history sets its `digest_until` to 0."""
    calendar = rules.classes.checksums(headers["group"])
    has_run_out = (today < headers["digest_from"]) | (today >= headers["digest_until"])
    lacks_rules = alerting & (headers["found"][:, 0] == _UNASKED)
    who = np.flatnonzero(has_run_out | lacks_rules | (headers["calendar"] != calendar))
    headers["calendar"] = calendar
    return who


def _keep_profiles(states: States, episodes: dict[int, Episode], today: Ints, rules: Rules) -> Ints:
    """For those with a new episode or another starting weight. Returns who they are."""
    kg = np.nan_to_num(baseline.starting_kg(states.headers))
    who = sorted({*episodes, *np.flatnonzero(kg != states.headers["profile_kg"]).tolist()})
    for person in who:
        episode = episodes.get(person) or keep_episode(states, person, int(today[person]), rules)
        header = states.headers[person]
        values = baseline.profile_of(episode.profile, header)
        header["profile"] = [values.get(name, np.nan) for name in FIELDS]
        header["age"], header["profile_kg"] = values.get("age", np.nan), kg[person]
    return np.array(who, np.int64)
