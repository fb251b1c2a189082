"""The slips of a hurried person, in a browser."""

import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from streams.database import tables
from tests.support import days_ago, on
from tests.web.office import came, enrolled, press, row, sign_in, unfold, weighed
from weighpoint.web.words import day


def lose_one_answer(page):
    def lose(route):
        route.fetch()
        route.abort()

    page.route("**/participant?id=*", lose, times=1)


def test_typing_is_safe(office, place):
    office.send(*map(enrolled, "abc"), *map(came, "abc"))
    page = office.coach()
    expect(page.locator(".row")).to_have_count(3)

    # The row keeps its place on the screen as a more urgent one arrives.
    unfold(row(page, "a"), "Log contact")
    row(page, "a").get_by_label("How").select_option("Text")
    row(page, "a").get_by_label("Outcome").select_option("No answer")
    row(page, "a").get_by_label("Note").fill("About a")
    top = row(page, "a").bounding_box()["y"]
    office.send(enrolled("fast", 22), weighed("fast", 22, 100), weighed("fast", 0, 91))
    expect(page.locator(".row").first).to_have_attribute("data-id", "fast")
    assert row(page, "a").bounding_box()["y"] == pytest.approx(top, abs=1)

    # The draft follows its person through another action, and Back gives it to nobody else.
    row(page, "a").get_by_role("link", name="a", exact=True).click()
    unfold(page, "Snooze")
    press(page, "For 7 days")
    expect(page.get_by_role("status")).to_contain_text("Snoozed until")
    page.go_back()
    expect(page.locator(".row")).to_have_count(3)
    assert {note.input_value() for note in page.get_by_label("Note").all()} == {""}

    page.goto(f"{office.url}/participant?id=a")
    place.db.run(update(tables.sessions).values(expires_at=0))
    press(page, "Save contact")
    page.get_by_role("link", name="Sign in again").click()
    sign_in(page, "first")
    press(page, "Save contact")
    expect(page.locator("#history .contact")).to_contain_text("Text: no answer")
    expect(page.locator("#history .contact .note")).to_have_text("About a")

    page.goto(office.url)
    unfold(row(page, "b"), "Snooze")
    lose_one_answer(page)
    press(row(page, "b"), "For 7 days")
    expect(page.get_by_role("status")).to_contain_text("did not answer")
    press(row(page, "b"), "For 30 days")
    expect(page.get_by_role("status")).to_contain_text(day(on(days_ago(-30))))

    # Signing out in one tab ends the drafts of all.
    other = page.context.new_page()
    for tab in (page, other):
        tab.goto(f"{office.url}/participant?id=c")
        tab.get_by_label("Note").fill("Private")
    press(page, "Sign out")
    for tab in (page, other):
        expect(tab.get_by_role("heading", name="Sign in")).to_be_visible()
        assert "Private" not in tab.evaluate("JSON.stringify([sessionStorage, localStorage])")


def test_a_class_is_weighed_and_managed(office):
    named = {"name": "Ann O'Brien", "phone": "555 0100"}
    office.send(
        *(enrolled(id, group="g", profile=named) for id in "abc"),
        *(weighed(id, days, 90) for id in "abc" for days in (19, 18)),
        enrolled("anothers", coach="c2"),
    )
    page, right_day = office.coach(), on(days_ago(1))
    page.goto(f"{office.url}/attendance")
    page.get_by_label("Weight of Ann O'Brien (a)").focus()
    page.keyboard.type("89\n8.8\n60\n")
    expect(page.get_by_role("button", name="Save for")).to_be_focused()

    page.get_by_label("Date of the session").fill(str(right_day))
    press(page, "Show")
    press(page, "Move them to this day")
    page.get_by_role("button", name="Save for").click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was saved. Ann O'Brien (b)")
    lines = page.locator(".sheet li")
    expect(lines.nth(1).locator(".error")).to_contain_text("outside 30-400 kg")

    other = page.context.new_page()
    other.goto(page.url)
    other.get_by_label("Weight of Ann O'Brien (b)").fill("87")
    other.get_by_role("button", name="Save for").click()
    expect(other.get_by_role("status")).to_have_text("Saved for 1 person.")
    page.get_by_label("Weight of Ann O'Brien (b)").fill("88")
    page.get_by_role("button", name="Save for").click()
    expect(lines.nth(1).locator(".error")).to_contain_text("changed it to 87 kg")
    press(page, "Save anyway")
    expect(lines.nth(2)).to_contain_text("Held")
    assert [float(b.input_value()) for b in page.get_by_role("spinbutton").all()] == [89, 88, 60]

    page.goto(f"{office.url}/?kind=to_confirm&q=obrien")
    expect(row(page, "c")).to_contain_text("555 0100")
    row(page, "c").get_by_role("link", name="Ann O'Brien").click()
    unfold(page, "Enter weight")
    page.get_by_label("Weight (kg)").first.fill("95")
    page.get_by_label("Date").first.fill(str(on(days_ago(365))))
    press(page, "Save weight")
    expect(page.get_by_role("alert")).to_contain_text("before their start")
    press(page, "Discard draft")
    page.get_by_role("link", name="← Worklist").click()
    expect(page).to_have_url(f"{office.url}/?kind=to_confirm&q=obrien")

    manager = office.manager
    manager.goto(f"{office.url}/participants?group=g")
    for id in "ab":
        manager.get_by_label(f"Choose Ann O'Brien {id}").check()
    manager.get_by_label("To coach").select_option("c2")
    press(manager, "Move")
    expect(manager.get_by_role("status")).to_have_text("2 people moved to c2.")
