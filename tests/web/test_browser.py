"""The straight paths, in a browser."""

import pytest
from playwright.sync_api import expect

from tests.support import days_ago, on
from tests.web.office import PHONE, came, enrolled, press, row, unfold, weighed
from tests.web.support import PASSWORD


def test_a_coachs_morning(office):
    press(office.join(office.grant("Make an invitation link", "c1"), "first"), "Sign out")
    page = office.open(office.url)
    page.get_by_label("User name").fill("first")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nobody is assigned to you yet")).to_be_visible()

    office.send(enrolled("quiet"), enrolled("anothers", coach="c2"))
    office.send(*map(came, ("quiet", "anothers")))
    expect(row(page, "quiet")).to_contain_text("Gone quiet")

    # A more urgent alert arrives in mid-sentence. 91 is a slip for 97.
    unfold(row(page, "quiet"), "Log contact")
    row(page, "quiet").get_by_label("Note").press_sequentially("Away until ")
    office.send(enrolled("typo", 22), weighed("typo", 22, 100), weighed("typo", 0, 91))
    expect(page.locator(".row h2 a")).to_have_text(["typo", "quiet"])
    page.keyboard.type("Monday")
    expect(row(page, "quiet").get_by_label("Note")).to_have_value("Away until Monday")
    press(row(page, "quiet"), "Save contact")
    expect(row(page, "quiet")).to_contain_text("Reached today")

    unfold(row(page, "quiet"), "Snooze")
    press(row(page, "quiet"), "For 7 days")
    expect(page.locator(".row h2 a")).to_have_text(["typo"])

    page.get_by_role("link", name="typo").click()
    expect(page.locator("#attention")).to_contain_text("Rapid loss")
    expect(page.locator("circle.reading")).to_have_count(2)
    page.get_by_label("Note").fill("The scale showed 97")
    latest = page.locator("#readings li").first
    unfold(latest, "Correct")
    latest.get_by_label("Weight (kg)").fill("9.7")
    press(latest, "Save correction")
    expect(latest.get_by_role("alert")).to_contain_text("outside 30-400 kg")
    latest.get_by_label("Weight (kg)").fill("97")
    press(latest, "Save correction")
    expect(page.locator("#history")).to_contain_text("Rapid loss resolved")
    expect(page.get_by_label("Note")).to_have_value("The scale showed 97")
    press(page, "Save contact")
    expect(page.locator("#history")).to_contain_text("The scale showed 97")
    expect(page.get_by_label("Note")).to_have_value("")

    page.get_by_role("link", name="← Worklist").click()
    expect(page.get_by_role("heading", name="Nobody to contact")).to_be_visible()

    office.manager.goto(f"{office.url}/team")
    unfold(office.manager, "Remove")
    office.manager.get_by_label("Who takes their 2 people?").select_option("c2")
    press(office.manager, "End their access")
    expect(office.manager.get_by_role("status")).to_contain_text("2 people moved to c2")
    expect(page.get_by_text("This list is not updating")).to_be_visible()


@pytest.mark.parametrize("place", ["sqlite"], indirect=True)
def test_on_a_phone_by_keyboard_and_without_scripts(office):
    long_name = {"name": "W" * 60}
    office.send(*(enrolled(id, group="g", profile=long_name) for id in "abc"), weighed("a", 19, 90))
    office.send(*map(came, "bc"))
    page = office.join(office.grant("Make an invitation link", "c1"), "first", viewport=PHONE)
    expect(page.locator(".row")).to_have_count(3)

    order = [each.get_attribute("data-id") for each in page.locator(".row").all()]
    row(page, order[0]).get_by_role("link").focus()
    for key in ("Tab", "Tab", "Enter", "Tab", "Enter"):  # Snooze, for 7 days
        page.keyboard.press(key)
    expect(page.locator(".row")).to_have_count(2)
    expect(row(page, order[1]).locator("summary").first).to_be_focused()

    for path in ("/", "/participants", "/participant?id=a", "/attendance"):
        page.goto(office.url + path)
        for pop in page.locator(".pop").all():
            pop.evaluate("pop => pop.open = true")
        assert (path, page.evaluate("document.documentElement.scrollWidth")) == (path, 360)

    page.get_by_label("Missed").first.check()
    press(page, "Mark the rest attended")
    page.get_by_role("button", name="Save for").click()
    expect(page.get_by_role("status")).to_have_text("Saved for 3 people.")
    expect(page.locator("[value=attended]:checked")).to_have_count(2)

    link = office.grant("Make an invitation link", "c1")
    plain = office.join(link, "second", java_script_enabled=False)
    plain.goto(f"{office.url}/participant?id=b")
    unfold(plain, "Enter weight")
    plain.get_by_label("Weight (kg)").fill("88.2")
    press(plain, "Save weight")
    expect(plain.locator("#readings")).to_contain_text("88.2 kg")

    sheet = f"participant_id,date,weight_kg\nd,{on(days_ago(1))},90\n".encode()
    office.manager.goto(f"{office.url}/upload")
    file = {"name": "w.csv", "mimeType": "text/csv", "buffer": sheet}
    office.manager.locator("[type=file]").set_input_files(file)
    press(office.manager, "Preview")
    press(office.manager, "Import")
    expect(office.manager.get_by_role("status")).to_contain_text("1 added")
