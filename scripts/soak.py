"""`make soak`: kills workers at random while a simulated program streams in, then checks it all."""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from hashlib import blake2b
from pathlib import Path

import msgspec
from kafka import KafkaProducer
from streams.kafka.queues import ALERTS_QUEUE
from streams.store import lists, open_store, progress
from streams.store.contract import Store
from streams.store.people import everyone

from scripts.servers import Kafka, Redis
from streams.delivery.messages import AlertEvent
from streams.engine import Engine
from streams.events.schema import Event
from streams.events.times import day_at
from streams.kafka.cluster import Cluster
from streams.kafka.reader import Reader
from streams.models.scorer import Models
from streams.monitor.rules import rules_for
from trainers.simulator import people

# Where it is about noon, so that both runs end on the same day.
ZONE = f"Etc/GMT{datetime.now(UTC).hour - 12:+d}"
EVENTS_A_MESSAGE = 10


class Workers:
    def __init__(self, folder: Path, cluster: Cluster, store: str) -> None:
        self._folder, self._started = folder, 0
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("WEIGHPOINT_")}
        self._env = inherited | {
            "WEIGHPOINT_KAFKA": cluster.servers,
            "WEIGHPOINT_STORE": store,
            "WEIGHPOINT_TIMEZONE": ZONE,
            "WEIGHPOINT_SESSION_SECONDS": "3",
            "WEIGHPOINT_SETTLE_SECONDS": "0.5",
            "WEIGHPOINT_SNAPSHOT_MINUTES": "1",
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


def wait(check: Callable[[], bool]) -> None:
    give_up = time.monotonic() + 600
    while not check():
        if time.monotonic() > give_up:
            raise SystemExit("The workers made no progress for ten minutes.")
        time.sleep(0.2)


def fingerprints(store: Store) -> dict[str, tuple[object, ...]]:
    """Each participant's history, fit and open alerts."""
    return {
        each.id: (
            blake2b(msgspec.json.encode(each.history.events())).digest(),
            each.summary,
            sorted(alert.id for alert in each.open_alerts),
        )
        for each in everyone(store)
    }


def stored(store: Store) -> float:
    return sum(n for name, n in store.marks().items() if name.startswith(progress.OFFSET))


def soak(events: int, kills: int, seed: int, folder: Path, stack: ExitStack) -> bool:
    kafka, redis = Kafka(folder / "kafka"), Redis(folder / "redis")
    for server in (redis, kafka):
        server.start()
        stack.callback(server.stop)
    cluster = Cluster(kafka.address, "weighpoint")
    cluster.create_topics()
    producer = KafkaProducer(bootstrap_servers=kafka.address, transactional_id="soak")
    stack.callback(producer.close)
    producer.init_transactions()
    encoder, topic = msgspec.json.Encoder(), Reader(cluster, cluster.events)
    stack.callback(topic.close)
    store = stack.enter_context(closing(open_store(redis.url, cluster.namespace)))
    calm = Engine(open_store(str(folder / "calm.db"), ""), rules_for(timezone=ZONE), Models())
    workers = stack.enter_context(closing(Workers(folder, cluster, redis.url)))

    chance, began = random.Random(seed), time.monotonic()
    cohort = people(events, seed, day_at(time.time(), ZONE) - 1, intake_days=365)
    sent = messages = mid_stream = 0
    for kill in range(1, kills + 1):
        histories: list[list[Event]] = []
        while sent < events * kill / kills:
            histories.append(next(cohort)[1])
            sent += len(histories[-1])
        calm.apply([event for history in histories for event in history])
        workers.wait_until_consuming()
        # A pause of the sender halfway through a history would be judged, rightly, as an absence.
        producer.begin_transaction()
        for history in histories:
            for begin in range(0, len(history), EVENTS_A_MESSAGE):
                lines = encoder.encode_lines(history[begin : begin + EVENTS_A_MESSAGE])
                producer.send(cluster.events, lines, history[0].participant_id.encode())
                messages += 1
        producer.commit_transaction()
        # Most kills fall among the batches, and some among the deadlines and sends that follow.
        time.sleep(chance.expovariate(2))
        mid_stream += stored(store) < sum(topic.end_offsets().values())
        workers.replace(chance.randrange(2))
        print(f"Kill {kill}: {sent:,} events sent", file=sys.stderr)

    ended = time.time() + 1
    wait(lambda: (progress.watermark(store.marks()) or 0) > ended)
    wait(lambda: stored(store) == sum(topic.end_offsets().values()))
    ended = time.time() + 1
    wait(lambda: not store.count(lists.DUE, ended) and not store.backlog(ALERTS_QUEUE)[0])
    minutes = (time.monotonic() - began) / 60
    while calm.sweep().results:
        pass

    expected, found = fingerprints(calm.store), fingerprints(store)
    histories_off, fits_off, alerts_off = (
        sum(id not in found or found[id][part] != own[part] for id, own in expected.items())
        for part in range(3)
    )
    alerts = {alert.id for each in everyone(calm.store) for alert in each.open_alerts}
    with closing(Reader(cluster, cluster.alerts)) as reader:
        told = Counter(
            msgspec.json.decode(each.value or b"", type=AlertEvent).id
            for each in reader.everything()
        )
    print(
        f"{sent:,} simulated events of {len(expected):,} participants in {messages:,} messages; "
        f"{kills} kills, {mid_stream} of them with messages unread; {minutes:.1f} minutes\n"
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
