"""A manager merges two records of one person."""

from playwright.sync_api import expect

from tests.web.office import enrolled, press, weighed
from tests.web.support import quiet, text


def test_only_a_manager_merges_and_contacts_come_along(clinic):
    clinic.add(*quiet("p1"), *quiet("p2"))
    coach, manager = clinic.user("coach", "c1"), clinic.user("manager")
    alerts = [alert.id for alert in clinic.person("p2").open_alerts]
    contact = {"method": "phone", "outcome": "reached", "note": "Back on Friday"}
    coach.submit("/participant?id=p2", action="contact", alert_ids=alerts, **contact)

    both = {"id": ["p1", "p2"], "kept": "p1"}
    assert coach.get("/merge?id=p1").status_code == 403
    assert coach.submit("/merge", **both).status_code == 403
    assert manager.submit("/merge", id=["p1", "p2"], kept="p3").status_code == 400
    assert [manager.submit("/merge", **both).status_code for _ in range(2)] == [303, 303]
    assert "Back on Friday" in text(coach.get("/participant?id=p1&all=1"))
    assert coach.get("/participant?id=p2").status_code == 404


def test_two_records_are_found_compared_and_merged(office):
    page = office.manager
    office.send(enrolled("a7", profile={"name": "Jo Johnson"}), weighed("a7", 15, 98))
    office.send(enrolled("b9", profile={"name": "Jo Johnston"}), weighed("b9", 8, 97))
    page.goto(f"{office.url}/participant?id=a7")
    page.get_by_role("link", name="Merge").click()
    page.get_by_label("name or id").fill("johns")
    press(page, "Find")
    page.get_by_role("link", name="Jo Johnston").click()
    expect(page.get_by_role("row", name="Latest weight")).to_contain_text("97.0")
    page.get_by_label("Keep the id").select_option("a7")
    press(page, "Merge them")
    expect(page.get_by_role("status")).to_contain_text("b9 is now part of this record")
    expect(page.locator("#history")).to_contain_text("With the record b9")

    office.send(weighed("b9", 1, 96))
    assert [(p.id, p.summary.weigh_ins) for p in office.place.people.everyone()] == [("a7", 3)]
