"""Real `weighpoint worker` processes on Kafka, Redis and PostgreSQL, beside their peers."""

import asyncio
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import numpy as np
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from kafka.errors import CoordinatorNotAvailableError

from benchmarks.report import show
from benchmarks.setting import ROOT, WEIGHPOINT, Redis, engine_on, environment, rest, started
from benchmarks.textbook import past_of
from benchmarks.workload import PEOPLE, Line, Program, chunks
from scripts.servers import Kafka, Postgres
from streams.database import jobs, offsets, outbox
from streams.engine.engine import Engine
from streams.kafka.cluster import Cluster
from streams.models.folder import STARTERS

RATE = 1000
_QUIX = [str(ROOT / ".tools/quix/bin/python"), "-P", str(ROOT / "benchmarks/quix.py")]
_SURVEY_SECONDS = 2  # a new worker first reads everyone once


@dataclass
class Running:
    process: subprocess.Popen[bytes]
    cluster: Cluster
    log: Path
    engine: Engine | None = None
    servers: dict[str, int] = field(default_factory=dict)  # their process ids

    def wait_for(self, condition: Callable[[], object], seconds: float = 900) -> None:
        give_up = time.monotonic() + seconds
        while not condition():
            if self.process.poll() is not None or time.monotonic() > give_up:
                raise RuntimeError(f"The consumer did not get there:\n{self.log.read_text()}")
            time.sleep(0.05)

    def stored(self) -> int:
        """How many messages the log accounts for."""
        return sum(offsets.read(self.engine.db).values())

    def mark(self, count: int) -> float:
        """When the peer had handled this many messages."""
        self.wait_for(lambda: f"\n{count} " in self.log.read_text())
        return float(self.log.read_text().split(f"\n{count} ")[1].split()[0])

    def release(self, messages: list[Line]) -> float:
        """Lays a backlog before the paused consumer, so that producing takes no core from it."""
        self.process.send_signal(signal.SIGSTOP)
        produce(self.cluster, messages)
        self.process.send_signal(signal.SIGCONT)
        return time.time()

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


@dataclass
class Stream:
    kafka: Kafka
    program: Program

    def cluster(self) -> Cluster:
        cluster = Cluster(self.kafka.address, f"bench-{uuid4().hex[:8]}")
        cluster.create_topics()
        return cluster

    @contextmanager
    def forwarder(self) -> Iterator[Running]:
        cluster, command = self.cluster(), [sys.executable, "-m", "benchmarks.forwarder"]
        with _running([*command, cluster.servers, cluster.namespace], cluster, {}) as running:
            yield running

    @contextmanager
    def worker(
        self, people: int = PEOPLE, cluster: Cluster | None = None, program: Program | None = None
    ) -> Iterator[Running]:
        cluster = cluster or self.cluster()
        with started(Redis) as redis, started(Postgres) as postgres:
            settings = {"kafka": cluster.servers, "namespace": cluster.namespace}
            settings |= {"store": redis.url, "database": postgres.url}
            named = {f"WEIGHPOINT_{name.upper()}": value for name, value in settings.items()}
            named["WEIGHPOINT_SESSION_SECONDS"] = "60"  # it is paused while a backlog is laid
            with engine_on(**settings) as engine:
                (program or self.program).fill(engine, people)
                if not program:  # last night's work is done, the models' check included
                    jobs.claim(engine.db, jobs.read(engine.db, "check"), time.time())
                    jobs.end(engine.db, "check")
                rest(engine)
                with _running([WEIGHPOINT, "worker", "--metrics-port", "0"], cluster, named) as it:
                    it.engine, it.servers = (
                        engine,
                        {"Redis": redis.pid(), "PostgreSQL": postgres.pid()},
                    )
                    yield it

    def quix_rate(self, lines: list[Line]) -> float:
        """Its clock stops at its last event, before the commit that would make it durable."""
        cluster, pasts = self.cluster(), [past_of(person) for person in self.program.persons]
        pasts = [b"past:" + np.array(each).tobytes() for each in pasts]
        command = [*_QUIX, cluster.servers, cluster.namespace, str(STARTERS)]
        with _running(command, cluster, {}) as peer:
            produce(cluster, [(b"p%d" % n, pasts[n % len(pasts)]) for n in range(PEOPLE)])
            peer.mark(PEOPLE)
            time.sleep(2)  # for its commit
            began = peer.release(lines)
            return len(lines) / (peer.mark(PEOPLE + len(lines)) - began)

    def worker_rate(self, lines: list[Line]) -> float:
        """Its clock stops when every event is in the log, and every alert on its topic."""
        with self.worker() as worker:
            began, db = worker.release(lines), worker.engine.db
            processes = {
                "the worker": worker.process.pid,
                "Kafka": self.kafka.pid(),
            } | worker.servers
            before = {name: cpu_seconds(pid) for name, pid in processes.items()}
            worker.wait_for(lambda: worker.stored() == len(lines))
            worker.wait_for(lambda: not outbox.backlogs(db))
            seconds = time.time() - began
            for name, pid in processes.items():
                show(
                    f"  processor time of {name}",
                    1e6 * (cpu_seconds(pid) - before[name]) / len(lines),
                    "µs an event",
                )
            return len(lines) / seconds

    def waits(self, running: Running, lines: list[Line]) -> list[float]:
        """Seconds from each event to what it put on the alerts topic.

        Backdated events are sent but not timed: their alerts wait `settle_seconds` on purpose.
        Nor are repeated ones, whose answer could be to either copy.
        """
        sent, received = asyncio.run(_converse(running.cluster, lines))
        today = str(self.program.today).encode()
        late = {key for key, line in lines if today not in line}
        late |= {key for key, times in Counter(key for key, _ in lines).items() if times > 1}
        warm = min(sent.values()) + 1
        return [at - sent[key] for key, at in received if key not in late and sent[key] > warm]


