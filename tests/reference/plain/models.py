"""Each model's inputs, whom it is asked about, and its score, from the starters' own files."""

import json
import math
from functools import cache
from itertools import pairwise
from math import nan
from pathlib import Path

import numpy as np
import onnxruntime

import models_onnx
from streams.events.profile import read_profile
from tests.reference.plain.activity import open_days
from tests.reference.plain.history import LONG_AGO
from tests.reference.plain.weights import loss_a_week

FOLDER = Path(models_onnx.__file__).parent
CARDS = {path.stem: json.loads(path.read_text()) for path in FOLDER.glob("*.json")}


def engagement_inputs(stay, weights, activity, rules):
    today = activity.known_day
    judged = today - rules.entry_lag_days
    active, attended, missed = (
        [day for day in days if day <= judged]
        for days in (activity.days, activity.attended, activity.missed)
    )
    absent = open_days(activity.since, judged, activity.closed)
    enrolled, watched = max(today - stay.start, 0), max(judged - stay.start, 0) + 7
    gaps = [b - a for a, b in pairwise(active)]

    def faded(days, span):
        return sum(math.exp((day - judged) / span) for day in days)

    def rate(span):
        return 7 * faded(active, span) / (span * (1 - math.exp(-watched / span)))

    def share(part, whole):
        return part / whole if whole else nan

    return {
        "days_absent": absent,
        "log_gaps_absent": math.log(1 + absent // math.ceil(activity.gap)),
        "gaps_absent": absent / activity.gap,
        "expected_gap": activity.gap,
        "days_to_visit": max(activity.next_visit - today, 0),
        "days_enrolled": enrolled,
        "log_days_enrolled": math.log(1 + enrolled / 7),
        "weighs_at_home": int(activity.at_home),
        **{f"active_days_{n}": sum(judged - day < n for day in active) for n in (7, 14, 28, 56)},
        "active_share": len(active) / watched,
        "rate_14": rate(14),
        "rate_56": rate(56),
        "fading": share(rate(14), rate(56)),
        "last_gap": gaps[-1] if gaps else nan,
        "longest_gap": max(gaps, default=nan),
        "missed_in_a_row": len(activity.in_a_row),
        "missed_56": sum(judged - day < 56 for day in missed),
        "attended_share": share(len(attended), len(attended + missed)),
        "attended_lately": share(faded(attended, 21), faded(attended + missed, 21)),
        "attended_in_a_row": sum(day > max(missed, default=LONG_AGO) for day in attended),
        "lost_percent": weights[-1].lost_percent if weights else nan,
        "loss_kg_a_week": loss_a_week(weights, rules)[0] if weights else nan,
        "above_lowest_kg": weights[-1].above_lowest if weights else nan,
        "age": read_profile(stay.profile, stay.start).get("age", nan),
    }


def early_inputs(stay, weights):
    """The profile, and ten evenly spaced weights from day 0 to day 14."""
    first_kg = weights[0].kg if weights and weights[0].day <= stay.start else nan
    profile = read_profile(stay.profile, stay.start, first_kg)
    early = {w.day - stay.start: w.kg for w in weights if 0 <= w.day - stay.start <= 14}
    if len(early) < 2:
        return profile
    kg = np.interp(np.linspace(0, 14, 10), list(early), list(early.values()))
    return profile | {
        "start_kg": kg[0],
        **{f"change_kg_{point}": kg[point] - kg[0] for point in range(1, 10)},
        "discharge_change_kg": profile.get("discharge_weight_kg", kg[-1]) - kg[0],
        "early_kg_a_day": (kg[-1] - kg[0]) / 14,
        "early_records": len(early),
    }


def scores(inputs, stay, weights, activity, rules):
    found, day = {"engagement": score("engagement", inputs)}, activity.known_day - stay.start
    asked = {
        "intake": day <= 28,
        "day14": 14 <= day <= 14 + 28,
        "early-pattern": 14 <= day <= rules.provisional_days,
    }
    for name in filter(asked.get, asked):
        early, trained_on = early_inputs(stay, weights), CARDS[name]["typical"]
        if sum(each not in early for each in trained_on) <= len(trained_on) / 2:
            found[name] = score(name, early)
    return found


def score(name, inputs):
    row = np.array([[inputs.get(each, nan) for each in CARDS[name]["features"]]], np.float32)
    (chances,) = session(name).run(["probabilities"], {"features": row})[0].tolist()
    return round(max(chances) if name == "early-pattern" else chances[1], 4)


@cache
def session(name):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(FOLDER / f"{name}.onnx", options)
