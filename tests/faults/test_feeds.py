"""Catching up, and telling a stopped feed from people who stopped."""

import msgspec
import numpy as np
import pytest

from streams.database import installation, offsets, surveys
from streams.engine import importing, sweep
from streams.files.options import ReadOptions
from tests.support import Program, at, event, on, visit, weigh


@pytest.fixture
def program(on_sqlite):
    return Program(on_sqlite)


def weights(people, days, *, chance=1.0, every=1, name="p", **fields):
    rng = np.random.default_rng(days[0])
    return [
        weigh(day, 100 - day / 10, who=f"{name}{n}", **fields)
        for day in days
        for n in range(people)
        if (day + n) % every == 0 and rng.random() < chance
    ]


def live(program, days, events=lambda day: []):
    for day in days:
        program.day(day, *events(day))


def silent(program):
    return set(program.listed("silent"))


def surveyed(program):
    sweep.keep_survey(program.engine)
    return surveys.stored(installation.read(program.db))


def stops(program):
    return [stop[:2] for stop in surveyed(program).overdue]


def load(program, day, events, tmp_path):
    """As `weighpoint import` does."""
    program.now = at(day)
    (file := tmp_path / "export.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(events))
    reading = importing.read_files([file], ReadOptions(), program.people.config.rules, program.now)
    importing.apply(reading, program.engine, "test")
    sweep.catch_up(program.engine)


def test_workers_are_down_for_ten_days_while_500_people_weigh_in(program):
    def read_to(day):
        offsets.move_watermark(program.db, 0, at(day), at(day))

    read_to(20)
    program.day(20, *weights(500, range(14, 21)), *weights(1, range(14, 21), name="gone"))
    for day in range(21, 31):
        program.day(30, *weights(500, [day]))
    assert silent(program) == set()
    read_to(30)
    program.day(30)
    assert (silent(program), stops(program)) == ({"gone0"}, [])


@pytest.mark.parametrize("habit", [{"chance": 0.7}, {"every": 7}])
def test_the_whole_feed_of_500_stops_and_returns(program, habit):
    program.day(35, *weights(500, range(36), **habit), *weights(1, range(8), name="gone"))
    live(program, range(36, 39))
    before = silent(program)  # those who fell silent before the feed did
    assert "gone0" in before
    assert len(before) < 5
    (notice,) = [stop.notice for stop in surveyed(program).overdue]
    assert f"The feed had 500 active people and went quiet on {on(36).day} Feb" in notice
    live(program, (42, 43, 44, 50, 58, 59))
    for id in silent(program) - before:  # they had been away for four days when it stopped
        assert program.people.find(id).summary.last_active < on(32)
    assert len(silent(program)) < 5

    # Nothing is backfilled, and five people have really left.
    live(program, range(60, 70), lambda day: weights(495, [day], **habit))
    assert silent(program) == {"gone0", *(f"p{n}" for n in range(495, 500))}
    assert stops(program) == []


@pytest.mark.parametrize("scope", ["group", "source"])
def test_one_group_or_source_stops_and_the_rest_are_judged(program, scope):
    source = {"source": "east"} if scope == "source" else {}
    group = {"group": "east"} if scope == "group" else {}
    program.day(
        42,
        *(event("enrolled", 0, who=f"east{n}", **group) for n in range(30)),
        *weights(30, range(30), name="east", **source),
        *weights(20, range(43)),
        *weights(1, range(30), name="gone"),
    )
    assert (stops(program), silent(program)) == ([(scope, "east")], {"gone0"})


@pytest.mark.parametrize(
    ("stop", "go_on", "alerts"), [(9, 0, 9), (10, 0, 0), (29, 0, 0), (92, 8, 0), (88, 12, 88)]
)
def test_it_takes_ten_people_and_a_fall_to_a_tenth(program, stop, go_on, alerts):
    program.day(42, *weights(stop, range(30)), *weights(go_on, range(43), name="on"))
    assert len(silent(program)) == alerts


def test_an_import_is_judged_once_all_of_it_is_in(program):
    program.now = at(42)
    program.apply(*weights(40, range(30)))
    program.apply(*weights(40, range(43), name="on"))
    program.day(42)
    assert (stops(program), len(silent(program))) == ([], 40)


@pytest.mark.parametrize(("today", "expected"), [(120, [("feed", "")]), (400, [])])
def test_an_old_program_without_endings_floods_nobody(program, today, expected):
    program.day(today, *weights(40, range(30)))
    assert (stops(program), silent(program)) == (expected, set())


def test_a_program_that_ends_has_not_stopped(program):
    enrolments = [event("enrolled", 0, who=f"p{n}", ends_on=on(30)) for n in range(40)]
    program.day(42, *enrolments, *weights(40, range(30)))
    assert stops(program) == []


def test_late_typing_a_closure_and_the_turn_to_monthly_are_no_stop(on_sqlite):
    closed = range(45, 59)
    program = Program(on_sqlite, program="group", rules={"closures": [on(day) for day in closed]})
    sessions = {d for d in (*range(0, 112, 7), 136, 166) if d not in closed}
    for day in range(4, 180):
        typed = [visit(day - 4, who=f"p{n}") for n in range(40) if day - 4 in sessions]
        program.day(day, *typed)
        assert stops(program) == [], day


def test_a_source_that_was_used_once_has_not_stopped(program):
    baseline = weights(40, [10, 11], source="clinic")
    program.day(42, *baseline, *weights(32, range(12, 43)))
    assert (stops(program), len(silent(program))) == ([], 8)


def test_a_site_that_imports_weekly_has_stopped_only_when_an_import_is_late(program, tmp_path):
    for day in range(28, 99):
        if day % 7 == 0:
            load(
                program,
                day,
                weights(40, range(day)) + weights(1, range(min(day, 60)), name="gone"),
                tmp_path,
            )
        program.day(day)
        assert stops(program) == [], day
    assert silent(program) == {"gone0"}
    assert [(program.day(day), stops(program))[1] for day in (107, 108)] == [[], [("feed", "")]]
    assert silent(program) == {"gone0"}


def test_an_export_that_is_three_days_old_hides_no_absence(program, tmp_path):
    gone = [
        each for ago in (8, 9, 10, 15) for each in weights(1, range(43 - ago), name=f"gone-{ago}-")
    ]
    load(program, 42, weights(60, range(40)) + gone, tmp_path)
    assert silent(program) == {f"gone-{ago}-0" for ago in (8, 9, 10, 15)}
    assert stops(program) == []
