"""Real Chromium against the real `serve`."""

import re
import shutil

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import days_ago, eventually, on, record
from tests.web.support import PASSWORD, address_of

FLAGS = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
PHONE = {"width": 360, "height": 740}
POLL_SOONER = """document.addEventListener("readystatechange", () =>
    document.getElementById("rows")?.setAttribute("data-every", 700))"""
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        yield browser
        browser.close()


class Office:
    """A fresh installation, set up through the page as its first manager would."""

    def __init__(self, cli, browser):
        self.browser, self.faults, self.pages = browser, [], []
        server = cli.start("serve", "--port", 0, settle_seconds=0.1)
        self.url = address_of(server)
        link = eventually(lambda: re.search(r"(\S+/join/\S+)\n", server.log.read_text()))[1]
        self.manager = self.join(link, "lead")
        expect(self.manager.get_by_text("There are no participants yet")).to_be_visible()
        self.token = self.grant("Make a token")

    def open(self, url, **options):
        self.pages.append(page := self.browser.new_page(**options))
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: self.faults.append(error))
        page.on("console", lambda m: "Content Security" in m.text and self.faults.append(m.text))
        page.on("request", lambda r: r.url.startswith(self.url) or self.faults.append(r.url))
        page.add_init_script(POLL_SOONER)
        page.goto(url)
        return page

    def join(self, link, name, **options):
        page = self.open(link, **options)
        page.get_by_label("User name").fill(name)
        page.get_by_label("Password").fill(PASSWORD)
        press(page, "Save and sign in")
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()
        return page

    def grant(self, button, coach=""):
        self.manager.goto(f"{self.url}/team")
        self.manager.get_by_label("Coach id").first.fill(coach)
        press(self.manager, button)
        return self.manager.locator("#secret").input_value()

    def send(self, *records):
        headers = {"Authorization": f"Bearer {self.token}"}
        answer = httpx.post(f"{self.url}/api/events", json=records, headers=headers, timeout=60)
        assert answer.json()["rejected"] == []


@pytest.fixture
def office(cli, browser, place):
    cli.env = place.env | {"backfill_minutes": 0}
    office = Office(cli, browser)
    yield office
    for page in office.pages:
        page.close()
    assert office.faults == []


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def unfold(within, name):
    within.locator("summary", has_text=name).first.click()


def row(page, id):
    return page.locator(f".row[data-id='{id}']")


def enrolled(who, days=20, coach="c1", **fields):
    return record("enrolled", days_ago(days), who, coach=coach, **fields)


def came(who, days=20):
    return record("appointment", days_ago(days), who, status="attended")


def weighed(who, days, kg):
    return record("weigh_in", days_ago(days), who, weight=kg, unit="kg")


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
