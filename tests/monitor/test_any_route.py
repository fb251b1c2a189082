"""Replay, one import and many imports end with the same open alerts."""

from collections import Counter

import numpy as np
import pytest

from streams.engine.batch import Batch
from streams.engine.sweep import catch_up
from streams.events.times import stamp, to_day
from streams.monitor.alerts import KINDS
from tests.monitor.support import case
from tests.support import DAY_0, Place, Program, at, event, on, play, visit, weigh

# A score has no history to read its hysteresis from, and nobody here has a class calendar.
RULE_KINDS = set(KINDS) - {"dropout_risk", "make_up"}
RULES = {"feed_share": 0, "limits": [{"measurement": "pulse", "above": 100}]}


def wanderer(rng, who, last_day):
    """Someone whose weight turns every few weeks, and who may stop coming."""
    first, gap = int(rng.integers(last_day - 20)), int(rng.choice([1, 3, 7, 7, 28]))
    turns = np.cumsum([first, *rng.integers(10, 70, 30)])
    rates = rng.choice([-2, -1.2, -0.5, -0.2, 0, 0, 0.3, 0.6], 30) / 7
    first_kg = rng.uniform(65, 130)
    corners = np.maximum(first_kg + np.cumsum([0, *rates * np.diff(turns)]), 45)
    yield event("enrolled", first, who=who, profile={"height_cm": 175, "age": 72})
    for day in range(first, last_day + 1 - int(rng.choice([0, 0, 0, 12, 40])), gap):
        came = rng.random() < 0.8
        if gap >= 7:
            yield visit(day, "attended" if came else "missed", who=who)
        if came:
            kg = np.interp(day, turns, corners) + rng.normal(0, 0.5) + 9 * (rng.random() < 0.02)
            yield weigh(day, round(kg, 1), who=who)
            if gap == 28:
                yield event("measurement", day, who=who, kind="pulse", value=60 + 17 * day % 70)
    for day in range(first, last_day + 1, 28):
        if gap == 7 and rng.random() < 0.7:
            yield event("medication", day, who=who, status="dispensed", days_supply=28)
    if rng.random() < 0.2:
        day = int(rng.integers(first, last_day))
        yield event("paused", day, who=who, until=on(day + 20))


def day_of(each):
    return stamp(each.time).day("UTC") - to_day(DAY_0)


def open_alerts(people):
    return {(each.id, a.kind) for each in people for a in each.open_alerts if a.kind in RULE_KINDS}


def imported(path, parts, last_day, program):
    """Each part is a day and the events that are imported on it."""
    with Place(store=str(path)) as place:
        site = Program(place, rules={"program": program, **RULES})
        for number, (day, events) in enumerate(parts):
            site.now = at(day) + number
            site.engine.apply(Batch(events, import_id=str(number)))
            catch_up(site.engine)
        site.day(last_day + 3)  # every wait has ended
        return open_alerts(site.people.everyone())


def by_every_route(folder, events, last_day, program, rng):
    replay = play(events, last_day + 3, program, **RULES)
    replayed = open_alerts(replay.participants.values())
    cuts = [*sorted(rng.choice(last_day, 8, replace=False).tolist()), last_day]
    sheet = np.searchsorted(cuts, [day_of(each) for each in events])
    parts = [[e for e, its in zip(events, sheet, strict=True) if its == n] for n in range(9)]
    routes = {
        "once": [(last_day, events)],
        "in turn": list(zip(cuts, parts, strict=True)),
        "shuffled": [(last_day, parts[n]) for n in rng.permutation(9)],
    }
    for name, route in routes.items():
        assert imported(folder / name, route, last_day, program) == replayed, name
    return replayed


@pytest.mark.parametrize(("seed", "program"), [(0, "online"), (1, "group"), (2, "clinic")])
def test_wandering_people(tmp_path, seed, program):
    rng = np.random.default_rng(seed)
    events = [each for n in range(100) for each in wanderer(rng, f"p{n}", 300)]
    kinds = Counter(kind for _, kind in by_every_route(tmp_path, events, 300, program, rng))
    assert RULE_KINDS - set(kinds) <= ({"silent"} if program == "clinic" else set())


def test_old_weights_and_a_start_that_is_judged_today(tmp_path):
    falling = [weigh(day, 130 - 0.3 * day) for day in range(30)]
    flat = [weigh(day, 100, who=f"from-{first}") for first in (71, 72) for day in range(first, 97)]
    assert by_every_route(tmp_path, falling + flat, 97, "online", np.random.default_rng(0)) == {
        ("p1", "silent"),
        ("from-71", "slow_start"),
    }


@pytest.mark.parametrize(
    ("last_day", "expected"), [(655, {("C3P10", "pattern_change")}), (703, set())]
)
def test_a_pattern_that_comes_and_goes(tmp_path, last_day, expected):
    events = [each for each in case("import-and-replay.csv") if day_of(each) <= last_day]
    assert by_every_route(tmp_path, events, last_day, "group", np.random.default_rng(0)) == expected
