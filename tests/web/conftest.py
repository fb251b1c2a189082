import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.kafka.conftest import feed  # noqa: F401
from tests.web.office import FLAGS, Office
from tests.web.support import Clinic


@pytest.fixture
def clinic(on_sqlite):
    return Clinic(on_sqlite)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def office(request, cli, browser, place):
    """On SQLite; or on Redis and PostgreSQL, with events that come through Kafka."""
    cli.env = place.env | {"backfill_minutes": 0, "settle_seconds": 0.1}
    if "database" in place.env:
        request.getfixturevalue("feed").start_worker()
    office = Office(cli, browser, place)
    yield office
    for page in office.pages:
        page.context.close()
    assert office.faults == []
