"""Measures the engine and a worker beside their baselines. docs/performance.md has the method."""

import statistics
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from streams.store.contract import Store
from streams.store.redis import RedisStore
from streams.store.sqlite import SqliteStore

from benchmarks.report import conclude, show
from benchmarks.rig import Rig
from benchmarks.setting import arguments, started
from benchmarks.stream import RATE, Stream, percentile_ms
from benchmarks.textbook import Textbook
from benchmarks.worklist import page_ms
from benchmarks.workload import PEOPLE, READINGS, Program
from scripts.servers import Kafka, Redis

DAYS = 3
LATENCY_SECONDS = 12
_TEXTBOOK_EVENTS = 1500
_LONG_HISTORIES = 4096


def textbook(program: Program) -> float:
    with started(Redis) as redis:
        baseline, daily = Textbook(redis.url), []
        baseline.fill(program, PEOPLE)
        for day in range(DAYS):
            lines, began = program.day(day, PEOPLE, _TEXTBOOK_EVENTS), time.perf_counter()
            for _, line in lines:
                baseline.handle(line)
            daily.append(len(lines) / (time.perf_counter() - began))
    return show("textbook design on Redis", statistics.median(daily), "events/s")


def rates(name: str, rig: Rig, events: int = PEOPLE, days: int = DAYS) -> list[float]:
    daily = [events / rig.seconds(rig.next_day(events)) for _ in range(days)]
    show(f"engine on {name}, {rig.people:,} people", statistics.median(daily), "events/s")
    return daily


class Trial(NamedTuple):
    rates: list[float]
    pages: dict[str, float]
    bytes_each: float


@contextmanager
def on_redis() -> Iterator[Store]:
    with started(Redis) as redis, closing(RedisStore(redis.url, "weighpoint")) as store:
        yield store


@contextmanager
def on_sqlite() -> Iterator[Store]:
    with TemporaryDirectory() as folder, closing(SqliteStore(Path(folder, "store.db"))) as store:
        yield store


def trial(name: str, store: Store, program: Program, people: int, days: int) -> Trial:
    empty = _memory(store)
    rig = Rig(store, program, people)
    bytes_each = (_memory(store) - empty) / people
    began = time.perf_counter()
    rig.engine.watch.survey()
    surveying = time.perf_counter() - began
    pages = page_ms(rig)  # first, since the events empty the list of the silent
    result = Trial(rates(name, rig, days=days), pages, bytes_each)
    show("  a survey of everyone", 1e6 * surveying / people, "µs a person")
    for page, milliseconds in result.pages.items():
        show(f"  the worklist of {page}", milliseconds, "ms")
    return result


def _memory(store: Store) -> int:
    if not isinstance(store, RedisStore):
        return 0
    info = store.server_info()
    return info["used_memory"] - info["mem_not_counted_for_evict"]  # the log's buffer


def stores(program: Program, baseline: float) -> dict[str, float]:
    """Growth is that of the store, and of the page, on which it is worst."""
    ratios, dearer_event, dearer_page = {}, [], []
    for name, opened in (("Redis", on_redis), ("SQLite", on_sqlite)):
        with opened() as store:
            small = trial(name, store, program, PEOPLE, DAYS)
        with opened() as store:
            large = trial(name, store, program, 10 * PEOPLE, days=1)
        ratios[f"{name.lower()}_vs_textbook"] = statistics.median(small.rates) / baseline
        growth = small.rates[0] / large.rates[0]
        dearer_event.append(show(f"an event on {name}, at ten times the people", growth, "times"))
        dearer_page += [large.pages[page] / small.pages[page] for page in small.pages]
        if name == "Redis":
            ratios["redis_bytes_per_participant"] = small.bytes_each
    return ratios | {"growth_participants": max(dearer_event), "growth_worklist": max(dearer_page)}


def history(program: Program, _: float) -> dict[str, float]:
    medians = []
    for each in (program, Program(program.today, 10 * READINGS, distinct=200)):
        with on_redis() as store:
            rig = Rig(store, each, _LONG_HISTORIES)
            daily = rates(f"Redis, {each.readings:,} readings each", rig, _LONG_HISTORIES)
            medians.append(statistics.median(daily))
    return {"growth_history": medians[0] / medians[1]}


def kafka(program: Program, baseline: float) -> dict[str, float]:
    # A worker runs on the real clock, so all three rounds are today's.
    lines = [line for seed in range(DAYS) for line in program.day(0, PEOPLE, seed=seed)]
    with started(Kafka) as broker, started(Redis) as redis:
        stream = Stream(broker, redis, program)
        stream.noop_rate(lines[:PEOPLE])  # warms the broker's JVM
        noop = show("Faust agent that does nothing", stream.noop_rate(lines), "messages/s")
        single = show("worker, one event a message", stream.worker_rate(lines, 1), "events/s")
        packed = show("worker, 100 events a message", stream.worker_rate(lines, 100), "events/s")
        p99 = []
        for name, consumer in (("forwarder", stream.agent("forward")), ("worker", stream.worker())):
            with consumer as running:
                waits = stream.waits(running, lines[: LATENCY_SECONDS * RATE])
            show(f"{name}, median of {len(waits):,} waits", percentile_ms(waits, 50), "ms")
            p99.append(show(f"{name}, 99th percentile", percentile_ms(waits, 99), "ms"))
    return {
        "kafka_vs_noop_faust": single / noop,
        "kafka_packed_vs_textbook": packed / baseline,
        "p99_vs_passthrough": p99[1] / p99[0],
    }


if __name__ == "__main__":
    parts = {part.__name__: part for part in (stores, history, kafka)}
    chosen, file = arguments(__doc__, list(parts))
    program = Program(datetime.now(UTC).date())
    baseline, ratios = textbook(program), {}
    for name in chosen:
        ratios |= parts[name](program, baseline)
    conclude(ratios, file)
