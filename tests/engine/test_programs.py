"""Several programs on one stream."""

import pytest

from streams.database import lists, roster
from streams.database import settings as stored
from streams.engine import survey
from streams.engine.replay import Replay
from streams.errors import WeighpointError
from streams.events.times import to_day
from streams.monitor.presets import GapSurvey
from streams.monitor.programs import Programs
from tests.support import Program, event, losing, on, starters, story, weigh
from weighpoint.settings import load_settings
from weighpoint.wiring import stated_by

PROGRAMS = {
    "Harbor Steps": {"preset": "online", "silent_days": 20, "goal_percent": 7, "unit": "lb"},
    "quiet": {"preset": "online", "off": ["silent"]},
}


def member(who, program=None, days=10):
    return [event("enrolled", 0, who=who, program=program), *losing(days, who=who)]


def everyone():
    named = {"a": None, "b": "harbor-steps", "c": "quiet", "d": "GLP-1", "e": "Nobody's"}
    return [each for who, program in named.items() for each in member(who, program)]


def replayed(events, until, default=None, stated=PROGRAMS):
    replay = Replay(events, Programs(default, stated), starters(), to_day(on(until)))
    list(replay.play())
    return replay.participants


def test_each_person_is_judged_by_their_own_program():
    people = replayed(everyone(), 40)
    assert {id: (each.program, story(each)) for id, each in people.items()} == {
        "a": ("online", [("silent", 17, None)]),
        "b": ("Harbor Steps", [("silent", 30, None)]),
        "c": ("quiet", []),
        "d": ("glp1", [("silent", 24, None)]),
        "e": ("online", [("silent", 17, None)]),
    }
    assert [each.unknown_program for each in people.values()] == [None] * 4 + ["Nobody's"]


def test_the_lists_know_the_program_and_an_unknown_one_is_reported(place):
    program = Program(place, programs=PROGRAMS)
    program.day(9, *everyone())
    program.day(25)
    db, programs = program.db, program.people.config.programs
    assert lists.programs(db) == ["Harbor Steps", "glp1", "online", "quiet"]
    assert sorted(program.listed()) == ["a", "d", "e"]
    assert lists.page(db, "silent", None, None, program="glp1") == ["d"]
    assert lists.counts(db, None, program="online")["worklist"] == 2
    assert lists.search(db, "worklist", None, "a", 5, program="quiet") == []
    assert roster.page(db, roster.Filters(program="quiet"), None) == ["c"]
    unknown = survey.take(program.people, program.now).unknown_programs
    assert unknown == programs.unknown_in(everyone()) == {"Nobody's": 1}
    assert "1 person falls under the default program, online" in programs.notice(unknown)


def test_a_move_keeps_the_stay_and_changes_the_rules_on_its_day(on_sqlite):
    program = Program(on_sqlite, programs=PROGRAMS)
    program.day(9, *member("p1"))
    program.day(17, event("enrolled", 18, program="quiet", details_only=True))
    assert (program.person().program, program.story()) == ("online", [("silent", 17, None)])
    program.day(18)
    assert (program.person().program, program.story()) == ("quiet", [("silent", 17, 18)])
    assert program.person().summary.weigh_ins == 10
    assert lists.programs(program.db) == ["quiet"]


def test_a_stay_ends_by_the_length_of_its_own_program():
    short = {"short": {"preset": "online", "length_days": 30}}
    weights = [weigh(day, 100) for day in range(0, 85, 3)]

    def after(first, second, day):
        moves = event("enrolled", 0, program=first), event("enrolled", day, program=second)
        summary = replayed([*moves, *weights], 84, stated=short)["p1"].summary
        return summary.status, summary.weigh_ins

    assert after("short", "online", 60) == ("active", 9)  # they had finished, and begin anew
    assert after("online", "short", 60) == ("active", 29)  # its 30 days count from the move


def test_one_programs_feed_may_stop_while_anothers_goes_on(on_sqlite):
    program = Program(on_sqlite)
    stopped = [each for n in range(12) for each in member(f"a{n}", "glp1", 40)]
    going = [each for n in range(12) for each in member(f"b{n}", None, 60 if n else 45)]
    program.day(59, *stopped, *going)
    program.day(60)
    (stop,) = survey.take(program.people, program.now).stops
    assert stop.notice.startswith("The feed of the program glp1 had 12 active people")
    assert program.listed("silent") == ["b0"]


