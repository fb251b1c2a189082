"""`make soak`: kills workers, Redis and PostgreSQL while a simulated program streams in."""

import argparse
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from hashlib import blake2b
from pathlib import Path
from typing import Any

import msgspec
from kafka import KafkaProducer

from scripts.servers import Kafka, Postgres, Redis
from streams.database import installation, offsets, outbox
from streams.delivery.messages import AlertEvent
from streams.engine.batch import Batch
from streams.engine.engine import Engine
from streams.engine.sweep import catch_up, due_since
from streams.errors import Unavailable
from streams.events.schema import Event
from streams.events.times import day_at
from streams.kafka.cluster import Cluster
from streams.kafka.reader import Reader
from trainers.simulator import people
from weighpoint import wiring
from weighpoint.settings import Settings

# Where it is about noon, so that both runs end on the same day.
ZONE = f"Etc/GMT{datetime.now(UTC).hour - 12:+d}"
EVENTS_A_MESSAGE = 10
BACKFILL_SECONDS = 60  # not the default 15 minutes, which the end would have to wait for


class Workers:
    def __init__(self, folder: Path, settings: dict[str, str]) -> None:
        self._folder, self._started = folder, 0
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("WEIGHPOINT_")}
        self._env = inherited | {
            **{f"WEIGHPOINT_{name.upper()}": value for name, value in settings.items()},
            "WEIGHPOINT_SESSION_SECONDS": "3",
            "WEIGHPOINT_BACKFILL_MINUTES": str(BACKFILL_SECONDS / 60),
            "TMPDIR": str(folder),
        }
        self._running = [self._start(), self._start()]

    def wait_until_consuming(self) -> None:
        def consuming() -> bool:
            for process, log in self._running:
                if process.poll() is not None:
                    raise SystemExit(f"A worker ended by itself:\n{log.read_text()}")
            return all("Consuming" in log.read_text() for _, log in self._running)

        wait(consuming)

    def replace(self, which: int) -> None:
        process, _ = self._running[which]
        process.kill()
        process.wait()
        self._running[which] = self._start()

    def close(self) -> None:
        for process, _ in self._running:
            process.kill()
            process.wait()

    def _start(self) -> tuple[subprocess.Popen[bytes], Path]:
        self._started += 1
        log = self._folder / f"worker-{self._started}.log"
        command = [str(Path(sys.executable).with_name("weighpoint")), "worker", "--metrics-port=0"]
        with log.open("w") as file:
            return subprocess.Popen(command, cwd=self._folder, env=self._env, stderr=file), log


def wait(check: Callable[[], object]) -> None:
    give_up = time.monotonic() + 600
    while True:
        with suppress(Unavailable):  # this process's connections are cut too
            if check():
                return
        if time.monotonic() > give_up:
            raise SystemExit("The workers made no progress for ten minutes.")
        time.sleep(0.2)


def fingerprints(engine: Engine) -> dict[str, tuple[object, ...]]:
    """Each participant's history, fit and open alerts."""
    return {
        each.id: (
            blake2b(msgspec.json.encode(each.history.events())).digest(),
            each.summary,
            sorted(alert.id for alert in each.open_alerts),
        )
        for each in engine.people.everyone()
    }


def opened(stack: ExitStack, **settings: Any) -> Engine:
    engine = stack.enter_context(wiring.opened(Settings(**settings)))
    wiring.store_settings(engine)
    return engine


