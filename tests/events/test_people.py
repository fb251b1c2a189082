"""People stay themselves: respellings, namesakes, and merging two records."""

import pytest

from streams.database import aliases, erasure, export, log
from streams.engine import importing
from streams.engine.merge import merge
from streams.errors import WeighpointError
from streams.events.identity import event_id
from streams.events.schema import Exited
from tests.events.desk import Desk, table
from tests.events.support import weights
from tests.support import Place, event, on, weigh


def weekly(who, *kgs, first=0):
    rows = (f'"{who}",{on(first + 7 * week)},{kg}' for week, kg in enumerate(kgs))
    return "\n".join(["Name,date,kg", *rows])


@pytest.mark.parametrize(
    ("old", "new", "asked"),
    [
        (weekly("Johnson", 98, 97), weekly("Johnston", 98, 97, 96), True),
        (weekly("Ann Lee", 98, 97), weekly("LEE, Ann", 96.5, first=14), True),
        (weekly("007", 98, 97), weekly("7", 98, 97), True),
        ("Name,Phone\nJohnson,5550100", "Name,Phone\nJohnston,5550100", True),
        (weekly("Johnson", 98, 97), weekly("Johnston", 70, 69), False),
        (weekly("Johnson", 98, 97), weekly("Johnston", 70, first=14), False),
        (weekly("Johnson", 98, 97), weekly("Okafor", 98, 97), False),
        (weekly("member-12", 98, 97), weekly("member-13", 98, 97), False),
        (weekly("siteA-007", 98, 97), weekly("siteB-007", 98, 97, first=1), False),
        (weekly("Sarah K", 98, 97), weekly("Sarah M", 98, 97, first=1), False),
    ],
    ids=range(10),
)
def test_a_likely_respelling_is_asked_about(desk, old, new, asked):
    desk.load(old)
    assert [doubt.same for doubt in desk.look(new).doubts] == desk.listed("roster") * asked


@pytest.mark.parametrize(
    ("row", "asked"),
    [
        ("ANN LEE,2025-01-20,96.5", 1),
        ("Anne Lee,2025-01-20,96.5", 1),
        ("Anne Lee,2025-01-13,97", 0),
    ],
)
def test_a_slip_in_one_row_is_asked_about(desk, row, asked):
    text = f"Name,date,kg\nAnn Lee,2025-01-06,98\n{row}\nAnn Lee,2025-01-13,97"
    assert [doubt.same for doubt in desk.look(text).doubts] == ["Ann Lee"] * asked


def test_quitting_smoking_is_not_leaving(read):
    text = "id,date,kg,Quit smoking,Quit\n7,2025-01-06,90,yes,yes"
    assert read(text).doubtful == ["Quit"]


def test_an_id_that_was_saved_as_a_decimal_is_the_same_id(desk):
    desk.apply(weigh(0, 70, who="8.0"))
    desk.load("id,date,kg\n7,2025-01-20,90", "id,date,kg\n7.0,2025-01-27,89\n8.0,2025-01-27,69")
    assert (desk.listed("roster"), desk.weights("7")) == (["7", "8.0"], [90, 89])


def test_a_respelling_is_remembered_until_its_import_is_undone(desk):
    desk.load(weekly("Johnson", 98, 97))
    ids = [desk.load(weekly("Johnston", 98, 97, 96), people={"Johnston": "Johnson"})]
    later = weekly("Johnston", 98, 97, 96, 95)
    assert not desk.look(later).doubts
    ids.append(desk.load(later))
    assert (desk.listed("roster"), desk.weights("Johnson")) == (["Johnson"], [98, 97, 96, 95])
    for id in ids:
        desk.undo(id)
    assert desk.look(later).doubts
    assert not desk.look(later, people={"Johnston": "Johnston"}).doubts


def test_a_namesake_in_a_later_file_gets_a_record_of_their_own(desk):
    desk.load(weekly("Ann", 98, 97))
    (doubt,) = desk.look(text := weekly("Ann", 70, 69, first=2)).doubts
    assert (doubt.same, doubt.other) == ("Ann", "Ann (2)")
    desk.load(text, people={"Ann": doubt.other})
    for kgs, first in [([70, 69, 68], 2), ([96], 14), ([67], 23)]:
        text = weekly("Ann", *kgs, first=first)
        assert not desk.look(text).doubts
        desk.load(text)
    assert (desk.weights("Ann"), desk.weights("Ann (2)")) == ([98, 97, 96], [70, 69, 68, 67])
    assert [doubt.other for doubt in desk.look(weekly("Ann", 130, 129, first=3)).doubts] == [
        "Ann (3)"
    ]

    (doubt,) = desk.look(text := weekly("Ann", 83, first=26)).doubts  # it fits neither
    assert (doubt.same, doubt.other) == ("Ann", "Ann (2)")
    assert not desk.look(text, people={"Ann": "Ann"}).doubts

    erasure.erase(desk.db, "Ann", desk.now)
    desk.load(weekly("Ann", 66, first=30))
    assert desk.weights("Ann (2)")[-1] == 66
    assert desk.look(weekly("Ann", 98, 97)).outcomes == {"erased": 2}


def test_the_latest_sheet_wins_a_merge_though_it_repeats_an_earlier_one(desk):
    for who, kg in [("old", 90), ("new", 91), ("old", 90)]:
        desk.load(table(kg, who=who))
    merge(desk.engine, "old", "new", "lead")
    assert desk.weights("new") == [90]


