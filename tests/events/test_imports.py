"""Importing again, importing in parts, and taking an import back."""

from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from streams.database import imports, lists
from streams.errors import Unreadable, WeighpointError
from streams.events.identity import content_key
from streams.events.schema import Appointment, Enrolled, Measurement, Retracted, WeighIn
from streams.monitor.participant import cohort_of
from tests.events.desk import Desk, table
from tests.events.support import sample
from tests.events.test_groups import dprp, session
from tests.events.test_meanings import DELETE, bundle
from tests.events.test_messages import observation
from tests.support import Place, at, event, on, weigh
from weighpoint.web import commands


def sheet(cell, coach="ann"):
    return f"Member,Coach,2025-01-06,2025-01-13\n1,{coach},{cell},97 kg\n2,bo,80 kg,80 kg"


@pytest.mark.parametrize("between", ["89 kg", "", "excused"])
def test_the_last_sheet_stands(desk, between):
    for cell, coach in [("98 kg", "ann"), (between, "bob")] * 2:
        desk.load(sheet(cell, coach))
    assert desk.look(sheet("98 kg")).going_back
    desk.load(sheet("98 kg"))
    assert (desk.weights(), desk.person("1").details.coach) == ([98, 97], "ann")
    assert [each.status for each in desk.standing(Appointment)] == ["attended"] * 2
    assert set(desk.look(sheet("98 kg")).outcomes) == {"duplicate"}


def test_a_value_that_came_back_stands_once_when_the_one_between_is_undone(desk):
    _, between, _ = (desk.load(sheet("98 kg", coach)) for coach in ("ann", "bob", "ann"))
    desk.undo(between)
    assert [each.coach for each in desk.standing(Enrolled)] == ["ann"]


def one_day(kgs):
    return "member,date,kg\n" + "".join(f"1,2025-01-06,{kg}\n" for kg in kgs.split("+"))


@pytest.mark.parametrize(
    ("files", "undone", "left"),
    [
        ("90+91 90 91 90", [0], [90]),
        ("90 90+91 91 90 91", [1], [91]),
        ("90+91 92 90", [1], [90, 91]),
        ("91 90 90 92+90 92", [1, 3], [92]),
        ("90+91 92 90 92,91", [1], [91]),
    ],
)
def test_an_undo_among_two_weights_of_one_time(desk, files, undone, left):
    loads = [[*map(one_day, load.split(","))] for load in files.split()]
    ids = [desk.load(*load) for load in loads]
    for number in undone:
        desk.undo(ids[number])
    assert sorted(desk.weights()) == left
    assert set(desk.look(loads[-1][-1]).outcomes) == {"duplicate"}


def test_a_folder_of_versions_can_be_imported_again(desk):
    for _ in range(2):
        desk.load(table(98), table(89), table(98), table(90))
        assert desk.weights() == [90]
    assert not desk.look(table(98), table(89), table(90)).corrections


def test_a_weight_that_comes_back_spares_the_other_of_its_day(desk):
    for weight in (98, 89, 98):
        desk.load(f"member,date,kg\n1,2025-01-06,{weight}\n1,2025-01-06,97")
    assert sorted(desk.weights()) == [97, 98]


def test_a_move_on_the_page_stands_until_the_cell_changes(desk):
    desk.load(sheet("98 kg"))
    desk.edit(commands.Reassign(action="reassign", coach="bob"))
    desk.load(sheet("99 kg"))
    assert desk.person("1").details.coach == "bob"
    (change,) = desk.look(sheet("99 kg", "cy")).corrections
    assert (change.before, change.after) == ("coach bob", "coach cy")
    last = desk.load(sheet("99 kg", "cy"))
    assert desk.person("1").details.coach == "cy"
    desk.undo(last)
    assert desk.person("1").details.coach == "bob"


def test_a_move_on_the_page_outlasts_a_later_dated_row_that_says_what_it_did_before(desk):
    def visit(day, coach):
        desk.now = at(day)
        return desk.load(f"Member,Coach,date,kg\n1,{coach},{on(day)},90")

    visit(30, "ann")
    desk.edit(commands.Reassign(action="reassign", coach="bob"))
    first, _ = visit(37, "ann"), visit(44, "ann")
    desk.undo(first)
    assert desk.person("1").details.coach == "bob"
    visit(44, "cy")
    assert desk.person("1").details.coach == "cy"


