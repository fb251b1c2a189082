"""Work that is not a stream: a replay, a midnight, and revising one person's whole history."""

import json
import time
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from msgspec.structs import replace

from benchmarks import release
from benchmarks.report import show
from benchmarks.rig import Rig
from benchmarks.setting import ROOT, on_redis, on_sqlite, rest, started
from benchmarks.workload import PEOPLE, Person, Program
from scripts.servers import Redis
from streams.engine.batch import Batch
from streams.monitor.history.add import Outcome

ZHOU_PEOPLE, ZHOU_READINGS = 2520, 121


def against_release(program: Program) -> dict[str, float]:
    with release.checked_out() as source:
        replays = [replay_seconds(each, ZHOU_PEOPLE) for each in (source, ROOT)]
        with started(Redis) as redis:
            before = float(release.run(source, release.MIDNIGHT, redis.url))
    with on_redis() as engine:
        rig = Rig(engine, program, PEOPLE)
        rest(engine)
        now = rig.midnight_seconds()
    show(f"midnight at {release.COMMIT}", PEOPLE / before, "people/s")
    show("midnight", PEOPLE / now, "people/s")
    return {"replay_vs_release": replays[0] / replays[1], "midnight_vs_release": before / now}


def replay_seconds(source: Path, people: int) -> float:
    """The whole command, from its start to its written tables."""
    with TemporaryDirectory() as folder:
        write_history(file := Path(folder, "events.jsonl"), people)
        began = time.perf_counter()
        release.run(source, release.COMMAND, "replay", file, "--out", folder, cwd=folder)
        seconds = time.perf_counter() - began
    whose = "" if source == ROOT else f" at {release.COMMIT}"
    return show(f"replay of {people * ZHOU_READINGS:,} readings{whose}", seconds, "s")


def write_history(file: Path, people: int) -> None:
    """People join over a year, and each weighs in for about half of one."""
    with file.open("w") as out:
        for number in range(people):
            person = Person(number, ZHOU_READINGS, date(2025, 1, 1) + timedelta(number % 365))
            print(msgspec.json.encode(person.enrolment(number)).decode(), file=out)
            for day in person.days:
                event = {"type": "weigh_in"} | person.weigh_in(f"p{number}", day)
                print(json.dumps(event), file=out)


def revising(program: Program) -> dict[str, float]:
    few, many = (_revision_seconds(program, readings) for readings in (730, 7300))
    return {"growth_revising": many / few}


def _revision_seconds(program: Program, readings: int) -> float:
    past = [replace(e, participant_id="p0") for e in Person(0, readings, program.today).past]
    revised = [replace(event, weight=event.weight + 1, revision=1) for event in past]
    with on_sqlite() as engine:
        engine.apply(Batch(past))
        began = time.perf_counter()
        outcomes = engine.apply(Batch(revised)).outcomes
        seconds = time.perf_counter() - began
    assert set(outcomes) == {Outcome.CORRECTED}
    return show(f"revising {readings:,} readings of one person", seconds, "s")
