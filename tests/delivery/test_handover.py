"""A destination hears of an open alert when it comes to cover someone, and at no other time."""

from unittest.mock import patch

import pytest
from sqlalchemy import delete

from streams.database import imports, tables
from streams.engine import engine
from streams.engine.merge import merge
from streams.engine.undo import undo
from tests.delivery.conftest import SECRET
from tests.faults.test_feeds import load
from tests.support import Program, event, weigh
from tests.web.support import quiet, too_fast

HOOK = {"webhook": "http://127.0.0.1:1/", "secret": SECRET}
NOTIFY = {coach: HOOK | {"coaches": [coach]} for coach in ("c1", "c2")}


def queued(program):
    """The destinations that have had a message since the last look."""
    queues = program.db.column(delete(tables.outbox).returning(tables.outbox.c.queue))
    return sorted(each.removeprefix("notify:") for each in queues if each.startswith("notify:"))


def given_to(coach, day=39, **fields):
    return event("enrolled", day, coach=coach, details_only=True, **fields)


@pytest.fixture
def program(on_sqlite):
    program = Program(on_sqlite, notify=NOTIFY)
    program.day(40, *too_fast())
    assert queued(program) == ["c1"]
    return program


def test_lost_states_new_settings_and_a_repeated_import_page_nobody(program, on_sqlite, tmp_path):
    load(program, 40, [given_to("c2")], tmp_path)
    assert queued(program) == ["c2"]
    for events in ([given_to("c2")], too_fast(), [weigh(41, 107.7)]):
        program.db.run(delete(tables.states))
        load(program, 41, events, tmp_path)
    program = Program(on_sqlite, notify=NOTIFY, rules={"dropout_days": 70})
    program.day(42, weigh(42, 107.4))
    assert queued(program) == []


def test_someone_on_whom_a_model_fails_is_handed_over_once(program, caplog):
    with patch.object(engine, "_timed", side_effect=ValueError):
        program.day(40, given_to("c2"))
    caplog.clear()
    assert queued(program) == ["c2"]
    program.day(41, weigh(41, 107.7))
    assert queued(program) == []


def test_a_withheld_alert_is_not_handed_over(on_sqlite):
    program = Program(on_sqlite, notify=NOTIFY, rules={"holdout_percent": 50, "feed_people": 99})
    people = [f"p{n}" for n in range(30)]
    for day in (0, 40):
        program.day(day, *(each for who in people for each in quiet(who, last_day=min(day, 30))))
    told = len(queued(program))
    assert 0 < told < len(people)
    program.day(40, *(given_to("c2", who=who) for who in people))
    assert queued(program) == ["c2"] * told


def test_undoing_an_import_hands_alerts_back(program, tmp_path):
    load(program, 40, [given_to("c2")], tmp_path)
    assert queued(program) == ["c2"]
    undo(program.engine, imports.listed(program.db)[0].id, "manager")
    assert queued(program) == ["c1"]


@pytest.mark.parametrize(("coach", "told"), [("c1", []), ("c2", ["c2"])])
def test_a_merge_that_brings_another_coach_hands_alerts_over(program, coach, told):
    program.day(40, given_to(coach, who="other"))
    merge(program.engine, "other", "p1", "manager")
    assert (program.person().details.coach, queued(program)) == (coach, told)


def test_a_change_dated_tomorrow_is_handed_over_though_the_state_is_lost(program):
    program.day(40, given_to("c2", day=41))
    assert queued(program) == []
    program.db.run(delete(tables.states))
    program.day(41)
    assert queued(program) == ["c2"]


def test_an_undo_that_dies_midway_still_hands_alerts_back(program, tmp_path):
    load(program, 40, [given_to("c2")], tmp_path)
    queued(program)
    with patch.object(program.engine, "apply", side_effect=SystemExit), pytest.raises(SystemExit):
        undo(program.engine, imports.listed(program.db)[0].id, "manager")
    program.day(40, hour=13)
    assert queued(program) == ["c1"]