@pytest.mark.parametrize(
    "text",
    [
        "Member,Program,Joined\n1,GLP-1,2025-01-06\n2,,2025-01-06",
        "Member,Programme,date,kg\n1,glp1,2025-01-06,90\n2,,2025-01-06,90",
        "Member,Program,2025-01-06,2025-01-13\n1,glp1,x,x\n2,,x,x",
    ],
    ids=range(3),
)
def test_a_column_or_else_the_import_names_the_program(desk, text):
    for program in ("clinic", "group", "clinic"):
        desk.load(text, program=program)
        assert [desk.person(who).program for who in "12"] == ["glp1", program]


def test_each_detail_that_is_edited_on_the_page_stands_until_its_cell_changes(desk):
    def roster(phone, surname="Lee"):
        return f"Member,First name,Surname,Phone,Joined\n1,Ann,{surname},{phone},2025-01-06"

    def shown():
        episode = cohort_of([desk.person("1")], desk.people.config.rules).episode(0)
        return episode.name, episode.profile["phone"]

    desk.load(roster("0100"))
    desk.edit(commands.Edit(action="edit", name="Annie Lee", phone="0199"))
    desk.load(roster("0100"))
    assert shown() == ("Annie Lee", "0199")
    (change,) = desk.look(roster("0101")).corrections
    assert (change.before, change.after) == ("phone 0199", "phone 0101")
    first = desk.load(roster("0101"))
    assert shown() == ("Annie Lee", "0101")
    second = desk.load(roster("0100", "Ray"))
    assert shown() == ("Ann Ray", "0100")
    desk.undo(second)
    assert shown() == ("Annie Lee", "0101")
    desk.undo(first)
    assert shown() == ("Annie Lee", "0199")


def test_rows_that_were_read_as_midnight_in_utc_are_not_doubled(desk):
    days = {"06": 90, "07": 89, "08": 88}
    text = "id,date,kg\n" + "".join(f"1,2025-01-{d}T00:00:00Z,{kg}\n" for d, kg in days.items())
    # As format 1 stored them.
    rows = [replace(each, time=f"{each.time}T00:00:00+00:00") for each in desk.read(text).events]
    desk.apply(*rows)
    target = content_key(rows[2]).hex()
    desk.edit(commands.Correct(action="correct", target=target, weight=87, unit="kg"))
    ids = [desk.load(text) for _ in range(2)]
    for id in ids:
        assert [(each.time[8:11], each.weight) for each in desk.standing(WeighIn)] == [
            ("06", 90),
            ("07", 89),
            ("08T", 87),
        ]
        desk.undo(id)
    assert desk.weights() == [90, 89, 87]


def test_a_correction_on_the_page_stands_until_the_cell_changes(desk):
    desk.load(table(98))
    target = content_key(desk.standing(WeighIn)[0]).hex()
    desk.edit(commands.Correct(action="correct", target=target, weight=97, unit="kg"))
    desk.load(table(98))
    assert desk.weights() == [97]
    first, second = desk.load(table(96)), desk.load(table(96))
    desk.undo(first)
    assert desk.weights() == [96]
    desk.undo(second)
    assert desk.weights() == [97]


def test_a_file_that_denies_most_of_what_it_overlaps_is_asked_about(desk):
    desk.load(table(200, 199, 198, 197, unit="lb"))
    assert "4 of the 4 weights" in desk.look(table(200, 199, 198, 197)).contradiction
    assert not desk.look(table(200, 199, 188, 187, unit="lb")).contradiction
    assert not desk.look(table(90, 89, 88, 87), source="clinic").contradiction


def test_swapped_days_and_months_are_asked_about(on_sqlite, tmp_path):
    desk, text = Desk(on_sqlite, tmp_path, 300), "id,date,kg\n1,02/01/25,90\n1,03/01/25,89"
    desk.load(text := f"{text}\n1,04/01/25,88", date_order="dmy")
    assert "swapped" in desk.look(text, date_order="mdy").contradiction
    assert not desk.look(text, date_order="dmy").contradiction


def test_the_preview_warns_of_the_other_unit(desk):
    group = "id,date,weight\n" + "".join(f"{n},2025-01-06,{190 + n}\n" for n in range(5))
    assert "in pounds?" in desk.look(group, unit="kg").warnings[0]
    assert not desk.look(group, unit="lb").warnings


def test_a_file_of_which_no_row_can_be_read_is_an_error(desk):
    with pytest.raises(Unreadable, match=r"none of its rows can be read\. Row 2: weight 'heavy'"):
        desk.read(table(80), table("heavy"))


