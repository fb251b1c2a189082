"""What a coach is told, by a model for which every input that is not typical adds risk."""

from types import SimpleNamespace

import numpy as np
import pytest

from streams.models.reasons import explain
from streams.monitor.rules.dropout_risk import cause_words

ONLINE = {"days_enrolled": 90, "weighs_at_home": 1, "expected_gap": 1}
CLINIC = {"days_enrolled": 179, "weighs_at_home": 0, "expected_gap": 60}
MEALS, STEPS = "activity:meal_logged:", "measurement:steps:"
NONE = "no single cause stands out"


def reasons(setting, **inputs):
    """Each input is the person's value and the typical one."""
    inputs = {name: (value, value) for name, value in setting.items()} | inputs
    row, typical = np.array(list(inputs.values()), np.float32).T
    card = SimpleNamespace(features=list(inputs), typical={k: v[1] for k, v in inputs.items()})

    def probabilities(rows):
        return np.tile((rows != typical).mean(1, keepdims=True), 2)

    (causes,) = explain(SimpleNamespace(card=card, probabilities=probabilities), row[None], 0)
    return cause_words(causes, "kg")


@pytest.mark.parametrize(
    ("setting", "inputs", "words"),
    [
        (ONLINE, {"days_absent": (4, 0), "lost_percent": (5.2, 6.3)}, "away for 4 days"),
        (ONLINE, {"lost_percent": (0.8, 6.3)}, "only 0.8% lost so far"),
        (ONLINE, {"days_enrolled": (2, 90), "lost_percent": (0, 6.3)}, "new to the program"),
        (ONLINE, {"age": (42, 50), "longest_gap": (2, 1), "attended_share": (0.9, 1)}, NONE),
        (ONLINE, {"age": (22, 50)}, "age 22 years (typically 50)"),
        (ONLINE, {"active_days_28": (25, 28)}, NONE),
        (ONLINE, {"active_days_28": (3, 28)}, "active on 3 of the last 28 days"),
        (CLINIC, {"days_absent": (59, 6), "days_to_visit": (1, 2), "active_days_28": (0, 1)}, NONE),
        (CLINIC, {"days_absent": (75, 6)}, "away for 75 days"),
        ({}, {"change_kg_9": (-1.9, -2.5)}, NONE),
        ({}, {"change_kg_9": (-0.4, -2.5)}, "lost only 0.4 kg in the first two weeks"),
        ({}, {"change_kg_9": (-0.01, -2.5)}, "no weight lost in the first two weeks"),
        ({}, {"depression": (1, 0), "hba1c": (9, 6)}, "their medical history"),
        (
            ONLINE,
            {f"{MEALS}days_7": (2, 6), f"{MEALS}days_before": (6.3, 6.3)},
            "meal logged on 2 of the last 7 days, down from 6",
        ),
        (
            ONLINE,
            {f"{MEALS}days_7": (0, 6), f"{MEALS}days_since": (9, 0)},
            "no meal logged for 9 days",
        ),
        (ONLINE, {f"{MEALS}days_7": (3, 6)}, "meal logged on 3 of the last 7 days"),
        (ONLINE, {f"{MEALS}days_7": (7, 6), f"{MEALS}days_since": (1, 0)}, NONE),
        (ONLINE, {f"{STEPS}change": (-0.3, 0)}, "steps lower than usual"),
        (ONLINE, {f"{STEPS}mean_28": (2000, 7000)}, "steps lower than most people's"),
        (ONLINE, {f"{STEPS}mean_28": (6500, 7000), f"{STEPS}change": (0.02, 0)}, NONE),
    ],
)
def test_only_bad_news_is_given_as_a_reason(setting, inputs, words):
    assert reasons(setting, **inputs) == words
