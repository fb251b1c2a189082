"""What the page says was saved is what was saved. It is day 40."""

import re

import pytest

from streams.database import imports
from streams.events.profile import FIELDS
from tests.support import event, on, visit, weigh
from tests.web.support import Clinic, quiet, text

PAGE = "/participant?id=p1"


@pytest.fixture
def coach(clinic):
    user = clinic.user("coach", "c1")

    def do(action, **fields):
        """What the page then shows."""
        clinic.now += 1
        answer = user.submit(PAGE, action=action, **fields)
        return text(user.get(answer.headers["location"]) if answer.is_redirect else answer)

    user.do = do
    user.weigh = lambda kg, day, **more: do("weigh", weight=kg, unit="kg", on=on(day), **more)
    return user


def history(user):
    page = user.get(f"{PAGE}&all=1").text.partition('id="history"')[2]
    lines = re.findall(r"<p><b>(.+?)</b> <small>[^·<]+(?:· (.+?))?</small>", page)
    return [" by ".join(filter(None, line)) for line in lines][::-1]


def weights_on(clinic, day):
    events = clinic.person().history.in_force()
    return sorted(e.weight for e in events if hasattr(e, "weight") and e.time == str(on(day)))


def test_a_weight_on_an_unlikely_day_is_refused_or_asked_about(clinic, coach):
    clinic.add(*quiet())
    assert "has not come yet" in coach.weigh(96, 41, anyway="true")
    assert "before their start on 6 Jan 2025" in (asked := coach.weigh(101, -3))
    assert "Save anyway" in asked
    assert clinic.person().summary.first_kg == 100
    assert "Weight saved for 3 Jan 2025." in coach.weigh(101, -3, anyway="true")
    clinic.go_to(400)
    assert "365 days ago" in coach.weigh(96, 35)


def test_a_weight_from_an_earlier_episode_is_refused(clinic, coach):
    clinic.add(*quiet(last_day=10), event("exited", 12), event("enrolled", 35))
    assert "before they started again" in coach.weigh(96, 20, anyway="true")


def test_a_home_weight_never_replaces_a_staff_one(clinic, coach):
    clinic.add(*quiet())
    coach.weigh(96, 40, staff_measured="true")
    assert "Staff measured 96 kg that day" in coach.weigh(95, 40)
    coach.weigh(95, 40, anyway="true")
    assert weights_on(clinic, 40) == [95, 96]


def test_a_held_weight_is_pointed_out(clinic, coach):
    clinic.add(*quiet())
    assert "but held: 37.0 kg from the nearest" in coach.weigh(60, 40)


def test_the_history_tells_everything_in_order(clinic, coach):
    clinic.add(*quiet())
    coach.weigh(96, 31)
    coach.weigh(96.5, 31)
    for action in ("exit", "exit"):
        coach.do(action)
    manager = clinic.user("manager")
    detail = clinic.client("manager").get("/api/participants/p1").json()
    coach.do("reject", target=detail["exit_key"])
    assert clinic.person().in_program
    coach.do("pause")
    coach.do("resume")
    coach.do("edit", phone="555")
    manager.submit(PAGE, action="reassign", coach="c2")
    for kg in (95, 95.5):
        file = {"file": ("w.csv", f"participant_id,date,weight_kg\np1,{on(39)},{kg}\n".encode())}
        manager.submit("/upload", files=file, apply="yes")
    told = history(manager)
    assert "Gone quiet ended with their exit" in told
    assert [line for line in told if "quiet" not in line] == [
        "Enrolled",
        *(f"{what} by c1" for what in ("Weight entered", "Weight corrected")),
        *(f"{what} by c1" for what in ["Left the program"] * 2),
        *(f"{what} by c1" for what in ("Exit undone", "Paused", "Resumed", "Details changed")),
        *(f"{what} by manager" for what in ("Moved to c2", "Imported", "Imported")),
        "Weight corrected by manager",
    ]


def test_the_history_says_when_an_import_was_undone(clinic):
    clinic.add(*quiet())
    manager = clinic.user("manager")
    file = {"file": ("w.csv", f"participant_id,date,weight_kg\np1,{on(39)},95\n".encode())}
    manager.submit("/upload", files=file, apply="yes")
    manager.submit("/upload/undo", **{"import": imports.listed(clinic.db)[0].id})
    told = [line for line in history(manager) if "quiet" not in line]
    assert told == ["Enrolled", "Imported by manager", "Import undone by manager"]


def test_a_contact_is_edited_and_withdrawn_with_a_trace(clinic, coach):
    clinic.add(*quiet())
    coach.do("contact", method="phone", outcome="reached", note="Old words", request_id="call")
    manager = clinic.user("manager")
    manager.submit(PAGE, action="edit_contact", target="call", method="text", outcome="no_answer")
    assert history(coach)[-2:] == ["Text: no answer by c1", "Contact edited by manager"]
    assert "It said: Phone: reached. Old words" in text(coach.get(PAGE))
    assert "No answer today" in text(coach.get("/"))
    coach.do("withdraw_contact", target="call")
    assert history(coach)[-1] == "Contact withdrawn by c1"
    assert "No contact logged" in text(coach.get("/"))
    assert "no longer there" in coach.do("withdraw_contact", target="call")


