"""A worklist page's CPU time as the program grows, on made-up people. A fifth are silent."""

import argparse
import statistics
import time
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi.testclient import TestClient

from streams.engine import BATCH, Engine
from streams.events.schema import Enrolled, Event, WeighIn
from streams.models.scorer import Models
from streams.monitor.rules import rules_for
from streams.store.sqlite import SqliteStore
from weighpoint.settings import Settings
from weighpoint.web.app import create_app
from weighpoint.web.intake import Intake
from weighpoint.web.site import Site

CASELOAD = 200
PAGES = {
    "everyone": "/",
    "one coach": "/?coach=c0",
    "one kind": "/?kind=silent",
    "search": "/?q=p77",
}


def history(number: int) -> list[Event]:
    id, last = f"p{number}", date.today() - timedelta(20 if number % 5 == 0 else 0)
    days = [str(last - timedelta(ago)) for ago in (6, 4, 2, 0)]
    return [
        Enrolled(participant_id=id, time=days[0], coach=f"c{number // CASELOAD}"),
        *(WeighIn(participant_id=id, time=day, weight=90, unit="kg") for day in days),
    ]


def milliseconds(client: TestClient, path: str) -> float:
    times = []
    for _ in range(100):
        began = time.process_time()
        client.get(path).raise_for_status()
        times.append(time.process_time() - began)
    return 1000 * statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[20_000, 200_000])
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder, closing(SqliteStore(Path(folder, "store.db"))) as store:
        engine = Engine(store, rules_for(), models := Models())
        settings = Settings.model_construct()
        site = Site(settings, engine, models, Intake(engine), "http://testserver", demo=True)
        client, enrolled = TestClient(create_app(site)), 0
        for size in sorted(arguments.sizes):
            for first in range(enrolled, size, BATCH):
                numbers = range(first, min(first + BATCH, size))
                engine.apply([event for number in numbers for event in history(number)])
            while engine.sweep().results:
                pass
            enrolled = size
            costs = (f"{name} {milliseconds(client, at):.0f} ms" for name, at in PAGES.items())
            print(f"{size:,} participants: {', '.join(costs)}", flush=True)


if __name__ == "__main__":
    main()
