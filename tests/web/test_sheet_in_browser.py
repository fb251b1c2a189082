"""The attendance sheet and the class's calendar, in a browser."""

from playwright.sync_api import expect

from streams.events.times import in_words
from tests.support import days_ago, on, record
from tests.web.office import PHONE, enrolled, press, row, sign_in, unfold


def save(page, message):
    page.get_by_role("button", name="Save for").click()
    expect(page.get_by_role("status")).to_have_text(message)


def test_a_class_is_run_from_its_calendar(office):
    office.send(
        *(enrolled(id, 9, group="g") for id in "abcd"),
        record("enrolled", days_ago(1), "d", group="h", details_only=True),
        record("weigh_in", days_ago(9), "a", weight=91, unit="kg", sheet=[]),
    )
    page, first, second = office.coach(), on(days_ago(9)), on(days_ago(3))
    page.goto(f"{office.url}/attendance?group=g")
    page.get_by_role("link", name="Calendar and progress").click()
    page.get_by_label("First date").fill(str(first))
    press(page, "Add")
    wrong = page.locator("#calendar li", has_text=in_words(on(days_ago(2))))
    unfold(wrong, "Move")
    wrong.get_by_label("To").fill(str(second))
    press(wrong, "Move it")
    expect(page.locator("#calendar li").nth(1)).to_contain_text(in_words(second))

    # The reminder leads to the sheet, which has someone who has since moved and an imported weight.
    page.goto(office.url)
    page.locator("#reminders").get_by_role("link", name=in_words(first)).click()
    expect(page.locator(".sheet li")).to_have_count(4)
    expect(page.get_by_label("Weight of a")).to_have_value("91.0")
    page.get_by_label("Weight of a").fill("90")
    page.get_by_label("Minutes of activity in the week, of a").focus()
    page.keyboard.type("150\n60\n")
    press(page, "Mark the rest attended")
    page.context.clear_cookies()
    page.get_by_role("button", name="Save for").click()
    page.get_by_role("link", name="Sign in again").click()
    sign_in(page, "first")
    expect(page.get_by_label("Weight of a")).to_have_value("90")
    save(page, "Saved for 4 people.")
    expect(page.get_by_label("Minutes of activity in the week, of b")).to_have_value("60")
    assert office.place.people.find("a").summary.weigh_ins == 1

    page.set_viewport_size(PHONE)
    page.goto(f"{office.url}/attendance?group=g")
    expect(page.get_by_role("button", name=f"Save for {in_words(second)}")).to_be_visible()
    expect(page.locator(".chips [aria-current]")).to_be_in_viewport(ratio=0.99)
    other = page.context.new_page()
    other.goto(page.url)
    page.get_by_label("Weight of a").fill("89")
    for id in "bd":
        other.get_by_label(f"Weight of {id}").fill("80")
    save(other, "Saved for 2 people.")
    page.evaluate("dispatchEvent(new Event('focus'))")  # a headless tab never loses it
    page.get_by_role("link", name="Reload it").click()
    expect(page.get_by_label("Weight of b")).to_have_value("80.0")
    expect(page.get_by_label("Weight of a")).to_have_value("89")
    save(page, "Saved for 1 person.")

    other.goto(office.url)
    expect(row(other, "c")).to_contain_text("Offer a make-up")
    expect(other.locator("#reminders")).to_have_text("")
    page.goto(f"{office.url}/attendance?group=g")
    page.get_by_label("Make-up by c").check()
    save(page, "Saved for 1 person.")
    expect(other.locator(".row")).to_have_count(0)
