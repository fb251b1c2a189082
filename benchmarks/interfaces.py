"""Times every command, page, API route and Python call, on a small program and a large one.

Both are simulated, with other seeds than any test or tuning uses. Each time is the whole of what a
user waits for: a command's includes its start.
"""

import json
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import partial
from http.client import HTTPConnection
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from benchmarks.report import conclude, show
from benchmarks.setting import WEIGHPOINT, arguments, environment

SIZES = (150, 5000)  # a usual program has 500 people
CLIENTS, POSTING_SECONDS = 32, 5
SOMEONE = "sim-00007"

COMMANDS = (
    "simulate --participants {people} --seed 2718 --out events.jsonl",
    "import events.jsonl --dry-run",
    "import events.jsonl",
    f"show {SOMEONE}",
    "imports list",
    "doctor",
    "export --out exported",
    "replay events.jsonl --out replayed",
    "models",
    "train engagement events.jsonl --out trained",
    *(f"report {kind} --out reports" for kind in ("program", "cdc", "trajectories", "backtest")),
    "report outreach --out reports",
    "erase sim-00009 --yes",
)
CALLS = {
    "weighpoint.read": "import weighpoint; weighpoint.read('events.jsonl')",
    "weighpoint.replay": "import weighpoint; weighpoint.replay(weighpoint.read('events.jsonl'))",
}
ROUTES = ("/api/worklist", "/api/participants", f"/api/participants/{SOMEONE}", "/metrics")
PAGES = (
    *("/", "/?q=sim-0004", "/participants", f"/participant?id={SOMEONE}", "/attendance"),
    *(
        "/program",
        "/programs",
        "/program/reports",
        "/models",
        "/upload",
        "/team",
        "/audit",
        "/audit.csv",
    ),
)


def run(folder: Path, *command: str) -> str:
    done = subprocess.run(command, cwd=folder, env=environment(), capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def times(people: int) -> Iterator[tuple[str, float]]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        for command in COMMANDS:
            label = re.sub(r" (events\.jsonl|--(?!dry).*|sim-.*)", "", command)
            words = command.format(people=people).split()
            yield label, seconds(partial(run, folder, WEIGHPOINT, *words))
        for label, code in CALLS.items():
            yield label, seconds(partial(run, folder, sys.executable, "-c", code))
        with served(folder) as manager:
            for path in (*ROUTES, *PAGES):
                get = partial(_get, manager, path)
                yield f"GET {path}", statistics.median(seconds(get) for _ in range(9))
            yield "GET /program/report", seconds(partial(_get, manager, "/program/report"))
            snooze = partial(_snooze, manager)
            yield "POST an action", statistics.median(seconds(snooze) for _ in range(9))
        id = run(folder, WEIGHPOINT, "imports", "list").split()[0]
        yield "imports undo", seconds(partial(run, folder, WEIGHPOINT, "imports", "undo", id))


def _get(client: httpx.Client, path: str) -> None:
    client.get(path).raise_for_status()


def _snooze(client: httpx.Client) -> None:
    first = client.get("/api/worklist?limit=1").json()["participants"][0]["participant_id"]
    action = {"action": "contact", "method": "phone", "outcome": "reached", "days": 7}
    client.post(f"/api/participants/{first}/actions", json=action).raise_for_status()


@contextmanager
def served(folder: Path, role: str = "manager") -> Iterator[httpx.Client]:
    """A client that is signed in as the manager, and has a token of this role."""
    token = run(folder, WEIGHPOINT, "token", "create", "--role", role).split()[0]
    command = [WEIGHPOINT, "serve", "--port", "0"]
    env = environment() | {"PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True) as it:
        try:
            link = next(line for line in it.stdout if "/join/" in line).strip()
            url, headers = link.partition("/join/")[0], {"Authorization": f"Bearer {token}"}
            with httpx.Client(base_url=url, headers=headers, timeout=600) as client:
                csrf = re.search(r'name="csrf_token" value="([^"]+)"', client.get(link).text)[1]
                client.post(link, data={"csrf_token": csrf, "name": "m", "password": token})
                yield client
        finally:
            it.terminate()


def table() -> dict[str, float]:
    for people in SIZES:
        for label, taken in times(people):
            show(f"{label}, {people:,} people", taken, "s")
    return {}


def posting() -> dict[str, float]:
    """One event a request. Any answer but 200 ends the run."""
    with TemporaryDirectory() as name, served(Path(name), "ingest") as feed:
        alone, together, _ = (
            show(f"POST /api/events, {what}", _posts_a_second(feed, clients, people), "a second")
            for what, clients, people in (
                ("one client", 1, 500),
                (f"{CLIENTS} clients", CLIENTS, 500),
                (f"{CLIENTS} clients about one person", CLIENTS, 1),
            )
        )
    return {"posts_together_vs_alone": together / alone}


def _posts_a_second(feed: httpx.Client, clients: int, people: int) -> float:
    today = str(datetime.now(UTC).date())
    enrolled = [
        {"type": "enrolled", "participant_id": f"p{people}-{n}", "time": today}
        for n in range(people)
    ]
    feed.post("/api/events", json=enrolled).raise_for_status()
    numbers, began = count(), time.perf_counter()

    def post(_: int) -> None:
        # The lightest client, since it shares the machine with the server.
        with closing(HTTPConnection(feed.base_url.host, feed.base_url.port)) as connection:
            while time.perf_counter() < began + POSTING_SECONDS:
                who, now = f"p{people}-{next(numbers) % people}", datetime.now(UTC).isoformat()
                event = {"type": "weigh_in", "participant_id": who, "time": now}
                body = json.dumps(event | {"weight": 90, "unit": "kg"}).encode()
                connection.request("POST", "/api/events", body, feed.headers)
                answer = connection.getresponse()
                said = answer.read()
                assert answer.status == 200, said

    with ThreadPoolExecutor(clients) as threads:
        list(threads.map(post, range(clients)))
    return next(numbers) / (time.perf_counter() - began)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (table, posting)}
    chosen, file = arguments(__doc__, list(parts))
    conclude({name: ratio for each in chosen for name, ratio in parts[each]().items()}, file)
