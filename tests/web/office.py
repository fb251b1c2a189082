"""Real Chromium against the real `serve`."""

import re

import httpx
from playwright.sync_api import expect

from tests.support import days_ago, eventually, record
from tests.web.support import PASSWORD, address_of

FLAGS = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
PHONE = {"width": 360, "height": 740}
POLL_SOONER = """document.addEventListener("readystatechange", () =>
    document.getElementById("rows")?.setAttribute("data-every", 700))"""
expect.set_options(timeout=60_000)


class Office:
    """A fresh installation, set up through the page as its first manager would."""

    def __init__(self, cli, browser, place):
        self.place, self.sent = place, 0
        self.browser, self.faults, self.pages = browser, [], []
        server = cli.start("serve", "--port", 0)
        self.url = address_of(server)
        link = eventually(lambda: re.search(r"(\S+/join/\S+)\n", server.log.read_text()))[1]
        self.manager = self.join(link, "lead")
        expect(self.manager.get_by_text("There are no participants yet")).to_be_visible()
        self.token = self.grant("Make a token")

    def open(self, url, **options):
        self.pages.append(page := self.browser.new_context(**options).new_page())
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

    def coach(self, **options):
        return self.join(self.grant("Make an invitation link", "c1"), "first", **options)

    def grant(self, button, coach=""):
        self.manager.goto(f"{self.url}/team")
        self.manager.locator("#users > form").get_by_label("Or one not listed").fill(coach)
        press(self.manager, button)
        return self.manager.locator("#secret").input_value()

    def send(self, *records):
        headers = {"Authorization": f"Bearer {self.token}"}
        answer = httpx.post(f"{self.url}/api/events", json=records, headers=headers, timeout=60)
        assert answer.json()["rejected"] == []
        self.sent += len(records)
        eventually(
            lambda: sum(len(p.history.stated) for p in self.place.people.everyone()) >= self.sent
        )


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def sign_in(page, name):
    page.get_by_label("User name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")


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
