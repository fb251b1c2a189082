import re
from html import unescape

import pytest

from streams.events.times import to_day
from tests.support import at, event, on, visit, weigh, why
from tests.web.support import Clinic, quiet, text, too_fast
from trainers.simulator import simulate
from weighpoint.web.words import percent

SHEET = f"/attendance?group=g&on={on(40)}"


def test_an_empty_installation_says_how_to_begin(clinic):
    assert "Upload a file" in text(clinic.user("manager").get("/"))
    assert "Nobody is assigned to you yet" in text(clinic.user("coach", "c1").get("/"))


def test_users_text_stays_text_everywhere(clinic):
    odd = '"><i>{{7*7}}'
    clinic.add(*quiet(odd, odd, group=odd, profile={"name": odd, odd: odd, "phone": odd}))
    manager = clinic.user("manager", name=odd)
    url = str(manager.get("/participant", params={"id": odd}).url)
    manager.submit(url, action="contact", method="phone", outcome="reached", note=odd)
    for page in ("/", "/participants", url, "/attendance", "/program", "/enrol", "/team", "/audit"):
        html = manager.get(page).text
        assert "&#34;&gt;&lt;i&gt;{{7*7}}" in html
        assert "<i>" not in html


def test_a_program_in_pounds_shows_no_kilograms(on_sqlite):
    clinic = Clinic(on_sqlite, display_unit="lb")
    clinic.add(*too_fast(last_day=39), weigh(40, 80))
    coach = clinic.user("coach", "c1")
    assert "Lost 4.6 lb a week" in text(coach.get("/"))
    page = text(coach.get("/participant?id=p1"))
    assert "Latest 238.8 lb" in page
    assert not re.search(r"\bkg\b", re.sub(r"sent as \S+ kg", "", page))


@pytest.mark.parametrize("program", ["online", "group", "clinic"])
def test_every_kind_of_person_has_a_page(clinic, program):
    clinic.add(*simulate(12, 3, to_day(on(40)), program, intake_days=500))
    clinic.add(event("enrolled", 41, who="soon"), visit(60, "scheduled", who="booked"))
    clinic.add(weigh(41, 90, who="tomorrow"), event("paused", 3, who="away"))
    clinic.add(event("retracted", 3, who="nothing", target_id="w"))
    manager = clinic.user("manager")
    for each in clinic.site.people.everyone():
        page = manager.get("/participant", params={"id": each.id, "all": 1})
        assert page.status_code == 200
        assert not re.search(r"\b(nan|None|inf)\b", page.text)
    assert manager.get("/participants").status_code == 200


def test_starter_scores_are_marked(clinic):
    clinic.add(*quiet())
    coach = clinic.user("coach", "c1")
    assert "starter risk" in text(coach.get("/"))
    assert "Going quiet Starter" in text(coach.get("/participant?id=p1"))


def test_a_row_shows_one_risk_and_it_is_todays(on_sqlite):
    clinic = Clinic(on_sqlite, alert_on_starters=True)
    clinic.add(*quiet(last_day=40))
    for day in range(41, 55):
        clinic.go_to(day)
    (alert,) = [each for each in clinic.person().open_alerts if each.kind == "dropout_risk"]
    then, now = why(alert).split()[0], percent(clinic.person().scores["engagement"])
    coach = clinic.user("coach", "c1")
    row = unescape(text(coach.get("/")))
    assert then != now
    assert re.findall(r"(\S+%) (?:starter )?risk", row) == [now]
    assert "Also dropout risk" in row
    assert "Raised risk of no weigh-in" in text(coach.get("/participant?id=p1"))
    assert text(coach.get("/participant?id=p1")).count(f"{then} risk") == 1  # in the history


def test_forms_offer_the_participants_today_though_the_workers_are_behind(clinic):
    clinic.add(*quiet(timezone="Pacific/Auckland"))
    clinic.now = at(42)  # and nothing has assessed them since day 40
    page = clinic.user("coach", "c1").get("/participant?id=p1").text
    assert re.findall(r'name="on" value="(.+?)"', page) == [str(on(43))] * 3


def test_a_stopped_group_is_named_only_to_its_coaches_and_managers(clinic):
    stopped = (e for n in range(12) for e in quiet(f"p{n}", group="Tuesdays"))
    clinic.add(*stopped, *(e for n in range(4) for e in quiet(f"on{n}", "c2", last_day=40)))
    users = clinic.user("manager"), clinic.user("coach", "c1"), clinic.user("coach", "c2")
    assert ["group Tuesdays had" in user.get("/").text for user in users] == [True, True, False]