@contextmanager
def streaming(program: Program) -> Iterator[Stream]:
    with started(Kafka) as broker:
        yield Stream(broker, program)


def packed(lines: list[Line], per_message: int) -> list[Line]:
    return [
        (some[0][0], b"\n".join(line for _, line in some)) for some in chunks(lines, per_message)
    ]


def cpu_seconds(pid: int) -> float:
    """With that of its children, living or not."""
    with suppress(FileNotFoundError, ProcessLookupError):
        ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        own = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
        return own + sum(cpu_seconds(int(child)) for child in children)
    return 0.0


def percentile_ms(waits: list[float], percent: float) -> float:
    return 1000 * float(np.percentile(waits, percent))


def produce(cluster: Cluster, messages: list[Line]) -> None:
    async def send() -> None:
        async with AIOKafkaProducer(bootstrap_servers=cluster.servers, linger_ms=20) as producer:
            receipts = [await producer.send(cluster.events, value, key) for key, value in messages]
            await asyncio.gather(*receipts)

    asyncio.run(send())


async def _converse(
    cluster: Cluster, lines: list[Line]
) -> tuple[dict[bytes, float], list[tuple[bytes, float]]]:
    """When each person's event was first due to be sent, and when each answer came."""
    sent, received = dict[bytes, float](), list[tuple[bytes, float]]()

    async def listen() -> None:
        async for record in consumer:
            if record.key in sent:
                received.append((record.key, time.perf_counter()))

    async with (
        AIOKafkaProducer(bootstrap_servers=cluster.servers) as producer,
        AIOKafkaConsumer(bootstrap_servers=cluster.servers) as consumer,
    ):
        consumer.assign([TopicPartition(cluster.alerts, p) for p in range(cluster.partitions)])
        await consumer.seek_to_end()
        listening, began = asyncio.create_task(listen()), time.perf_counter()
        for number, (key, line) in enumerate(lines):
            due = began + number / RATE
            await asyncio.sleep(due - time.perf_counter())
            sent.setdefault(key, due)
            await producer.send(cluster.events, line, key)
        heard = -1
        while heard < len(received):
            heard = len(received)
            await asyncio.sleep(1)
        listening.cancel()
    return sent, received


@contextmanager
def _running(command: list[str], cluster: Cluster, settings: dict[str, str]) -> Iterator[Running]:
    env = environment() | settings | {"PYTHONPATH": str(ROOT)}
    with TemporaryDirectory() as folder, (log := Path(folder, "log")).open("w") as out:
        process = subprocess.Popen(command, cwd=folder, env=env, stdout=out, stderr=out)
        try:
            running = Running(process, cluster, log)
            running.wait_for(lambda: "Consuming" in log.read_text())
            with closing(cluster.admin()) as admin:
                running.wait_for(lambda: _is_stable(admin, cluster.namespace))
            time.sleep(_SURVEY_SECONDS)
            yield running
        finally:
            process.kill()
            process.wait()


def _is_stable(admin, group: str) -> bool:
    with suppress(CoordinatorNotAvailableError):  # a new broker has none yet
        return admin.describe_groups([group])[group]["group_state"] == "Stable"
    return False
