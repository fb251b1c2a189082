"""A class that is run from its calendar. Its sessions are on Mondays, from day 0."""

import json
from pathlib import Path

import pytest

from streams.database import calendars, export, imports
from streams.engine import importing
from streams.engine.undo import undo
from streams.events.times import in_words
from streams.files.options import ReadOptions
from tests.support import DAY_0, PARSER, Place, event, on, story, visit, weigh, why
from tests.web.support import Clinic, text
from tests.web.test_record import Sheet

CLASS = "/class?group=g"


class Class:
    def __init__(self, place, ids="abc", sessions=16, **settings):
        self.clinic = Clinic(place, day=0, program="group", backfill_minutes=0, **settings)
        self.clinic.add(*(event("enrolled", 0, who=id, coach="c1", group="g") for id in ids))
        self.coach = self.clinic.user("coach", "c1")
        if sessions:
            self.edit("repeat", first=on(0), every=1, sessions=sessions)

    def edit(self, action, **fields):
        return self.coach.submit(CLASS, action=action, **fields)

    def meets(self, day, ids):
        """Only those who came are sent, as most systems do."""
        self.clinic.go_to(day)
        self.clinic.add(*(visit(day, who=id) for id in ids))

    def story(self, id, until):
        self.clinic.go_to(until)
        self.clinic.go_to(until, hour=13)
        return story(self.clinic.person(id))

    @property
    def sessions(self):
        (calendar,) = calendars.read(self.clinic.db).calendars.values()
        return [each - (DAY_0.toordinal() - 719163) for each in calendar.sessions]


@pytest.fixture
def ours(on_sqlite):
    return Class(on_sqlite)


def test_a_leaver_is_noticed_in_two_weeks_where_the_class_still_meets_weekly(on_sqlite):
    lines = (Path(__file__).parent / "still-weekly.jsonl").read_text().splitlines()
    ours, first, last = Class(on_sqlite, sessions=0, ids=""), 365, 365 + 112
    ours.clinic.go_to(last)
    ours.clinic.add(
        *(PARSER.record(json.loads(line)) for line in lines),
        *(event("enrolled", first, who=id, coach="c1", group="g") for id in ("gone", "a", "b")),
        *(visit(day, who=id) for id in "ab" for day in range(first, last + 1, 7)),
    )
    ours.coach = ours.clinic.user("manager")
    ours.edit("repeat", first=on(first), every=1, sessions=26)
    for day in (last + 7, last + 14):
        ours.meets(day, "ab")
        ours.story("gone", day + 1)
    assert ours.story("gone", last + 15) == [
        ("make_up", last + 8, last + 15),
        ("missed_appointments", last + 15, None),
    ]


def test_one_miss_offers_a_make_up_until_it_is_recorded(place):
    ours = Class(place)
    ours.meets(0, "abc")
    ours.meets(7, "bc")
    assert ours.story("a", 7) == []  # they may yet walk in
    assert ours.story("a", 8) == [("make_up", 8, None)]
    assert why(ours.clinic.person("a").alerts[0]).startswith(
        f"Missed their class on {in_words(on(7))}"
    )
    assert "Offer a make-up" in text(ours.coach.get("/"))
    assert "unmarked, so counts as missed" in text(ours.coach.get(Sheet(ours.coach, 7).url))

    ours.clinic.go_to(9)
    Sheet(ours.coach, 9).save(make_up="on", minutes="120", weight="90")
    assert ours.story("a", 9) == [("make_up", 8, 9)]
    assert "2 sessions · 0 full months · 0.0% lost · 120 minutes a week" in text(
        ours.coach.get("/participant?id=a")
    )


def test_an_import_enters_a_session_and_its_undo_takes_the_misses_back(ours, tmp_path):
    ours.meets(0, "abc")
    ours.clinic.go_to(8)
    engine, file = ours.clinic.engine, tmp_path / "came.csv"
    file.write_text(f"participant_id,date,status\nb,{on(7)},attended\nc,{on(7)},attended\n")
    rules = engine.people.config.rules
    importing.apply(
        importing.read_files([file], ReadOptions(), rules, engine.clock()), engine, "me"
    )
    assert ours.story("a", 8) == [("make_up", 8, None)]
    undo(engine, imports.listed(engine.db)[0].id, "me")
    assert ours.story("a", 9) == [("make_up", 8, 9)]


def test_closing_the_offer_does_not_hide_a_second_miss(ours):
    ours.meets(0, "abc")
    ours.meets(7, "bc")
    ours.story("a", 8)
    ours.coach.submit("/participant?id=a", action="close", reason="Not this week")
    ours.meets(14, "bc")
    ours.story("a", 15)
    assert [each.kind for each in ours.clinic.person("a").pending_alerts] == ["missed_appointments"]


