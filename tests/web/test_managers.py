"""A manager's first questions. It is day 40."""

import re
from datetime import timedelta
from html import unescape

from tests.support import event, on
from tests.web.support import Clinic, ids, quiet, text, too_fast


def listed(response):
    return set(re.findall(r'href="/participant\?id=(\w+)"', response.text))


def test_whoever_is_behind_shows_and_every_count_opens_its_list(place):
    clinic = Clinic(place)
    clinic.add(*quiet("a"), *quiet("b", "c2"), *quiet("left"), event("exited", 35, who="left"))
    clinic.go_to(49)
    clinic.add(*too_fast("fast", "c2", last_day=49), *quiet("nobodys", None))
    call = {"action": "contact", "method": "phone", "outcome": "no_answer"}
    clinic.client("coach", "c1").post("/api/participants/a/actions", json=call)
    manager = clinic.user("manager")
    page = manager.get("/program")
    assert "c1 no sign-in 0 0 1 1 c2 no sign-in 1 2 9 days ago 2 2" in text(page)
    counts = re.findall(r'href="([^"]+)">(\d+)</a>', page.text)
    assert len(counts) > 10
    for url, count in counts:
        assert (url, len(listed(manager.get(unescape(url))))) == (url, int(count))


def test_everyone_is_filtered_and_paged(place):
    clinic = Clinic(place)
    clinic.add(*quiet("a", group="g"), event("exited", 35, who="a"), *quiet("b", group="g"))
    clinic.add(*quiet("c", "c2", profile={"name": "Søren"}), *quiet("d", None))
    manager, coach = clinic.client("manager"), clinic.client("coach", "c1")
    for query, found in {
        "": "bcda",
        "status=exited": "a",
        "status=in_program&group=g": "b",
        "coach=": "d",
        "q=soren": "c",
        "limit=3&page=2": "a",
    }.items():
        assert (query, ids(manager.get(f"/api/participants?{query}"))) == (query, list(found))
    assert manager.get("/api/participants?limit=3").json()["next_page"] == 2
    assert ids(coach.get("/api/participants?coach=c2")) == ["b", "a"]


def test_a_whole_list_is_moved_unless_it_has_changed(clinic):
    clinic.add(*quiet("a", group="g"), *quiet("b", group="g"), *quiet("c"))
    manager = clinic.user("manager")
    assert "has changed" in text(manager.submit("/participants?group=g", all=1, coach="c2"))
    manager.submit("/participants?group=g", all=2, coach="c2")
    assert listed(manager.get("/participants?coach=c2")) == {"a", "b"}


def test_people_change_groups_under_the_spelling_in_use(clinic):
    clinic.add(*quiet("a", group="Tuesday class"), *quiet("b", group="g"), *quiet("c"))
    manager = clinic.user("manager")
    manager.submit("/participants", id="b", group="tuesday  class")
    manager.submit("/participant?id=c", action="edit", group="TUESDAY CLASS")
    manager.submit("/enrol", participant_id="d", group="tuesday class")
    assert listed(manager.get("/participants?group=Tuesday class")) == set("abcd")
    assert re.search("Moved to Tuesday class .* From g ", text(manager.get("/participant?id=b")))


def test_someone_is_taken_out_of_their_group_and_stays_on_its_past_sheets(clinic):
    clinic.add(*quiet("a", group="g"), *quiet("b", group="g"))
    manager = clinic.user("manager")
    manager.submit("/participant?id=a", action="edit", phone="555", was_group="g", group="g")
    assert listed(manager.get("/participants?group=g")) == set("ab")
    manager.submit("/participant?id=a", action="edit", was_group="g")
    assert listed(manager.get("/participants?group=g")) == {"b"}
    assert "Taken out of g" in text(manager.get("/participant?id=a"))
    today = clinic.site.today()
    for day, members in ((today, "b"), (today - timedelta(30), "ab")):
        sheet = manager.get(f"/attendance?group=g&on={day}").text
        assert re.findall('name="id" value="(.)"', sheet) == list(members)
    manager.submit("/participant?id=a", action="edit", group="g")
    assert listed(manager.get("/participants?group=g")) == set("ab")


def test_the_name_unit_and_zone_are_set_on_the_page_and_outlive_a_restart(place):
    manager = Clinic(place).user("manager")
    assert "Set the name, unit and time zone" in manager.get("/").text
    assert manager.submit("/program/settings", timezone="Mars").status_code == 400
    manager.submit("/program/settings", name="Ours", unit="lb", timezone="America/Chicago")
    assert "Ours" in manager.get("/").text
    site = Clinic(place).site
    assert (site.name, site.unit, site.config.rules.timezone) == ("Ours", "lb", "America/Chicago")
    assert Clinic(place, display_unit="kg").site.unit == "kg"


def test_the_access_log_is_searched_with_tokens_by_label_and_one_line_an_import(place):
    clinic = Clinic(place)
    manager, secret = (
        clinic.user("manager"),
        clinic.accounts.create_token("manager", None, "Portal"),
    )
    rows = "".join(f"p{n},{on(39)},90\n" for n in range(3))
    file = {"file": ("w.csv", f"participant_id,date,weight_kg\n{rows}".encode())}
    manager.submit("/upload", files=file, apply="yes")
    clinic.nobody().get("/api/participants/p1", headers={"Authorization": f"Bearer {secret}"})
    clinic.accounts.revoke_token(secret)

    def lines(query):
        cells = re.findall(r'<td class="name">(.*?)</td>', manager.get(f"/audit?{query}").text)
        return {" ".join(cells[at : at + 3]).strip() for at in range(0, len(cells), 3)}

    viewed, imported = "Portal (token) viewed p1", "manager imported w.csv"
    assert lines("") == {viewed, imported, "manager signed in"}
    assert lines("q=portal") == {viewed}
    assert lines("q=p1") == {viewed, "manager uploaded p1"}
    assert lines(f"by=manager&on={on(40)}") == {imported}
