"""Why a score is high, in a coach's words.

Inputs that say the same thing form a topic. A topic's weight is how far the score falls when
it alone is set to what is typical of people who stay.
"""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from streams.events.profile import FIELDS, OWN
from streams.models.model import Model, Rows
from streams.monitor.baseline import DISCHARGE, WEIGHTS

_MOST = 3
_MINOR = 0.15  # of the main reason's weight
Known = defaultdict[str, float]


def _days(count: float) -> str:
    return f"{count:.0f} day{'s' * (round(count) != 1)}"


def _absence(known: Known) -> str:
    away, missed = known["days_absent"], known["missed_in_a_row"]
    if missed > 0:
        visits = "the last visit" if missed == 1 else f"the last {missed:.0f} visits"
        return f"missed {visits}" + f" and away for {_days(away)}" * bool(away > 0)
    return f"away for {_days(away)}" if away > 0 else ""


def _habit(known: Known) -> str:
    lag = known["entry_lag_days"]
    window = min(28, known["days_enrolled"] - lag + 1)
    period = f"the {_days(window)} to {_days(lag)} ago" if lag else f"the last {_days(window)}"
    return f"active on {known['active_days_28']:.0f} of {period}" * (window > 1)


def _attendance(known: Known) -> str:
    share = known["attended_share"]
    return f"came to {share:.0%} of visits" if share < 1 else ""


def _booking(known: Known) -> str:
    wait = known["days_to_visit"]
    return f"next visit in {_days(wait)}" if wait > 0 else ""


def _progress(known: Known) -> str:
    lost, regained = known["lost_percent"], known["above_lowest_kg"]
    if regained >= 1:
        return f"{regained:.1f} kg above their lowest weight"
    return f"{lost:.1f}% lost so far" if lost >= 0.05 else "no weight lost so far"


def _fortnight(known: Known) -> str:
    change = known[WEIGHTS[-1]]
    return f"{'gained' if change > 0 else 'lost'} {abs(change):.1f} kg in the first two weeks"


_TOPICS: dict[Callable[[Known], str], tuple[str, ...]] = {
    _absence: ("days_absent", "log_gaps_absent", "gaps_absent", "missed_in_a_row"),
    _habit: (
        *("active_days_7", "active_days_14", "active_days_28", "active_days_56", "active_share"),
        *("rate_14", "rate_56", "fading", "expected_gap", "last_gap"),
    ),
    _attendance: ("missed_56", "attended_share", "attended_lately", "attended_in_a_row"),
    _progress: ("lost_percent", "loss_kg_a_week", "above_lowest_kg"),
    _fortnight: (*WEIGHTS[1:], DISCHARGE),
    lambda known: f"on day {known['days_enrolled']:.0f} of the program": (
        *("days_enrolled", "log_days_enrolled"),
    ),
    lambda known: f"once away for {_days(known['longest_gap'])}": ("longest_gap",),
    lambda known: "" if known["weighs_at_home"] else "not weighing at home": ("weighs_at_home",),
    _booking: ("days_to_visit",),
    lambda known: f"a starting weight of {known['start_kg']:.0f} kg": ("start_kg",),
}
_TOPIC_OF = {name: topic for topic, names in _TOPICS.items() for name in names}


def _from_profile(name: str, value: float) -> str:
    if name not in FIELDS:
        # The answer stays out: nobody knows how private a program's own question is.
        question = name.removeprefix(OWN).partition("=")[0].replace("_", " ")
        return f"their answer on {question}"
    field = FIELDS[name]
    if field.private:
        return "their medical history"
    if field.kind == "number":
        return f"{field.label} {value:.0f} {field.unit}"
    if field.kind == "choice":
        return f"being {field.choices[int(value)].split()[0]}"
    return field.label if value else f"reports no {field.label}".replace("no 30", "less than 30")


def explain(model: Model, row: Rows, entry_lag_days: int) -> str:
    card = model.card
    known = defaultdict(lambda: np.nan, zip(card.features, row.tolist(), strict=True))
    known["entry_lag_days"] = entry_lag_days
    topics: defaultdict[str, list[int]] = defaultdict(list)
    for i, name in enumerate(card.features):
        if name in card.typical and not np.isnan(row[i]):
            topic = _TOPIC_OF.get(name)
            words = topic(known) if topic else _from_profile(name, known[name])
            if words and "nan " not in words:
                topics[words].append(i)

    trials = np.tile(row, (len(topics) + 1, 1))
    for trial, columns in zip(trials, topics.values(), strict=False):
        trial[columns] = [card.typical[card.features[i]] for i in columns]
    *without, actual = model.probabilities(trials)[:, 1].tolist()
    ranked = sorted(zip(without, topics, strict=True))[:_MOST]
    main = [words for risk, words in ranked if actual - risk > _MINOR * (actual - ranked[0][0])]
    return "; ".join(main) or "no single cause stands out"
