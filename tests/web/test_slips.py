"""The slips of a hurried person, in a browser."""

import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from streams.database import tables
from streams.events.times import in_words
from tests.support import days_ago, on
from tests.web.office import PHONE, came, enrolled, press, row, sign_in, unfold, weighed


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
    unfold(page.locator("#history"), "Edit")
    page.get_by_label("What was said").fill("About a's knee")
    press(page, "Save the edit")
    expect(page.locator("#history .contact .note")).to_have_text("About a's knee")
    page.once("dialog", lambda question: question.accept())
    press(page, "Withdraw")
    expect(page.locator("#history")).to_contain_text("It said: Text: no answer. About a's knee")

    page.goto(office.url)
    unfold(row(page, "b"), "Snooze")
    lose_one_answer(page)
    press(row(page, "b"), "For 7 days")
    expect(page.get_by_role("status")).to_contain_text("did not answer")
    press(row(page, "b"), "For 30 days")
    expect(page.get_by_role("status")).to_contain_text(in_words(on(days_ago(-30))))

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
    assert [float(b.input_value()) for b in page.get_by_label("Weight of").all()] == [89, 88, 60]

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
    page.set_viewport_size(PHONE)
    page.get_by_role("searchbox").fill("nobody")
    page.keyboard.press("Enter")
    expect(page.locator("#empty")).to_contain_text("under “Reading to confirm” matches “nobody”")
    expect(page.locator(".chips [aria-current]")).to_be_in_viewport(ratio=0.99)

    manager = office.manager
    manager.goto(f"{office.url}/participants?group=g")
    for id in "ab":
        manager.get_by_label(f"Choose Ann O'Brien {id}").check()
    manager.get_by_label("To coach").select_option("c2")
    press(manager, "Move")
    expect(manager.get_by_role("status")).to_have_text("2 people moved to c2.")


def test_the_record_tells_the_truth_in_a_program_of_its_own(office):
    office.send(enrolled("a", 30), *(weighed("a", days, 100) for days in (29, 20, 10, 2)))
    page = office.manager
    page.goto(f"{office.url}/programs")
    page.get_by_label("Its name").fill("Shots")
    page.get_by_label("Kind").select_option("glp1")
    press(page, "Add program")
    page.get_by_label("Show its weights in").select_option("lb")
    page.get_by_label("Closed on these days").fill("Christmas")
    page.get_by_label("New participants to hold out").fill("10")
    press(page, "Save program")
    expect(page.get_by_role("alert")).to_contain_text("“Christmas” is not a day")
    page.get_by_label("Closed on these days").fill("")
    press(page, "Save program")
    expect(page.get_by_role("alert")).to_contain_text("ethical approval")
    press(page, "Save anyway")
    expect(page.locator("#programs")).to_contain_text("10% held out")

    def do(form, button, said, **typed):
        unfold(page, form)
        for label, value in typed.items():
            page.locator(".pop[open]").get_by_label(label).fill(str(value))
        press(page, button)
        expect(page.get_by_text(said)).to_be_visible()

    page.goto(f"{office.url}/participant?id=a")
    unfold(page, "Change program")
    page.get_by_label("New program").select_option("Shots")
    press(page, "Move them")
    page.get_by_label("Their height (inches)").fill("178")
    press(page, "Save height")
    expect(page.get_by_role("alert")).to_contain_text("between 40 and 94 inches")
    page.get_by_label("Their height (inches)").fill("70")
    press(page, "Save height")
    expect(page.locator("#height")).to_have_count(0)
    do("Enter weight", "Save weight", "It counts once you accept it", Weight=100)
    do("Correct", "Save correction", "Weight corrected for", Weight=220)
    do("Medication", "Save medication", "Medication saved.", Drug="semaglutide", Dose=0.5)
    expect(page.locator(".doses")).to_contain_text("0.5 mg")
    do("Exit", "Record exit", "Exit recorded.", Why="Moved away")
    press(page, "Undo exit")
    expect(page.get_by_role("status")).to_have_text("Exit undone.")
    page.get_by_role("button", name="Save contact").dblclick(delay=300)
    expect(page.locator("#history .contact")).to_have_count(1)
    expect(page.locator("#history .record b")).to_have_text(
        [
            *("Exit undone", "Left the program", "Medication dispensed", "Weight corrected"),
            *("Weight entered", "Details changed", "Moved to Shots", "Enrolled"),
        ]
    )
    expect(page.locator("main")).not_to_contain_text("kg")


def test_a_manager_runs_the_team_without_a_terminal(office):
    office.send(*map(enrolled, "ab"), *map(came, "ab"), enrolled("c", coach="c2"), came("c"))
    page = office.manager
    page.goto(f"{office.url}/program/settings")
    page.get_by_label("Its name").fill("Riverside")
    press(page, "Save settings")
    expect(page.locator(".row")).to_have_count(3)
    unfold(row(page, "a"), "Log contact")
    press(row(page, "a"), "Save contact")
    expect(row(page, "a")).to_contain_text("Reached today")
    page.get_by_role("link", name="Program", exact=True).click()
    page.locator("#coaches [href*='coach=c1&kind=unanswered']").click()
    expect(page.locator(".row h2 a")).to_have_text(["b"])

    page.goto(f"{office.url}/team")
    press(page, "Make an invitation link")
    expect(page.get_by_role("alert")).to_contain_text("Choose which coach")
    page.locator("#users > form").get_by_label("Role").select_option("manager")
    press(page, "Make an invitation link")
    link = page.locator("#secret").input_value()
    page.reload()
    expect(page.get_by_role("button", name="Withdraw")).to_have_count(1)
    second = office.join(link, "second")
    second.goto(f"{office.url}/team")
    unfold(second, "Change role")
    second.locator(".pop[open]").get_by_label("Which coach").select_option("c2")
    expect(second.locator(".pop[open]")).to_contain_text("These tokens will stop working")
    press(second, "Change their role")
    expect(second.get_by_role("status")).to_have_text("lead is now coach c2.")
    expect(second.get_by_role("button", name="Revoke")).to_have_count(0)
    page.goto(office.url)
    expect(page.locator(".row h2 a")).to_have_text(["c"])

    second.goto(f"{office.url}/audit?q=contact")
    expect(second.locator("tbody tr")).to_have_count(1)