def test_the_held_out_get_no_offer(on_sqlite):
    ours = Class(on_sqlite, rules={"holdout_percent": 99.999})
    ours.meets(0, "abc")
    ours.meets(7, "bc")
    assert ours.story("a", 8) == []
    assert [each.kind for each in ours.clinic.person("a").details.alerts] == ["make_up"]
    for page in ("/", "/participant?id=a", CLASS):
        assert "Offer a make-up" not in ours.coach.get(page).text


@pytest.mark.parametrize("sessions", [16, 3])
def test_attendance_that_is_never_entered_reminds_and_counts_against_nobody(on_sqlite, sessions):
    ours = Class(on_sqlite, sessions=sessions, alert_on_starters=True)
    ours.meets(0, "abc")
    ours.meets(7, "b")  # one mark is not the class's attendance
    before = ours.story("a", 7)  # what the models made of a newcomer
    assert (len(ours.story("a", 90)), ours.clinic.person("a").status) == (len(before), "active")
    assert ours.clinic.person("a").scores["engagement"] > 0.5
    manager = ours.clinic.user("manager")
    assert "Attendance of g is not entered for" in text(manager.get("/"))
    assert "not entered" not in text(ours.clinic.user("coach", "c2").get("/"))
    latest = min(84, 7 * (sessions - 1))
    assert f"Save for {in_words(on(latest))}" in manager.get("/attendance").text


@pytest.mark.parametrize("other", [{"coach": "c2"}, {}], ids=["another coach", "no coach"])
def test_one_coachs_attendance_says_nothing_of_anothers_people(ours, other):
    ours.clinic.add(*(event("enrolled", 0, who=id, group="g", **other) for id in "wxyz"))
    late = ours.clinic.user("coach", "c2") if other else ours.clinic.user("manager")
    ours.meets(0, "abcwxyz")
    ours.meets(7, "bcz")  # one mark among four is not their attendance
    assert (ours.story("a", 8), ours.story("x", 8)) == ([("make_up", 8, None)], [])
    assert "not entered" not in text(ours.coach.get("/"))
    assert f"not entered for {in_words(on(7))}" in text(late.get("/"))
    assert f"Save for {in_words(on(7))}" in late.get("/attendance").text
    assert "Partly entered" in text(late.get(CLASS))

    ours.clinic.add(visit(7, who="y"))
    assert ours.story("x", 9) == [("make_up", 9, None)]
    assert "not entered" not in text(late.get("/"))


def test_clearing_one_coachs_marks_counts_against_none_of_their_people(ours):
    ours.clinic.add(*(event("enrolled", 0, who=id, group="g", coach="c2") for id in "xyz"))
    ours.meets(0, "abcxyz")
    ours.meets(7, "bc")
    ours.clinic.add(*(visit(7, who=id, event_id="mark") for id in "yz"))
    assert ours.story("x", 8) == [("make_up", 8, None)]
    ours.clinic.add(*(event("retracted", 8, who=id, target_id="mark") for id in "yz"))
    assert (ours.story("x", 9), ours.story("y", 9)) == ([("make_up", 8, 8)], [])
    assert ours.story("a", 9) == [("make_up", 8, None)]


def test_a_new_coach_inherits_the_misses(ours):
    ours.meets(0, "abc")
    ours.meets(7, "bc")
    ours.story("a", 8)
    ours.clinic.add(event("enrolled", 8, who="a", coach="c2", details_only=True))
    assert ours.story("a", 9) == [("make_up", 8, None)]


def test_sessions_are_moved_put_off_and_left_out(place):
    ours = Class(place)
    ours.meets(0, "abc")
    ours.clinic.go_to(1)
    ours.edit("move", on=on(7), to=on(9))
    ours.edit("close", first=on(13), last=on(22), then="put_off")
    ours.edit("close", first=on(35), then="skip")
    ours.edit("remove", on=on(119))
    assert ours.sessions == [0, 9, 28, *range(42, 119, 7)]
    ours.meets(9, "abc")
    assert ours.story("a", 9) == []
    ours.clinic.go_to(28)
    assert story(ours.clinic.person("a")) == []
    assert "not entered" not in text(ours.clinic.user("manager").get("/"))


@pytest.mark.parametrize(
    ("edit", "refusal"),
    [
        ({"action": "move", "on": on(0), "to": on(1)}, "its attendance is entered"),
        ({"action": "move", "on": on(7), "to": on(14)}, "already"),
        ({"action": "move", "on": on(8), "to": on(9)}, "no session on"),
        ({"action": "move", "on": on(7), "to": "0025-01-14"}, "Check the year"),
        ({"action": "close", "first": on(8), "last": on(9), "then": "skip"}, "No session falls"),
    ],
)
def test_a_slip_changes_no_date(ours, edit, refusal):
    ours.meets(0, "abc")
    ours.clinic.go_to(1)
    assert refusal in text(ours.edit(**edit))
    assert ours.sessions == list(range(0, 112, 7))


