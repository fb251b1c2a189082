"""Why a score is high, as causes that the `dropout_risk` rule puts into words.

Inputs that say the same thing form a topic. A topic's weight is how far the score falls when
it alone is set to what is typical of people who stay. A topic gives no cause when its news is good
or ordinary: a coach who is told that 5% lost is a reason to leave will trust no other alert.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from itertools import chain, islice

import numpy as np

from streams.events.profile import FIELDS, OWN
from streams.models.card import Card
from streams.models.model import Model, Rows
from streams.monitor.alerts import Facts
from streams.monitor.baseline import DISCHARGE, WEIGHTS
from streams.monitor.signals import signal_of

_MOST = 3
_MINOR = 0.15  # of the main reason's weight
_GOOD_ATTENDANCE, _GOOD_LOSS_PERCENT, _SETTLING_DAYS = 0.85, 2, 28
_ORDINARY = 0.2  # a profile's number that is within this share of the typical one
_SIGNAL_VALUES = ("last", "mean_7", "mean_28")
_SIGNAL_CHANGES = ("change", "of_highest")

Known = defaultdict[str, float]
_Items = tuple[tuple[str, object], ...]  # of a cause


def _cause(cause: str, holds: object = True, **facts: float | str) -> Facts | None:
    if not holds or any(value != value for value in facts.values()):
        return None
    return {"cause": cause} | {
        k: v if isinstance(v, str) else round(v, 4) for k, v in facts.items()
    }


def _absence(known: Known) -> Facts | None:
    away, missed = known["days_absent"], known["missed_in_a_row"]
    if missed > 0:
        both = _cause("missed_and_away", away > 1, visits=missed, days=away)
        return both or _cause("missed", visits=missed)
    usual = 1 if known["weighs_at_home"] == 1 else known["expected_gap"]
    return _cause("away", away > usual, days=away)


def _habit(known: Known) -> Facts | None:
    lag, active = known["entry_lag_days"], known["active_days_28"]
    window = min(28, known["days_enrolled"] - lag + 1)
    seldom = active < window // (2 if known["weighs_at_home"] == 1 else known["expected_gap"])
    if lag:
        return _cause("was_seldom_active", seldom, active=active, days=window, lag_days=lag)
    return _cause("seldom_active", seldom, active=active, days=window)


def _attendance(known: Known) -> Facts | None:
    share = known["attended_share"]
    return _cause("attendance", share < _GOOD_ATTENDANCE, share=share)


def _progress(known: Known) -> Facts | None:
    lost, regained = known["lost_percent"], known["above_lowest_kg"]
    if regained >= 1:
        return _cause("regained", kg=regained)
    if not (lost < _GOOD_LOSS_PERCENT and known["days_enrolled"] >= _SETTLING_DAYS):
        return None
    return _cause("little_loss", lost >= 0.05, percent=lost) or _cause("no_loss")


def _fortnight(known: Known) -> Facts | None:
    change = known[WEIGHTS[-1]]
    if abs(change) < 0.05:
        return _cause("no_early_loss")
    cause = "early_gain" if change > 0 else "little_early_loss"
    return _cause(cause, change > known["typical_change_kg"] / 2, kg=abs(change))


def _newcomer(known: Known) -> Facts | None:
    return _cause("newcomer", known["days_enrolled"] < _SETTLING_DAYS)


def _past_absence(known: Known) -> Facts | None:
    gap = known["longest_gap"]
    return _cause("past_absence", gap > max(7, 2 * known["expected_gap"]), days=gap)


def _booking(known: Known) -> Facts | None:
    wait = known["days_to_visit"]
    return _cause("not_booked", wait > known["expected_gap"], days=wait)


_TOPICS: dict[Callable[[Known], Facts | None], tuple[str, ...]] = {
    _absence: ("days_absent", "log_gaps_absent", "gaps_absent", "missed_in_a_row"),
    _habit: (
        *("active_days_7", "active_days_14", "active_days_28", "active_days_56", "active_share"),
        *("rate_14", "rate_56", "fading", "expected_gap", "last_gap"),
    ),
    _attendance: ("missed_56", "attended_share", "attended_lately", "attended_in_a_row"),
    _progress: ("lost_percent", "loss_kg_a_week", "above_lowest_kg"),
    _fortnight: (*WEIGHTS[1:], DISCHARGE),
    _newcomer: ("days_enrolled", "log_days_enrolled"),
    _past_absence: ("longest_gap",),
    lambda known: _cause("no_home_weights", not known["weighs_at_home"]): ("weighs_at_home",),
    _booking: ("days_to_visit",),
    lambda known: _cause("starting_weight", whole_kg=known["start_kg"]): ("start_kg",),
}
_TOPIC_OF = {name: topic for topic, names in _TOPICS.items() for name in names}


def _from_profile(name: str, value: float, typical: float) -> Facts | None:
    if name not in FIELDS:
        # The answer stays out: nobody knows how private a program's own question is.
        question = name.removeprefix(OWN).partition("=")[0].replace("_", " ")
        return _cause("own_question", question=question)
    field = FIELDS[name]
    if field.private:
        return _cause("medical_history")
    if field.kind == "number":
        unusual, label = abs(value - typical) > _ORDINARY * typical, field.label
        if field.unit == "kg":
            return _cause(
                "unusual_weight", unusual, label=label, whole_kg=value, typical_kg=typical
            )
        numbers = {"value": value, "typical": typical}
        return _cause("unusual_number", unusual, label=label, unit=field.unit, **numbers)
    if field.kind == "choice":
        return _cause("being", choice=field.choices[int(value)].split()[0])
    lack = f"no {field.label}".replace("no 30", "less than 30")
    return _cause("has", value, label=field.label) or _cause("lacks", lack=lack)


def _from_signal(name: str, known: Known, typical: Mapping[str, float]) -> Facts | None:
    """A measurement's value stays out, since alerts may travel by mail or chat."""
    signal, _, figure = name.rpartition(":")
    cause = partial(_cause, signal=signal.partition(":")[2].replace("_", " "))
    if figure in _SIGNAL_CHANGES:
        change = known[f"{signal}:change"]  # as a share of the two means' sum
        direction = "higher" if change > 0 else "lower"
        return cause("signal_level", abs(change) > _ORDINARY / 2, direction=direction)
    if figure in _SIGNAL_VALUES:
        mean, usual = known[f"{signal}:mean_28"], typical.get(f"{signal}:mean_28", np.nan)
        direction = "higher" if mean > usual else "lower"
        unusual = abs(mean - usual) > _ORDINARY * abs(usual)
        return cause("signal_unusual", unusual, direction=direction)

    active, before = known[f"{signal}:days_7"], known[f"{signal}:days_before"]
    usual, enrolled = typical.get(f"{signal}:days_7", np.nan), known["days_enrolled"]
    since = min(known[f"{signal}:days_since"], enrolled)
    overdue = since >= 2 and since * np.fmax(before, usual) > 7
    # With a lag, the figures end some days ago, and "the last 7 days" would be untrue.
    if known["entry_lag_days"]:
        return cause("signal_less", overdue or active < np.fmax(before, usual) - 1)
    return (
        cause("signal_fading", active and active <= before - 2, active=active, before=before)
        or cause("signal_stopped", overdue, days=since)
        or cause("signal_seldom", active < usual - 1 and enrolled >= 7, active=active, days=7)
    )