def test_details_are_edited_whatever_an_import_called_them(clinic, coach):
    clinic.add(*quiet(profile={"first_name": "A", "last_name": "B", "Height": 70, "phone": "1"}))
    coach.do("edit", name="C", was_name="A B", was_phone="1", height="165", was_height="177.8")
    (judged_by,) = clinic.engine.people.states(["p1"]).headers["profile"]
    assert (clinic.person().details.name, judged_by[list(FIELDS).index("height_cm")]) == ("C", 165)
    assert "tel:" not in coach.get(PAGE).text
    assert "between 100 and 240 cm" in coach.do("edit", height="1.65")


def test_in_pounds_limits_and_the_profile_are_in_pounds(on_sqlite):
    clinic = Clinic(on_sqlite, display_unit="lb")
    clinic.add(*quiet(profile={"weight_kg": 100, "height_cm": 177.8}))
    coach = clinic.user("coach", "c1")
    page = text(coach.get(PAGE))
    assert "Weight at intake 220.5 lb Height 70 in" in page
    assert not re.search(r"\b(kg|cm)\b", page)
    assert "67-881 lb" in text(coach.submit(PAGE, action="weigh", weight=20, unit="lb"))


def test_a_refusal_is_in_plain_words(clinic, coach):
    clinic.add(*quiet())
    assert "The weight is not a number." in coach.do("weigh", weight="9o", unit="kg")
    assert "The date is not a day of the calendar." in text(coach.get("/attendance?on=31"))
    assert "weighpoint train" not in coach.get("/").text


def test_signals_and_medication_show(clinic, coach):
    steps = [event("measurement", day, kind="steps", value=8000 + day) for day in (20, 39)]
    dose = event("medication", 3, status="dispensed", drug="drug", dose_mg=0.5, days_supply=28)
    clinic.add(*quiet(), *steps, event("activity", 40, kind="meal_logged"), dose)
    page = text(coach.get(PAGE))
    assert "Meal logged today 1 1 Steps 8,039 yesterday 1 2" in page
    assert "drug 0.5 mg for 28 days" in page


class Sheet:
    def __init__(self, user, day):
        self.user, self.url = user, f"/attendance?group=g&on={on(day)}"
        self.reload()

    def reload(self):
        html = self.user.get(self.url).text
        self.ids = re.findall(r'name="id" value="(.+?)"', html)
        self.cells = dict(
            re.findall(
                r'name="((?:was|weighed|weight|timed|minutes|made_up)-\d)" value="(.*?)"', html
            )
        )
        self.cells |= re.findall(r'name="(status-\d)" value="(\w+)" checked', html)
        self.cells |= re.findall(r'name="(unit)" value="(\w+)"', html)
        self.cells |= dict.fromkeys(re.findall(r'name="(make_up-\d)" checked', html), "on")
        return self.cells.get("status-0"), self.cells.get("weight-0")

    def save(self, **typed):
        typed = {f"{name}-0": value for name, value in typed.items()}
        return self.user.submit(self.url, id=self.ids, **self.cells | typed)


@pytest.mark.parametrize("source", ["clinic", None])
def test_any_cell_is_changed_or_cleared_wherever_it_came_from(clinic, coach, source):
    clinic.add(*quiet(group="g"), visit(39, sheet=[]), weigh(39, 96, source=source, sheet=[]))
    sheet = Sheet(coach, 39)
    assert sheet.reload() == ("attended", "96.0")
    sheet.save(weight="96.4")
    assert (sheet.reload(), weights_on(clinic, 39)) == (("attended", "96.4"), [96.4])
    assert "Marked as absent, but has a weight" in text(sheet.save(status="missed"))
    sheet.save(status="missed", weight="")
    assert (sheet.reload(), weights_on(clinic, 39)) == (("missed", ""), [])
    sheet.save(status="")
    assert sheet.reload() == (None, "")


def test_the_sheet_leaves_a_home_scales_reading_alone(clinic, coach):
    clinic.add(*quiet(group="g"), weigh(39, 96, clock="T07:00:00"))
    (sheet := Sheet(coach, 39)).save(weight="97")
    assert (sheet.reload(), clinic.person().summary.held) == (("attended", "97.0"), 0)
    assert weigh(39, 96, clock="T07:00:00").time in [
        e.time for e in clinic.person().history.in_force()
    ]


def test_a_past_sheet_lists_the_members_of_that_day(clinic, coach):
    clinic.add(
        *(event("enrolled", 0, who=id, coach="c1", group="g", ends_on=on(30)) for id in "ab"),
        event("exited", 10, who="a"),
        event("enrolled", 20, who="c", coach="c1", group="g", ends_on=on(30)),
    )
    assert [Sheet(coach, day).ids for day in (5, 25, 40)] == [["a", "b"], ["b", "c"], []]
    assert '<option value="g"' in coach.get("/attendance").text
