"""axe-core on every page, at desktop and phone width."""

import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.support import days_ago, on, record
from tests.web.office import PHONE, enrolled, press, weighed
from tests.web.test_roles import EXPECTED

# Every route that answers with a page, so that a new one is checked too.
ROUTES = [route.removeprefix("GET ") for route in EXPECTED if route.startswith("GET ")]
NOT_PAGES = ("/healthz", "/readyz", "/metrics", "/static", "/api/")
QUERIES = {
    "/merge": "?id=a&other=b",
    "/participant": "?id=a",
    "/programs/edit": "?name=online",
    "/class": "?group=g",
}
PAGES = [
    path + QUERIES.get(path, "")
    for path in ROUTES
    if "." not in path and not path.startswith(NOT_PAGES)
]
OPEN_EVERY_FORM = "document.querySelectorAll('details').forEach(each => each.open = true)"
VIOLATIONS = "axe.run({resultTypes: ['violations']}).then(results => results.violations)"


@pytest.mark.parametrize("place", ["sqlite"], indirect=True)
def test_no_page_has_a_serious_fault_or_is_wider_than_a_phone(office):
    profile = {"name": "W" * 60, "phone": "555 0100"}
    office.send(
        *(enrolled(id, 40, group="g", profile=profile) for id in "ab"),
        *(weighed("a", 40 - day, 120 - 0.4 * day) for day in range(28)),
        weighed("a", 12, 60),
        enrolled("c", program="glp1"),
        record("medication", days_ago(30), "a", status="dispensed", drug="W" * 60, dose_mg=0.5),
        record("appointment", days_ago(0), "b", status="missed"),
    )
    page, faults = office.manager, []
    page.goto(f"{office.url}/participant?id=a")
    press(page, "Save contact")
    page.get_by_text("Contact logged.").wait_for()
    page.goto(f"{office.url}/class?group=g")
    page.get_by_label("First date").fill(str(on(days_ago(7))))
    press(page, "Add")
    page.get_by_text("The calendar is saved.").wait_for()
    link = office.grant("Make an invitation link", "c1")
    desktop, axe = page.viewport_size, Axe().axe_script
    for url in (link, *(office.url + path for path in PAGES)):
        assert page.goto(url).ok or "/join/{" in url, url  # a link that was never made
        page.evaluate(axe)
        page.evaluate(OPEN_EVERY_FORM)
        for size in (desktop, PHONE):
            page.set_viewport_size(size)
            faults += [
                (url, size["width"], each["id"], each["nodes"][0]["html"])
                for each in page.evaluate(VIOLATIONS)
                if each["impact"] in ("serious", "critical")
            ]
            if page.evaluate("document.documentElement.scrollWidth") > size["width"]:
                faults.append((url, size["width"], "too wide"))
    assert faults == []