def soak(events: int, kills: int, seed: int, folder: Path, stack: ExitStack) -> bool:
    kafka, redis, postgres = (
        Kafka(folder / "kafka"),
        Redis(folder / "redis"),
        Postgres(folder / "sql"),
    )
    for server in (redis, postgres, kafka):
        server.start()
        stack.callback(server.remove)
    settings = {"kafka": kafka.address, "store": redis.url, "database": postgres.url}
    settings["timezone"] = ZONE
    cluster = Cluster(kafka.address, "weighpoint")
    cluster.create_topics()
    producer = stack.enter_context(closing(KafkaProducer(bootstrap_servers=kafka.address)))
    encoder = msgspec.json.Encoder()
    site, calm = opened(stack, **settings), opened(stack, store=f"{folder}/calm.db", timezone=ZONE)
    workers = stack.enter_context(closing(Workers(folder, settings)))

    def stored() -> int:
        return sum(offsets.read(site.db).values())

    chance, began, killed = random.Random(seed), time.monotonic(), Counter[str]()
    cohort = people(events, seed, day_at(time.time(), ZONE) - 1, intake_days=365)
    sent = messages = mid_stream = 0
    for kill in range(1, kills + 1):
        histories: list[list[Event]] = []
        while sent < events * kill / kills:
            histories.append(next(cohort)[1])
            sent += len(histories[-1])
        calm.apply(Batch([event for history in histories for event in history]))
        workers.wait_until_consuming()
        for history in histories:
            for begin in range(0, len(history), EVENTS_A_MESSAGE):
                lines = encoder.encode_lines(history[begin : begin + EVENTS_A_MESSAGE])
                producer.send(cluster.events, lines, history[0].participant_id.encode())
                messages += 1
        producer.flush()
        # Most kills fall among the batches, and some among the waits and sends that follow.
        time.sleep(chance.expovariate(4))
        wait(lambda: installation.read(site.db))
        mid_stream += stored() < messages
        killed[victim := chance.choice(["a worker", "a worker", "Redis", "PostgreSQL"])] += 1
        if victim == "a worker":
            workers.replace(chance.randrange(2))
        else:
            server = redis if victim == "Redis" else postgres
            server.stop(signal.SIGKILL)
            if server is redis and chance.random() < 0.5:  # it comes back empty
                shutil.rmtree(redis.folder / "appendonlydir")
            server.start()
        print(f"Kill {kill}, of {victim}: {sent:,} events sent", file=sys.stderr)

    wait(lambda: stored() == messages)
    ended = time.time() + BACKFILL_SECONDS + 1
    wait(lambda: (installation.read(site.db).read_to or 0) > ended)
    wait(lambda: not due_since(site, ended) and not outbox.backlogs(site.db))
    minutes = (time.monotonic() - began) / 60
    catch_up(calm)

    expected, found = fingerprints(calm), fingerprints(site)
    histories_off, fits_off, alerts_off = (
        sum(id not in found or found[id][part] != own[part] for id, own in expected.items())
        for part in range(3)
    )
    alerts = {alert.id for each in calm.people.everyone() for alert in each.open_alerts}
    with closing(Reader(cluster, cluster.alerts)) as reader:
        told = Counter(
            msgspec.json.decode(each, type=AlertEvent).id for each in reader.everything()
        )
    print(
        f"{sent:,} simulated events of {len(expected):,} participants in {messages:,} messages; "
        f"{kills} kills {dict(killed)}, {mid_stream} of them with messages unread; "
        f"{minutes:.1f} minutes\n"
        f"participants who differ from the undisturbed run: {histories_off} in history, "
        f"{fits_off} in fit, {alerts_off} in open alerts\n"
        f"open alerts: {len(alerts):,}; never delivered: {len(alerts - told.keys())}; "
        f"delivered again under the same id: {sum(count > 1 for count in told.values())}; "
        f"other alerts delivered: {len(told.keys() - alerts)}"
    )
    if differing := sorted(id for id in expected | found if expected.get(id) != found.get(id)):
        print("The first who differ:", *differing[:10])
    return not differing and alerts == told.keys()


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--events", type=int, default=1_000_000)
    arguments.add_argument("--kills", type=int, default=50)
    arguments.add_argument("--seed", type=int, default=0)
    given = arguments.parse_args()
    home = Path(tempfile.mkdtemp(prefix="weighpoint-soak-"))
    print(f"Its stores, topics and logs are in {home}, and stay if it fails.", file=sys.stderr)
    with ExitStack() as servers:
        if not soak(given.events, given.kills, given.seed, home, servers):
            sys.exit(1)
    shutil.rmtree(home)
