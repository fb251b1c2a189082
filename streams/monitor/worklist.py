"""Whom to contact first, and whose rows in the lists have to change."""

import numpy as np

from streams.monitor.alerts import KINDS, SAFETY_KINDS, WITHHELD_KINDS
from streams.monitor.day import Day
from streams.monitor.header import KIND_BITS
from streams.monitor.ragged import NEVER, NONE, Floats, Ints
from streams.monitor.rules import Rules

ONGOING = 8  # a bit of `rostered`

_SAFETY_FIRST = 10.0
_HALF_LIFE_DAYS = 28
_JUST_CONTACTED_DAYS = 3
_SAFETY_BITS = sum(1 << KINDS.index(kind) for kind in SAFETY_KINDS)
_WITHHELD_BITS = sum(1 << KINDS.index(kind) for kind in WITHHELD_KINDS)


def place(day: Day, rules: Rules) -> tuple[Floats, Ints, Ints]:
    """The headers' `rank`, `listing` and `rostered`.

    The rank puts safety first, and then goes by risk times the chance of winning someone back.
    """
    headers, today = day.states.headers, day.today  # alerts may have changed since `day` was read
    pending = (headers["opened_on"] < NEVER) & (headers["hidden_until"] <= today[:, None])
    kinds = pending @ KIND_BITS & ~headers["withheld"]
    to_confirm = (day["to_confirm"] > 0) & day.has_status("active", "lapsed")

    first_onset = np.minimum(headers["first_onset"], today)
    last_seen = np.where(day["last_active"] == NONE, first_onset, day["last_active"])
    overdue = np.maximum(today - last_seen - day["expected_gap"], 0)
    # In whole points, as it is shown. Otherwise every weigh-in would move its row in the list.
    risk = np.fmax(headers["scores"][:, 0].astype(float).round(2), 0)
    if rules.holdout_percent:  # in both arms alike, or someone's place would give theirs away
        risk *= kinds & _WITHHELD_BITS > 0
    # Every open alert is worth something, even where the model sees no risk.
    need = risk + 0.1 * (kinds > 0)
    # Someone who was just called about all of this makes way for those who were not.
    called = today - headers["contacted_on"] < _JUST_CONTACTED_DAYS
    need[called & (kinds & ~headers["contacted"] == 0)] /= 20
    safety = _SAFETY_FIRST * (kinds & _SAFETY_BITS > 0)
    rank = np.round(safety + need * np.exp2(-overdue / _HALF_LIFE_DAYS), 4)

    listing, rostered = kinds << 1 | to_confirm, day.status | day.ongoing * ONGOING
    return np.where(listing, rank, np.nan), listing, rostered