def test_dates_are_taken_from_history_without_the_make_ups(on_sqlite):
    ours = Class(on_sqlite, ids="abcdefg", sessions=0)
    for day, ids in {0: "abcdefg", 3: "a", 7: "abcdefg", 9: "bc", 14: "abcd"}.items():
        ours.meets(day, ids)
    ours.clinic.add(*(visit(21, "scheduled", who=id) for id in "abcd"))
    ours.edit("history")
    assert ours.sessions == [0, 7, 14, 21]


def test_someone_who_moves_stays_on_past_sheets_and_misses_nothing_of_the_other_class(place):
    ours = Class(place)
    ours.clinic.add(event("enrolled", 0, who="new", coach="c1", group="h"))
    for day in (0, 7, 14):
        ours.meets(day, "abc")
    moves = {"a": "h", "new": "g"}
    ours.clinic.go_to(15)
    ours.clinic.add(
        *(event("enrolled", 15, who=id, group=to, details_only=True) for id, to in moves.items())
    )
    assert [Sheet(ours.coach, day).ids for day in (14, 21)] == [list("abc"), ["b", "c", "new"]]
    assert ours.story("new", 16) == []
    assert ours.clinic.user("coach", "c2").get(CLASS).status_code == 404


def test_a_coach_whose_people_have_moved_on_cannot_change_the_calendar(ours):
    ours.clinic.add(event("enrolled", 0, who="x", coach="c2", group="g"))
    ours.clinic.go_to(1)
    ours.clinic.add(event("enrolled", 1, who="x", group="h", details_only=True))
    former = ours.clinic.user("coach", "c2")
    assert former.submit(CLASS, action="remove", on=on(7)).status_code == 403
    assert 7 in ours.sessions


@pytest.mark.parametrize("typed", ["g", " G"])
def test_a_coach_cannot_join_anothers_class_to_change_its_calendar(ours, typed):
    ours.clinic.add(event("enrolled", 0, who="x", coach="c2", group="h"))
    other, api = ours.clinic.user("coach", "c2"), ours.clinic.client("coach", "c2")
    assert "Ask a manager" in text(other.submit("/participant?id=x", action="edit", group=typed))
    edit = {"action": "edit", "group": typed}
    assert api.post("/api/participants/x/actions", json=edit).status_code == 400
    assert api.post("/api/participants/a/actions", json=edit).status_code == 404
    assert other.submit(CLASS, action="remove", on=on(7)).status_code == 404
    assert (ours.clinic.person("x").details.group, 7 in ours.sessions) == ("h", True)


def test_someone_who_has_left_gives_their_coach_no_say_in_a_class_that_goes_on(ours):
    ours.clinic.add(*(event("enrolled", 0, who=id, coach="c2", group=id) for id in "gh"))
    ours.clinic.add(event("exited", 0, who="g"))
    former = ours.clinic.user("coach", "c2")
    assert former.submit(CLASS, action="remove", on=on(7)).status_code == 403
    assert "Ask a manager" in text(former.submit("/participant?id=h", action="edit", group="g"))
    assert 7 in ours.sessions


def test_a_coach_moves_people_to_a_new_group_or_one_of_their_own(ours):
    for group in ("new", "g"):
        ours.coach.submit("/participant?id=a", action="edit", group=group)
        assert ours.clinic.person("a").details.group == group


def test_minutes_and_make_ups_are_changed_and_cleared(place):
    ours = Class(place)

    def visits():
        events = ours.clinic.person("a").history.in_force()
        return sorted((e.make_up, e.activity_minutes) for e in events if hasattr(e, "make_up"))

    ours.clinic.add(visit(0, who="a", activity_minutes=90, sheet=[]), weigh(0, 90, who="a"))
    sheet = Sheet(ours.coach, 0)
    for typed, expected in [
        ({"minutes": "150", "make_up": "on"}, [(False, 150), (True, None)]),
        ({"status": ""}, [(True, 150)]),
        ({"minutes": ""}, [(True, None)]),
    ]:
        sheet.save(**typed)
        sheet.reload()
        assert visits() == expected
    ours.clinic.go_to(2)
    assert "counts only one" in text(Sheet(ours.coach, 2).save(make_up="on"))
    assert "has minutes" in text(Sheet(ours.coach, 2).save(status="missed", minutes="5"))
    sheet.save(make_up="")
    assert visits() == []


def test_the_calendar_is_in_an_export(ours, tmp_path):
    ours.meets(0, "abc")
    ours.clinic.go_to(1)
    with Place(store=str(tmp_path / "other.db")) as other:
        list(importing.restore(other.open(lambda: 0), export.parts(ours.clinic.db), "copy"))
        assert calendars.read(other.db).calendars == calendars.read(ours.clinic.db).calendars != {}


def test_the_sheet_is_in_the_programs_unit(on_sqlite):
    ours = Class(on_sqlite, rules={"unit": "lb"})
    assert 'name="unit" value="lb"' in ours.coach.get("/attendance").text
    sheet = Sheet(ours.coach, 0)
    sheet.save(weight="200")
    assert ours.clinic.person("a").summary.last_kg == pytest.approx(90.72, abs=0.01)
    assert sheet.reload() == ("attended", "200.0")
