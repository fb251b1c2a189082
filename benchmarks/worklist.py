"""The time to serve the coach's worklist."""

import statistics
import time

from fastapi.testclient import TestClient

from streams.engine.engine import Engine
from weighpoint.settings import Settings
from weighpoint.web.app import create_app
from weighpoint.web.intake import Intake
from weighpoint.web.site import Site

PAGES = {
    "everyone": "/",
    "one coach": "/?coach=c0",
    "one kind": "/?kind=silent",
    "a search": "/?q=p77",
}


def page_ms(engine: Engine) -> dict[str, float]:
    site = Site(Settings.model_construct(), engine, Intake(engine), "http://testserver", demo=True)
    client = TestClient(create_app(site))
    return {name: _median_ms(client, path) for name, path in PAGES.items()}


def _median_ms(client: TestClient, path: str) -> float:
    times = []
    for _ in range(15):
        began = time.perf_counter()
        client.get(path).raise_for_status()
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times)