def explain(model: Model, rows: Rows, entry_lag_days: int) -> list[list[Facts]]:
    """Each row's main causes, strongest first. The model is run once, on every trial of all."""
    card = model.card
    candidates = [_candidates(card, row, entry_lag_days) for row in rows.tolist()]
    # For each row, a trial without each of its causes, and then the row as it is.
    left_out = [columns for each in candidates for columns in (*each.values(), [])]
    trials = rows.repeat([len(each) + 1 for each in candidates], axis=0)
    trial, column = np.repeat(range(len(trials)), list(map(len, left_out))), [*chain(*left_out)]
    trials[trial, column] = [card.typical[card.features[i]] for i in column]
    scores, found = iter(model.probabilities(trials)[:, 1].tolist()), []
    for causes in candidates:
        *without, actual = islice(scores, len(causes) + 1)
        ranked = sorted(zip(without, causes, strict=True), key=lambda each: each[0])[:_MOST]
        least = _MINOR * (actual - ranked[0][0]) if ranked else 0
        found.append([dict(cause) for risk, cause in ranked if actual - risk > least])
    return found


def _candidates(card: Card, row: list[float], entry_lag_days: int) -> dict[_Items, list[int]]:
    """Each cause that is true of this person, with the columns that tell of it."""
    known = defaultdict(lambda: np.nan, expected_gap=7.0)  # not on the card if it never varied
    known.update(zip(card.features, row, strict=True))
    known["entry_lag_days"] = entry_lag_days
    known["typical_change_kg"] = card.typical.get(WEIGHTS[-1], 0)

    by_topic = {topic: topic(known) for topic in _TOPICS}
    inputs: defaultdict[_Items, list[int]] = defaultdict(list)
    for i, name in enumerate(card.features):
        if name in card.typical and known[name] == known[name]:
            if topic := _TOPIC_OF.get(name):
                cause = by_topic[topic]
            elif signal_of(name):
                cause = _from_signal(name, known, card.typical)
            else:
                cause = _from_profile(name, known[name], card.typical[name])
            if cause:
                inputs[tuple(cause.items())].append(i)
    return inputs
