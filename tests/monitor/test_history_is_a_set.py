"""Order, repetition and batch boundaries never change a history, a fit or a feature."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from streams.engine import Engine
from streams.events.times import to_day
from streams.monitor.cohort import Cohort
from streams.monitor.features import features
from streams.monitor.rules import rules_for
from streams.store.people import everyone
from streams.store.sqlite import SqliteStore
from tests.support import at, event, on, starters, visit, weigh
from trainers.simulator import simulate

days, ids = st.integers(0, 120), st.sampled_from(["a", "b", "c", "d"])
common = {
    "who": st.sampled_from(["p1", "p2"]),
    "clock": st.sampled_from(["", "T07:00", "T23:30Z", "T01:00+09:00"]),
    "event_id": st.one_of(st.none(), st.none(), ids),
    "revision": st.sampled_from([0, 0, 0, 1, 2]),
    "source": st.sampled_from([None, "clinic"]),
}
weigh_ins = st.builds(weigh, days, st.sampled_from([62, 76, 79.5, 80, 80.4, 83]), **common)
zones = st.sampled_from([None, "Asia/Tokyo", "America/Denver"])
any_event = st.one_of(
    *[weigh_ins] * 2,
    st.builds(
        visit, days, st.sampled_from(["scheduled", "attended", "missed", "cancelled"]), **common
    ),
    st.builds(event, st.sampled_from(["retracted", "confirmed"]), days, target_id=ids, **common),
    st.builds(event, st.sampled_from(["paused", "resumed", "exited"]), days, **common),
    st.builds(event, st.just("enrolled"), days, timezone=zones, coach=ids, **common),
)


def state_after(batches, day):
    with TemporaryDirectory() as folder:
        store = SqliteStore(Path(folder, "store.db"))
        engine = Engine(store, rules_for(), starters(), clock=lambda: at(day))
        for batch in batches:
            engine.apply(batch)
        people = list(everyone(store))
        store.close()
    state = {}
    for each in people:
        cohort = Cohort([each.history], np.array([to_day(on(day))]), rules_for(), day_over=True)
        columns = {name: column.tobytes() for name, column in features(cohort).items()}
        state[each.id] = (each.history.events(), each.summary, each.scores, columns)
    return state


def scrambled(events, random):
    events = events + random.choices(events, k=len(events) // 3)
    random.shuffle(events)
    cuts = sorted(random.choices(range(len(events)), k=5))
    return [events[a:b] for a, b in zip([0, *cuts], [*cuts, len(events)], strict=True)]


@settings(max_examples=120)
@given(
    st.lists(any_event, min_size=1, max_size=25),
    st.lists(weigh_ins, min_size=8, max_size=20),
    st.randoms(use_true_random=True),
)
def test_any_mix_of_events(events, readings, random):
    events += readings
    assert state_after(scrambled(events, random), 125) == state_after([events], 125)


@settings(max_examples=4)
@given(st.integers(0, 1000), st.randoms(use_true_random=True))
def test_a_simulated_cohort_whoever_shares_the_batch(seed, random):
    events = simulate(25, seed, to_day(on(200)), intake_days=200)
    ids = {each.participant_id for each in events}
    one_by_one = [[each for each in events if each.participant_id == id] for id in ids]
    assert state_after(scrambled(events, random), 200) == state_after(one_by_one, 200)
