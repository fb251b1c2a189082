"""The slower measurements: a deep backlog, a morning of deadlines, and replay."""

import json
import resource
import subprocess
import time
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from streams.store import lists

from benchmarks.report import conclude, show
from benchmarks.setting import arguments, started
from benchmarks.stream import RATE, WEIGHPOINT, Stream, packed, percentile_ms, produce
from benchmarks.workload import PEOPLE, Person, Program
from scripts.servers import Kafka, Redis

BACKLOG, DEADLINES = 1_000_000, 200_000
ZHOU_PEOPLE, ZHOU_READINGS = 2520, 121


def backlog(program: Program) -> dict[str, float]:
    """Half of it is one event a message, and half is a hundred."""
    with started(Kafka) as broker, started(Redis) as redis:
        stream, waiting = Stream(broker, redis, program), 0
        cluster = stream.cluster()
        for turn in range(BACKLOG // PEOPLE):
            messages = packed(program.day(0, PEOPLE, seed=turn), 100 if turn % 2 else 1)
            produce(cluster, messages)
            waiting += len(messages)
        with stream.worker(cluster=cluster) as worker:
            began, done = time.time(), worker.stored() / waiting
            worker.wait_for(lambda: worker.stored() == waiting)
            show("backlog, worked off at", BACKLOG * (1 - done) / (time.time() - began), "events/s")
            return {"backlog_peak_mb": show("  the worker's peak", worker.peak_megabytes(), "MB")}


def morning(program: Program) -> dict[str, float]:
    """New events arrive while every deadline is overdue."""
    with started(Kafka) as broker, started(Redis) as redis:
        stream, due = Stream(broker, redis, program), time.time() - 1
        lines = program.day(0, DEADLINES, 8 * RATE)
        with stream.worker(DEADLINES, due) as worker:
            began, overdue = time.time(), worker.store.count(lists.DUE, due)
            waits = stream.waits(worker, lines)
            show("deadlines overdue when the events began", overdue, "")
            show("  and when they ended", worker.store.count(lists.DUE, due), "")
            worker.wait_for(lambda: not worker.store.count(lists.DUE, due))
            show("  cleared at", overdue / (time.time() - began), "a second")
    show(f"  event to alert meanwhile, median of {len(waits)}", percentile_ms(waits, 50), "ms")
    show("  99th percentile", percentile_ms(waits, 99), "ms")
    return {}


def replay(_: Program) -> dict[str, float]:
    small, large = (replay_seconds(people) for people in (ZHOU_PEOPLE, 10 * ZHOU_PEOPLE))
    return {"growth_replay": large / small}


def replay_seconds(people: int) -> float:
    with TemporaryDirectory() as folder:
        write_history(file := Path(folder, "events.jsonl"), people)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = [WEIGHPOINT, "replay", str(file), "--out", folder]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return show(f"replay of {people * ZHOU_READINGS:,} readings", seconds, "s of CPU")


def write_history(file: Path, people: int) -> None:
    """People join over a year, and each weighs in for about half of one."""
    with file.open("w") as out:
        for number in range(people):
            person = Person(number, ZHOU_READINGS, date(2025, 1, 1) + timedelta(number % 365))
            print(msgspec.json.encode(person.enrolment(number)).decode(), file=out)
            for day in person.days:
                event = {"type": "weigh_in"} | person.weigh_in(f"p{number}", day)
                print(json.dumps(event), file=out)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (backlog, morning, replay)}
    chosen, file = arguments(__doc__, list(parts))
    program, ratios = Program(datetime.now(UTC).date()), {}
    for name in chosen:
        ratios |= parts[name](program)
    conclude(ratios, file)
