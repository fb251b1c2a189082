"""Why a score is high, in a coach's words.

Inputs that say the same thing form a topic. A topic's weight is how far the score falls when
it alone is set to what is typical of people who stay. A topic has no words when its news is good
or ordinary: a coach who is told that 5% lost is a reason to leave will trust no other alert.
"""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from streams.events.profile import FIELDS, OWN
from streams.models.model import Model, Rows
from streams.monitor.baseline import DISCHARGE, WEIGHTS

_MOST = 3
_MINOR = 0.15  # of the main reason's weight
_GOOD_ATTENDANCE, _GOOD_LOSS_PERCENT, _SETTLING_DAYS = 0.85, 2, 28
_ORDINARY = 0.2  # a profile's number that is within this share of the typical one
Known = defaultdict[str, float]


def _days(count: float) -> str:
    return f"{count:.0f} day{'s' * (round(count) != 1)}"


def _absence(known: Known) -> str:
    away, missed = known["days_absent"], known["missed_in_a_row"]
    overdue = away > (1 if known["weighs_at_home"] == 1 else known["expected_gap"])
    if missed > 0:
        visits = "the last visit" if missed == 1 else f"the last {missed:.0f} visits"
        return f"missed {visits}" + f" and away for {_days(away)}" * bool(away > 1)
    return f"away for {_days(away)}" * overdue


def _habit(known: Known) -> str:
    lag, active = known["entry_lag_days"], known["active_days_28"]
    window = min(28, known["days_enrolled"] - lag + 1)
    enough = window // (2 if known["weighs_at_home"] == 1 else known["expected_gap"])
    period = f"the {_days(window)} to {_days(lag)} ago" if lag else f"the last {_days(window)}"
    return f"active on {active:.0f} of {period}" * (active < enough)


def _attendance(known: Known) -> str:
    share = known["attended_share"]
    return f"came to {share:.0%} of visits" * (share < _GOOD_ATTENDANCE)


def _progress(known: Known) -> str:
    lost, regained = known["lost_percent"], known["above_lowest_kg"]
    if regained >= 1:
        return f"{regained:.1f} kg above their lowest weight"
    if not (lost < _GOOD_LOSS_PERCENT and known["days_enrolled"] >= _SETTLING_DAYS):
        return ""
    return f"only {lost:.1f}% lost so far" if lost >= 0.05 else "no weight lost so far"


def _fortnight(known: Known) -> str:
    change = known[WEIGHTS[-1]]
    if abs(change) < 0.05:
        return "no weight lost in the first two weeks"
    words = f"{'gained' if change > 0 else 'lost only'} {abs(change):.1f} kg in the first two weeks"
    return words * (change > known["typical_change_kg"] / 2)


def _newcomer(known: Known) -> str:
    return "new to the program" * (known["days_enrolled"] < _SETTLING_DAYS)


def _past_absence(known: Known) -> str:
    gap = known["longest_gap"]
    return f"once away for {_days(gap)}" * (gap > max(7, 2 * known["expected_gap"]))


def _booking(known: Known) -> str:
    wait = known["days_to_visit"]
    return f"no visit booked for {_days(wait)}" * (wait > known["expected_gap"])


_TOPICS: dict[Callable[[Known], str], tuple[str, ...]] = {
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
    lambda known: "" if known["weighs_at_home"] else "not weighing at home": ("weighs_at_home",),
    _booking: ("days_to_visit",),
    lambda known: f"a starting weight of {known['start_kg']:.0f} kg": ("start_kg",),
}
_TOPIC_OF = {name: topic for topic, names in _TOPICS.items() for name in names}


def _from_profile(name: str, value: float, typical: float) -> str:
    if name not in FIELDS:
        # The answer stays out: nobody knows how private a program's own question is.
        question = name.removeprefix(OWN).partition("=")[0].replace("_", " ")
        return f"their answer on {question}"
    field = FIELDS[name]
    if field.private:
        return "their medical history"
    if field.kind == "number":
        words = f"{field.label} {value:.0f} {field.unit}".strip()
        return f"{words} (typically {typical:.0f})" * (abs(value - typical) > _ORDINARY * typical)
    if field.kind == "choice":
        return f"being {field.choices[int(value)].split()[0]}"
    return field.label if value else f"reports no {field.label}".replace("no 30", "less than 30")


def explain(model: Model, row: Rows, entry_lag_days: int) -> str:
    card = model.card
    known = defaultdict(lambda: np.nan, expected_gap=7.0)  # not on the card if it never varied
    known.update(zip(card.features, row.tolist(), strict=True))
    known["entry_lag_days"] = entry_lag_days
    known["typical_change_kg"] = card.typical.get(WEIGHTS[-1], 0)
    topics: defaultdict[str, list[int]] = defaultdict(list)
    for i, name in enumerate(card.features):
        if name in card.typical and not np.isnan(row[i]):
            topic = _TOPIC_OF.get(name)
            words = topic(known) if topic else _from_profile(name, known[name], card.typical[name])
            if words and "nan " not in words:
                topics[words].append(i)

    trials = np.tile(row, (len(topics) + 1, 1))
    for trial, columns in zip(trials, topics.values(), strict=False):
        trial[columns] = [card.typical[card.features[i]] for i in columns]
    *without, actual = model.probabilities(trials)[:, 1].tolist()
    ranked = sorted(zip(without, topics, strict=True))[:_MOST]
    main = [words for risk, words in ranked if actual - risk > _MINOR * (actual - ranked[0][0])]
    return "; ".join(main) or "no single cause stands out"