def test_a_row_that_is_deleted_later_is_taken_back(desk):
    text = "id,date,kg,deleted\n1,2025-01-06,80,no\n1,2025-01-07,70,{}"
    desk.load(text.format("no"))
    desk.load(text.format("yes"))
    assert desk.weights() == [80]


def test_a_measurement_corrects_only_its_own_kind(desk):
    text = "id,date,measurement,value\n1,2025-01-06,{}"
    for cells in ("steps,8000", "sleep,7", "steps,9000"):
        desk.load(text.format(cells))
    assert sorted(each.value for each in desk.standing(Measurement)) == [7, 9000]


def test_a_nickname_beside_a_weight_leaves_the_roster_standing(desk):
    desk.load("Member,Name,Joined,Age\n1,Ann Lee,2025-01-06,51")
    desk.load("Member,Name,Date,kg\n1,Annie,2025-01-06,80")
    assert {each.profile.get("age") for each in desk.standing(Enrolled)} == {51, None}


def test_a_list_without_dates_corrects_its_earlier_copy(desk):
    for day, coach in enumerate(["ann", "bob", "ann"], 30):
        desk.now = at(day)
        desk.load(f"Name,Phone,Coach\n1,5550100,{coach}")
    assert [each.coach for each in desk.standing(Enrolled)] == ["ann"]


def test_a_resource_that_is_deleted_or_moved_in_a_later_file(place, tmp_path):
    desk = Desk(place, tmp_path)
    desk.load(observation(id="o1"))
    desk.load(observation(id="o1", meta={"versionId": "2"}, subject={"reference": "Patient/p2"}))
    assert (len(desk.weights("p1")), len(desk.weights("p2"))) == (0, 1)
    desk.load(bundle(DELETE))
    assert desk.weights("p2") == []


def test_six_monthly_files_give_what_one_file_does(tmp_path):
    files = [sample(f"six-monthly-{n}.csv") for n in (1, 2, 3)]
    whole = files[0] + b"".join(each.partition(b"\n")[2] for each in files[1:])
    results = []
    for n, loads in enumerate([[[whole]], [files], [[each] for each in files * 2]]):
        with Place(store=str(tmp_path / f"{n}.db")) as place:
            desk = Desk(place, tmp_path, 720, program="group")
            for contents in loads:
                desk.load(*contents)
            results.append(
                [
                    (desk.person(who).summary, [(e.time, e.status) for e in visits])
                    for who in ("C1P12", "C1P13")
                    if (visits := desk.standing(Appointment, who))
                ]
            )
    assert results[0] == results[1] == results[2]
    (stayer, _), (_, visits) = results[0]
    assert (stayer.status, [status for _, status in visits].count("missed")) == ("completed", 6)


@pytest.mark.parametrize("undone", [(0,), (1,), (0, 1), (2, 0)])
def test_undoing_a_dprp_file_leaves_the_misses_that_the_others_imply(tmp_path, undone):
    def outcome(desk):
        return {
            id: (desk.person(id).summary, [(e.time, e.status) for e in visits])
            for id in lists.page(desk.db, "roster", None, None)
            if (visits := desk.standing(Appointment, id))
        }

    files = [sample(f"six-monthly-{n}.csv") for n in (1, 2, 3)]
    with Place(store=str(tmp_path / "1.db")) as one, Place(store=str(tmp_path / "2.db")) as other:
        desk, fresh = (Desk(each, tmp_path, 720, program="group") for each in (one, other))
        ids = [desk.load(each) for each in files]
        for number in undone:
            desk.undo(ids[number])
        for number in sorted({0, 1, 2} - {*undone}):
            fresh.load(files[number])
        assert outcome(desk) == outcome(fresh) != {}


def test_a_dprp_session_keeps_its_type_and_delivery(desk):
    desk.load(dprp(session("a", 3, "01/06"), session("a", 99, "01/09", "MU-CM", mode=3)))
    assert [
        (e.cohort, e.session_type, e.session_number, e.delivery, e.make_up)
        for e in desk.standing(Appointment, "a")
    ] == [("C1", "core", 3, "in_person", False), ("C1", "core_maintenance", None, "distance", True)]


