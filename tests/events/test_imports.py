"""Importing again, importing in parts, and taking an import back."""

import json
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streams.database import imports, lists
from streams.engine import importing
from streams.engine.preview import preview
from streams.engine.undo import undo
from streams.errors import Unreadable, WeighpointError
from streams.events.identity import content_key
from streams.events.schema import Appointment, Enrolled, Measurement, Retracted, WeighIn
from streams.files.options import ReadOptions
from tests.events.support import sample
from tests.events.test_groups import dprp, session
from tests.events.test_meanings import DELETE, bundle
from tests.events.test_messages import observation
from tests.support import Place, Program, at, event, on, weigh
from weighpoint.web import commands
from weighpoint.web.changes import Changes


class Desk(Program):
    def __init__(self, place, folder, day=30, **settings):
        super().__init__(place, **settings)
        self.now, self.file = at(day), folder / "f"

    def read(self, *contents, **options):
        paths = [self.file.with_suffix(f".{n}") for n in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            content = json.dumps(content) if isinstance(content, dict) else content
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        rules = self.people.config.rules
        return importing.read_files(paths, ReadOptions(**options), rules, self.now, db=self.db)

    def look(self, *contents, **options):
        return preview(self.read(*contents, **options), self.people, self.people.config.rules)

    def load(self, *contents, **options):
        """Returns the import's id. Its preview must have told the truth."""
        self.now += 1
        foretold = self.look(*contents, **options).outcomes
        assert importing.apply(self.read(*contents, **options), self.engine, "test") == foretold
        return imports.listed(self.db)[0].id

    def undo(self, id):
        return undo(self.engine, id, "test")

    def edit(self, change, who="1"):
        self.now += 1
        maker = Changes(self.person(who), self.people.config.programs, self.now, str(self.now))
        self.apply(*maker.events(change))

    def standing(self, kind, who="1"):
        return [each for each in self.person(who).history.in_force() if isinstance(each, kind)]

    def weights(self, who="1"):
        return [each.weight for each in self.standing(WeighIn, who)]


@pytest.fixture
def desk(on_sqlite, tmp_path):
    return Desk(on_sqlite, tmp_path)


def table(*weights, who="1", unit="kg"):
    rows = (f"{who},{on(day)},{weight}" for day, weight in enumerate(weights))
    return "\n".join([f"member,date,{unit}", *rows])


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


def test_the_preview_warns_of_a_respelling_and_of_the_other_unit(desk):
    desk.load(table(98, 97, who="Johnson"))
    (warning,) = desk.look(table(98, 97, 96, who="Johnston")).warnings
    assert warning.startswith("Is Johnston the same person as Johnson?")
    assert not desk.look(table(70, 69, who="Johnston")).warnings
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
_stores = count()


@settings(max_examples=20)
@given(st.lists(st.lists(SHEETS, min_size=1, max_size=2), min_size=2, max_size=5), st.data())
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