def test_each_programs_data_is_held_against_its_own_preset():
    gaps = GapSurvey()
    gaps.add([*member("daily"), event("enrolled", 0, program="quiet")])
    gaps.add(weigh(day, 100) for day in range(0, 300, 60))
    assert gaps.advice(Programs(None, PROGRAMS)) == (
        "People in quiet are typically seen every 60 days, which fits the clinic preset better "
        "than online. Set that program's preset to clinic."
    )


def test_a_program_made_on_the_page_takes_in_those_who_named_it(on_sqlite):
    program = Program(on_sqlite)
    program.day(9, *member("p1", "dpp 2.0"))
    program.day(20)
    closed = [f"{on(10)}/{on(30)}"]
    stored.store_program(program.db, "DPP 2.0", {"preset": "online", "closures": closed})
    program.day(20)
    assert (program.person().program, program.story()) == ("DPP 2.0", [("silent", 20, 20)])
    assert stored.program_values(program.db, "dpp20") == {"preset": "online", "closures": closed}

    with pytest.raises(WeighpointError, match="goal_percent"):
        stored.store_program(program.db, "DPP 2.0", {"goal_percent": "-1"})
    stored.remove_program(program.db, "DPP 2.0")
    program.day(20)
    assert (program.person().program, program.listed()) == ("online", ["p1"])


def test_what_the_file_states_stands_and_what_the_page_made_outlives_it(
    on_sqlite, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    db, file = on_sqlite.db, tmp_path / "weighpoint.toml"

    def serve(text):
        file.write_text(text)
        stored.store(db, stated_by(load_settings(), serving=True))
        return stored.programs_of(stored.read(db))

    serve("[rules]\ngoal_percent = 6\n[programs.dpp]\npreset = 'group'\ngoal_percent = 7")
    assert stored.fixed_in(db, "DPP") == {"preset", "goal_percent"}
    assert stored.fixed_in(db, "online") == {"goal_percent"}
    for name in ("dpp", "online", "own"):
        stored.store_program(db, name, {"preset": "clinic", "goal_percent": 9, "unit": "lb"})
    with pytest.raises(WeighpointError, match="remove it there"):
        stored.remove_program(db, "dpp")
    programs = stored.programs_of(stored.read(db))
    assert [(r.program, r.goal_percent, r.unit) for r in map(programs.of, programs.names)] == [
        ("clinic", 6, "lb"),
        ("group", 7, "lb"),
        ("clinic", 9, "lb"),
    ]
    stored.store_program(db, "dpp", {}, default=True)
    assert serve("").names == ["online", "own"]
    stored.store_program(db, "own", {"preset": "glp1"}, default=True)
    assert serve("").names == ["own", "online"]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"program": "dpp"}, "program is one of online, group, clinic, glp1, not dpp"),
        ({"programs": {"a": {"preset": "weekly"}}}, "programs.a needs a preset"),
        ({"programs": {"a": {"goal": 7}}}, "programs.a.goal is not a setting"),
        ({"programs": {"a": {"timezone": "UTC"}}}, "the same for every program"),
        ({"programs": {"a": {"closures": ["2027-02-01/2027-01-01"]}}}, "programs.a.closures has"),
        ({"programs": {"a": {"regain_kg": 0.01}}}, "may not exceed regain_kg in programs.a"),
        ({"programs": {"a-1": {}, "A1": {}}}, "name the same program"),
    ],
)
def test_a_fault_in_a_program_is_named(settings, said):
    with pytest.raises(WeighpointError, match=said):
        load_settings(**settings)


def test_a_program_that_dispenses_a_drug_is_told_of_its_preset():
    survey = GapSurvey()
    survey.add([*losing(10), event("medication", 0, status="dispensed")])
    assert "treated with a drug, which fits the glp1 preset" in survey.advice(Programs())
    assert survey.advice(Programs({"program": "glp1"})) is None