@pytest.mark.parametrize(
    ("old", "new", "asked"),
    [
        (
            "Name,DOB,Joined\nAnn,1970-01-05,2025-01-06",
            "Name,DOB,Joined\nAnn,1951-03-09,2025-01-20",
            1,
        ),
        (
            "ID,Name,date,kg\n7,Ann Lee,2025-01-06,98",
            "ID,Name,date,kg\n7,Bob Smith,2025-01-13,70\n7,Bob Smith,2025-01-20,70",
            1,
        ),
        (weekly("Bo", 90), weekly("Ann", 98, 70, 97, 69), 1),
        (weekly("Bo", 90), "Name,Phone\nAnn,5550100\nAnn,5550199", 1),
        (weekly("Ann", 98, 97), weekly("Ann", 79, first=14), 0),  # screening holds a slip
        (weekly("Ann", 98, 97), weekly("Ann", 214, 213, first=14), 0),
        (weekly("Ann", 150, 139), weekly("Ann", 131, 125, first=14), 0),
        (weekly("m1", 98, 97), weekly("m1", 70, 69, first=14), 0),
    ],
    ids=range(8),
)
def test_a_likely_namesake_is_asked_about(desk, old, new, asked):
    desk.load(old)
    assert len(desk.look(new).doubts) == asked


GROUPS = "Name,Group,2025-01-06,2025-01-13\nAnn,Mon,98,97\nBo,Mon,90,90\n"


def test_a_column_tells_namesakes_apart_in_this_sheet_and_the_next(desk):
    desk.load(GROUPS, unit="kg")
    (doubt,) = desk.look(both := f"{GROUPS}Ann,Fri,70,69", unit="kg").doubts
    assert (doubt.id, doubt.same) == ("Ann (Mon)", "Ann")
    desk.load(both, unit="kg", people={doubt.id: doubt.same})
    desk.load("Name,Group,2025-01-20\nAnn,Fri,68", "Name,Group,2025-01-20\nAnn,Mon,96", unit="kg")
    assert desk.listed("roster") == ["Ann", "Ann (Fri)", "Bo"]
    assert (desk.weights("Ann"), desk.weights("Ann (Fri)")) == ([98, 97, 96], [70, 69, 68])


@pytest.mark.parametrize(
    ("heading", "rows", "columns", "people"),
    [
        ("Group", "Mon,98 Fri,97", {}, ["Ann"]),  # she changed groups
        ("Initials", "AL,98 AR,70", {}, ["Ann (AL)", "Ann (AR)"]),
        ("Born", "25/01/1970,98 1951-03-09,97", {}, ["Ann (1951-03-09)", "Ann (1970-01-25)"]),
        ("Town", "Ely,98 Rye,97", {"Town": "namesake"}, ["Ann (Ely)", "Ann (Rye)"]),
    ],
)
def test_which_columns_tell_namesakes_apart(read, heading, rows, columns, people):
    lines = (f"Ann,{on(7 * week)},{row}" for week, row in enumerate(rows.split()))
    reading = read("\n".join([f"Name,date,{heading},kg", *lines]), columns=columns)
    assert sorted({row[0] for row in weights(reading)}) == people


def test_one_name_in_two_groups_is_asked_about_once(desk):
    text = "Name,Group,2025-01-06,2025-01-13\nAnn,Mon,x,x\nAnn,Fri,x,"
    (doubt,) = desk.look(text).doubts
    assert "two groups" in doubt.question
    id = desk.load(text, people={"Ann": "Ann"})
    assert not desk.look(text).doubts
    desk.undo(id)
    desk.load(text, columns={"Group": "namesake"})
    groups = {who: desk.person(who).details.group for who in desk.listed("roster")}
    assert groups == {"Ann (Fri)": "Fri", "Ann (Mon)": "Mon"}


def test_a_merged_record_is_as_if_there_had_been_one(place, tmp_path):
    desk = Desk(place, tmp_path, 40)
    fast = [120 - 0.4 * day for day in range(41)]
    first = desk.load(table(*fast, who="old"))
    desk.load(table(119.5, who="new"))  # the later sheet, so it wins its day
    desk.apply(left := event("exited", 39, who="old"))
    desk.apply(event("retracted", 40, who="old", target_id=event_id(left)))
    desk.delivered()

    merge(desk.engine, "old", "new", "lead")
    assert (desk.listed("roster"), desk.person("old")) == (["new"], None)
    assert (desk.weights("new"), desk.standing(Exited, "new")) == ([119.5, *fast[1:]], [])
    assert {("rapid_loss", "resolved"), ("rapid_loss", "opened")} <= {*desk.delivered()}

    desk.load(table(119, who="old"))
    desk.apply(weigh(1, 118, who="old"))
    desk.undo(first)
    assert (desk.listed("roster"), desk.weights("new")) == (["new"], [119, 118])
    with pytest.raises(WeighpointError, match="no participant old"):
        merge(desk.engine, "new", "old", "lead")


def test_a_merge_survives_an_export_and_an_erasure_takes_every_id(desk, tmp_path):
    for who in "abc":
        desk.load(table(90, who=who))
    merge(desk.engine, "a", "b", "lead")
    merge(desk.engine, "b", "c", "lead")
    with Place(store=str(tmp_path / "copy.db")) as place:
        copy = Desk(place, tmp_path)
        list(importing.restore(copy.engine, export.parts(desk.db), "copy"))
        assert (copy.listed("roster"), aliases.read(copy.db)) == (["c"], {"a": "c", "b": "c"})
    erasure.erase(desk.db, "a", desk.now)
    assert (any(log.read(desk.db, [*"abc"]).values()), aliases.read(desk.db)) == (False, {})
    assert desk.look(table(90, who="b")).outcomes == {"erased": 1}
