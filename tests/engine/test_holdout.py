"""The randomised hold-out: who is assigned, and what is withheld."""

from streams.database import export, installation, lists
from streams.engine.sweep import list_restored
from tests.support import Place, Program, daily, event, losing, on, record, weigh
from weighpoint import tables

HALF = {"holdout_percent": 50}
IDS = [f"p{n}" for n in range(40)]


def arms(program):
    return {each.id: each.assigned and each.assigned.arm for each in program.people.everyone()}


def in_arm(program, arm):
    return sorted(id for id, its in arms(program).items() if its == arm)


def trial(place, **settings):
    program = Program(place, **{"rules": HALF | {"feed_people": 100}} | settings)
    installation.change(program.db, identity=1)
    program.day(9, *(each for who in IDS for each in losing(10, who=who)))
    return program


def test_only_newcomers_are_assigned_and_for_good(on_sqlite, tmp_path):
    Program(on_sqlite).day(0, weigh(0, 90, who="earlier"))
    program = trial(on_sqlite)
    program.day(9, weigh(9, 90, who="earlier"))
    drawn, assigned = arms(program), program.person().assigned
    assert drawn["earlier"] is None
    assert 12 < len(in_arm(program, "holdout")) < 28
    assert (assigned.on, assigned.percent, assigned.program) == (on(9), 50, "online")
    assert tables.participant_row(program.person())[-2:] == ("online", assigned.arm)

    program = Program(on_sqlite, rules={"holdout_percent": 5})  # every state is rebuilt
    program.day(10, *(weigh(10, 99, who=who) for who in drawn))
    assert arms(program) == drawn

    with Place(store=str(tmp_path / "copy.db")) as place:
        copy = Program(place, rules=HALF)
        list(export.restore(copy.db, export.parts(program.db), "copy"))
        list_restored(copy.engine)
        copy.day(11, *(weigh(11, 99, who=who) for who in drawn))
        assert arms(copy) == drawn


def test_an_arm_outlives_an_undo_and_an_export(cli):
    (cli.folder / "weighpoint.toml").write_text("[rules]\nholdout_percent = 50")
    file = cli.write("e.jsonl", (record("weigh_in", 0, who, weight=90, unit="kg") for who in IDS))

    def exported(folder, **settings):
        cli("export", "--out", folder, **settings)
        return [row["arm"] for row in cli.rows(f"{folder}/participants.csv")]

    said = cli("import", file)
    assert "ethical approval" in " ".join((said.stdout + said.stderr).split())
    drawn = exported("first")
    assert set(drawn) == {"outreach", "holdout"}
    cli("imports", "undo", cli("imports", "list").stdout.split()[0])
    cli("export", "--out", "undone")
    cli("import", "undone", store="other.db")
    cli("import", file, store="other.db")
    assert exported("again", store="other.db") == drawn


def test_attendance_is_recorded_but_neither_listed_nor_sent(place):
    program = trial(place)
    held, others = in_arm(program, "holdout"), in_arm(program, "outreach")
    program.day(20)
    assert sorted(program.listed()) == sorted(program.listed("silent")) == others
    assert program.delivered() == [("silent", "opened")] * len(others)
    person = program.person(held[0])
    assert person.held_out
    assert not person.alerts
    assert [(a.kind, a.withheld) for a in person.details.alerts] == [("silent", True)]

    # Every other alert still is, and the end of the silence is no news either.
    program.day(22, *daily([94.5, 94.4], 21, who=held[0]), *daily([99, 95, 94.5], 17, who=held[0]))
    assert program.listed()[0] == held[0]
    assert program.delivered() == [("rapid_loss", "opened")]


def test_a_place_on_the_list_does_not_give_the_arm_away(on_sqlite):
    program = trial(on_sqlite)
    program.day(10, *(weigh(10, 130, who=who) for who in IDS))  # each has a reading to confirm
    assert len({each.rank for each in program.people.some(program.listed())}) == 1


def test_ending_the_holdout_lists_and_sends_what_was_withheld(on_sqlite):
    program = trial(on_sqlite)
    program.day(20)
    held, _ = in_arm(program, "holdout"), program.delivered()
    program = Program(on_sqlite, rules={"holdout_percent": 0, "feed_people": 100})
    program.day(21)
    assert lists.counts(program.db, None)["silent"] == len(IDS)
    assert program.delivered() == [("silent", "opened")] * len(held)
    assert in_arm(program, "holdout") == held
    assert not program.person(held[0]).held_out


def test_a_weight_may_come_before_the_enrolment_that_names_the_program(on_sqlite):
    programs = {"trial": HALF, "later": {}}
    program = trial(on_sqlite, rules={}, programs=programs)
    assert set(arms(program).values()) == {None}
    program = Program(on_sqlite, programs=programs | {"later": HALF})
    named = {"p0": "trial", "p1": "later"}  # the second had no hold-out when they came
    program.day(10, *(event("enrolled", 0, who=who, program=name) for who, name in named.items()))
    assert [id for id, arm in arms(program).items() if arm] == ["p0"]
    assert program.person("p0").assigned.on == on(10)
