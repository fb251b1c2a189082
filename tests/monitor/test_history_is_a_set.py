"""Order, repetition and batch boundaries never change a history, a fit or a feature."""

from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import given, settings
from hypothesis import strategies as st

from streams.events.times import to_day
from streams.monitor.day import Day
from streams.monitor.features import features
from streams.monitor.participant import states_of
from tests.support import Place, Program, at, event, on, visit, weigh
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
    with TemporaryDirectory() as folder, Place(store=str(Path(folder, "store.db"))) as place:
        program = Program(place)
        program.now = at(day)
        for batch in batches:
            program.apply(*batch)
        people, rules = list(program.people.everyone()), program.people.config.rules
    state = {}
    for each in people:
        alone = states_of([each])
        known = features(Day(alone, alone.headers["as_of"].astype(int), rules, over=False))
        columns = {name: column.tobytes() for name, column in known.items()}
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