def test_a_make_up_in_a_later_file_stands_for_one_earlier_miss(desk):
    days = enumerate(["01/06", "01/13", "01/20"], 1)
    desk.load(dprp(*(session("r", *each) for each in days), session("a", 1, "01/06")))
    for _ in range(2):
        desk.load(dprp(session("a", 99, "01/25", "MU")))
    statuses = [each.status for each in desk.standing(Appointment, "a")]
    assert statuses == ["attended", "missed", "cancelled", "attended"]


def test_one_id_under_two_organisations_is_two_people(desk):
    ours = dprp(session("1001", 1, "01/06"))
    theirs = dprp(session("1001", 1, "01/07", weight=150)).replace("4711", "815")
    for text in (ours, theirs, theirs, ours):
        desk.load(text)
    assert (desk.weights("1001"), desk.weights("815/1001")) == ([200], [150])
    assert len(desk.standing(Appointment, "1001")) == 1


def test_an_undo_removes_whom_only_that_import_brought(place, tmp_path):
    desk = Desk(place, tmp_path, 40)
    desk.apply(weigh(39, 72, who="2"))
    fast = [120 - 0.4 * day for day in range(41)]
    id = desk.load(table(*fast), table(*(kg - 32 for kg in fast), who="2"))
    assert desk.delivered().count(("rapid_loss", "opened")) == 2
    desk.apply(event("paused", 40, who="2"))

    assert desk.undo(id) == (["1", "2"], 1)
    assert desk.delivered() == [("rapid_loss", "resolved")] * 2
    assert (desk.listed(), desk.listed("roster"), desk.person("1")) == ([], ["2"], None)
    assert (desk.weights("2"), desk.person("2").status) == ([72], "paused")
    assert imports.listed(desk.db)[0].undone == (desk.now, "test")

    desk.load(table(*fast))
    assert desk.listed() == ["1"]
    desk.undo(id)
    assert len(desk.weights()) == 41
    with pytest.raises(WeighpointError, match="no import"):
        desk.undo("nothing")


CELLS = st.sampled_from(["", "90", "91", "excused"])
ROWS = st.tuples(st.sampled_from(["ann", "bob"]), CELLS, CELLS)
SHEETS = st.dictionaries(st.sampled_from("123"), ROWS, min_size=1).map(
    lambda rows: "\n".join(
        ["Member,Coach,2025-01-06,2025-01-13", *(",".join([k, *v]) for k, v in rows.items())]
    )
)
ENTRIES = st.tuples(*map(st.sampled_from, ["12", "67", ["ann", "bob"], ["90", "91"]]))
TABLES = st.lists(ENTRIES, min_size=1, max_size=3).map(
    lambda rows: "id,date,Coach,kg\n" + "".join("{},2025-01-0{},{},{}\n".format(*r) for r in rows)
)
FILES = st.lists(SHEETS | TABLES, min_size=1, max_size=2)
_stores = count()


@settings(max_examples=20)
@given(st.lists(FILES, min_size=2, max_size=5), st.data())
def test_undoing_in_any_order_leaves_what_the_rest_would_give(tmp_path, loads, data):
    def outcome(desk):
        return {
            id: sorted(
                content_key(each)
                for each in desk.person(id).history.in_force()
                if not isinstance(each, Retracted)
            )
            for id in lists.page(desk.db, "roster", None, None)
        }, {id: {a.kind for a in desk.person(id).open_alerts} for id in desk.listed()}

    order = data.draw(st.permutations(range(len(loads))))
    undone = order[: data.draw(st.integers(1, len(loads)))]
    with (
        Place(store=str(tmp_path / f"{next(_stores)}.db")) as one,
        Place(store=str(tmp_path / f"{next(_stores)}.db")) as other,
    ):
        desk, fresh = Desk(one, tmp_path, 9), Desk(other, tmp_path, 9)
        ids = [desk.load(*files, unit="kg") for files in loads]
        for number in undone:
            desk.undo(ids[number])
        for number in sorted(order[len(undone) :]):
            fresh.load(*loads[number], unit="kg")
        assert outcome(desk) == outcome(fresh)


def test_a_correction_on_the_page_follows_a_row_that_an_undo_brings_back(desk):
    first, *_ = [desk.load(one_day(kgs)) for kgs in ("90+91", "90", "91", "90")]
    (ninety,) = (each for each in desk.standing(WeighIn) if each.weight == 90)
    desk.apply(event("retracted", 9, who="1", target_id=ninety.event_id), weigh(0, 85, who="1"))
    desk.undo(first)
    assert desk.weights() == [85]
