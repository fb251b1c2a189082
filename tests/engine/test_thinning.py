"""A state that keeps only recent signals behaves as a whole one does."""

import numpy as np
import pytest

from streams.events.times import to_day
from streams.monitor.header import HEADER
from streams.monitor.history.add import Outcome
from streams.monitor.history.entries import table_of
from streams.monitor.history.log import gather
from streams.monitor.programs import Only
from streams.monitor.step import NO_NEWS, step
from tests.support import Program, at, event, on, weigh

DAYS = 300
_BOOKKEEPING = {"new_signals", "thinned_before", "basis", "seq", "crc", "details_size"}
_BOOKKEEPING |= {"stored_size", "stored_crc"}
_BOOKKEEPING |= {"digest_from", "enrolled_at", "found", "figures", "last_source", "amended"}


def meal(day, hour, **fields):
    return event("activity", day, clock=f"T{hour:02}:00Z", kind="meal", **fields)


def diary(day):
    pulse = [
        event("measurement", day, clock=f"T{hour:02}:30Z", kind="pulse", value=60 + hour)
        for hour in range(20)
    ]
    return pulse + [meal(day, hour) for hour in range(1, 5) if day % 5]


@pytest.fixture
def program(place):
    program = Program(place)
    for last in range(9, DAYS, 10):
        program.now = at(last, 23)
        program.apply(*(each for day in range(last - 9, last + 1) for each in diary(day)))
    return program


def entries(program):
    return len(table_of(program.people.states(["p1"]).entries[0]))


def assert_as_if_whole(program):
    config, stored = program.people.config, program.people.states(["p1"]).headers
    whole = gather(program.person().history.events(), "UTC").states
    whole = step(
        whole, NO_NEWS, program.now, Only(config.rules), config.models, None
    ).states.headers
    names = [name for name in HEADER.names if name not in _BOOKKEEPING and "contact" not in name]
    of_alerts_and_messages = {
        "opened_on",
        "hidden_until",
        "first_onset",
        "sent_scores",
        "sent_standing",
    }
    for name in set(names) - of_alerts_and_messages:
        np.testing.assert_array_equal(stored[name], whole[name], name)


def test_a_state_stays_small_and_the_log_keeps_everything(program):
    assert entries(program) < 60 * 24 + DAYS + 512
    assert len(program.person().history.events()) == sum(len(diary(day)) for day in range(DAYS))
    rebuilt = program.people.rebuild
    program.people.rebuild = lambda loaded, who: rebuilt(loaded, who[:0])
    assert program.apply(weigh(DAYS - 1, 90), *diary(DAYS - 3)[:1]).outcomes == [
        Outcome.ADDED,
        Outcome.DUPLICATE,
    ]
    assert_as_if_whole(program)


def test_news_about_old_signals_meets_the_whole_history(program):
    assert set(program.apply(*diary(21)).outcomes) == {Outcome.DUPLICATE}
    program.apply(weigh(DAYS - 1, 90))
    assert program.people.states(["p1"]).headers["thinned_before"] > to_day(on(200))

    # The one meal that was kept for its day is taken back, and the day's others stand.
    (kept, *_) = (e for e in program.person().history.events() if e.time.startswith(f"{on(21)}T01"))
    program.apply(event("retracted", DAYS - 1, target_id=kept.event_id))
    assert_as_if_whole(program)

    # In New York the meals fall on the evening before.
    program.apply(weigh(DAYS - 2, 90))
    program.apply(event("enrolled", 0, timezone="America/New_York"))
    program.apply(weigh(DAYS - 3, 90))
    assert entries(program) < 60 * 24 + DAYS + 512
    assert_as_if_whole(program)