def test_a_group_is_marked_at_once_or_not_at_all(clinic):
    clinic.add(*(each for id in "abc" for each in quiet(id, group="g")))
    coach = clinic.user("coach", "c1")
    sheet = {"id": list("abc"), "status-0": "missed", "weight-1": "9.6"}
    assert "Nothing was saved. b: weight 9.6 kg" in text(coach.submit(SHEET, **sheet))
    assert " checked" not in coach.get(SHEET).text
    assert coach.submit(SHEET, **sheet | {"weight-1": "96"}).status_code == 303
    checked = re.findall(r'name="status-(\d)" value="(\w+)" checked', coach.get(SHEET).text)
    assert checked == [("0", "missed"), ("1", "attended")]
    assert clinic.person("b").summary.last_kg == 96


def test_the_manager_sees_coaches_the_unassigned_and_ages(clinic):
    clinic.add(*quiet("old"), *quiet("nobodys", None))
    clinic.go_to(49)
    clinic.add(*too_fast(last_day=49))
    page = text(clinic.user("manager").get("/program"))
    assert "Unassigned 0 1 9 days ago 1 1 c1 no sign-in 1 2 9 days ago 2 2" in page
    assert "Rapid loss 1 0 0 0" in page
    assert "Gone quiet 0 0 2 0" in page


def test_enrolling_never_overwrites_someone_by_accident(clinic):
    clinic.add(*quiet("left"), event("exited", 35, who="left"))
    manager = clinic.user("manager")
    manager.submit("/enrol", participant_id="007", coach="c1", name="A Name", age="51")
    assert (clinic.person("007").summary.coach, clinic.person("007").summary.name) == (
        "c1",
        "A Name",
    )
    assert "already in the program" in manager.submit("/enrol", participant_id="007").text
    assert "unknown" in manager.submit("/enrol", participant_id="x", timezone="Mars").text
    assert "took part before" in manager.submit("/enrol", participant_id="left").text
    manager.submit("/enrol", participant_id="left", again="on")
    assert clinic.person("left").summary.status == "active"


def test_an_upload_asks_previews_and_only_then_applies(clinic):
    manager = clinic.user("manager")

    def upload(kg, **answers):
        rows = f"participant_id,date,weight\np1,{on(39)},{kg}\np1,{on(40)},3\n"
        return manager.submit("/upload", files={"file": ("w.csv", rows.encode())}, **answers)

    def key(response):
        return re.search(r'name="upload" value="([^"]+)"', response.text)[1]

    asked = upload(210.4)
    assert "Which unit" in text(asked)
    preview = text(manager.submit("/upload", upload=key(asked), unit="lb"))
    assert "People 1 New people 1 Weights 1 Rejected 1" in preview
    assert clinic.person() is None
    other = clinic.user("manager", name="other")
    assert other.submit("/upload", upload=key(asked), unit="lb", apply="yes").status_code == 400
    manager.submit("/upload", upload=key(asked), unit="lb", apply="yes")
    assert clinic.person().summary.weigh_ins == 1
    assert "210.4 lb 201.4 lb" in text(upload(201.4, unit="lb"))


def test_the_worklist_is_sent_again_only_when_it_would_differ(clinic):
    clinic.add(*quiet())
    coach, versions = clinic.user("coach", "c1"), ["none"]
    for change in (
        lambda: None,
        lambda: clinic.add(weigh(20, 97.5)),
        lambda: coach.submit("/participant?id=p1", action="edit", name="Ann"),
        lambda: clinic.go_to(41),
        lambda: clinic.user("manager").submit("/program/settings", unit="lb"),
    ):
        change()
        answer = coach.get("/", headers={"X-Live": versions[-1]})
        versions += re.findall(r'data-version="(\w+)"', answer.text)
        assert coach.get("/", headers={"X-Live": versions[-1]}).status_code == 204
    assert len(set(versions)) == 6


def test_a_long_history_is_paged(clinic):
    clinic.add(
        *(weigh(n // 40, 90 + n / 1000, time=f"{on(n // 40)}T08:{n % 40:02}") for n in range(1200))
    )
    client, seen, number = clinic.client("manager"), [], 1
    while number:
        answer = client.get(f"/api/participants/p1?page={number}").json()
        seen, number = answer["readings"] + seen, answer["next_page"]
        assert len(answer["readings"]) <= 1000
    assert [each["kg"] for each in seen] == [90 + n / 1000 for n in range(1200)]
    page = clinic.user("manager").get("/participant?id=p1&all=1&page=12").text
    assert (page.count('<circle class="reading"'), page.count("Save correction")) == (30, 100)
    assert (">Later<" in page, ">Earlier<" in page) == (True, False)
