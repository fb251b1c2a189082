"""Measures the engine and a worker beside their baselines. docs/performance.md has the method."""

import statistics
import time
from datetime import UTC, datetime
from typing import NamedTuple

from benchmarks.batch_work import against_release, revising
from benchmarks.report import conclude, show
from benchmarks.rig import Rig
from benchmarks.setting import Redis, arguments, on_redis, on_sqlite, rest, started
from benchmarks.stream import RATE, percentile_ms, streaming
from benchmarks.textbook import Textbook
from benchmarks.worklist import page_ms
from benchmarks.workload import PEOPLE, READINGS, Program
from streams.engine import sweep
from streams.engine.engine import Engine
from streams.state.redis import Redis as RedisStore

DAYS, ROUNDS, TRIALS = 3, 10, 3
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


def trial(name: str, engine: Engine, program: Program, people: int, days: int) -> Trial:
    empty = _memory(engine)
    rig = Rig(engine, program, people)
    rest(engine)
    began = time.perf_counter()
    sweep.keep_survey(engine)
    surveying = time.perf_counter() - began
    pages = page_ms(engine)  # first, since the events empty the list of the silent
    result = Trial(rates(name, rig, days=days), pages, (_memory(engine) - empty) / people)
    show("  a survey of everyone", 1e6 * surveying / people, "µs a person")
    for page, milliseconds in result.pages.items():
        show(f"  the worklist of {page}", milliseconds, "ms")
    return result


def _memory(engine: Engine) -> int:
    if not isinstance(store := engine.people.store, RedisStore):
        return 0
    info = store.server_info()
    return info["used_memory"] - info["mem_not_counted_for_evict"]


def stores(program: Program) -> dict[str, float]:
    """Growth is that of the store, and of the page, on which it is worst."""
    baseline, ratios, dearer_event, dearer_page = textbook(program), {}, [], []
    for name, opened in (("Redis", on_redis), ("SQLite", on_sqlite)):
        with opened() as engine:
            small = trial(name, engine, program, PEOPLE, DAYS)
        with opened() as engine:
            large = trial(name, engine, program, 10 * PEOPLE, days=1)
        ratios[f"{name.lower()}_vs_textbook"] = statistics.median(small.rates) / baseline
        # First rounds, in which both meet everyone anew, and so change as many alerts.
        growth = small.rates[0] / large.rates[0]
        dearer_event.append(show(f"an event on {name}, at ten times the people", growth, "times"))
        dearer_page += [large.pages[page] / small.pages[page] for page in small.pages]
        if name == "Redis":
            ratios["redis_bytes_per_participant"] = small.bytes_each
    return ratios | {"growth_participants": max(dearer_event), "growth_worklist": max(dearer_page)}


def history(program: Program) -> dict[str, float]:
    medians = []
    for each in (program, Program(program.today, 10 * READINGS, distinct=200)):
        with on_redis() as engine:
            rig = Rig(engine, each, _LONG_HISTORIES)
            rest(engine)
            daily = rates(f"Redis, {each.readings:,} readings each", rig, _LONG_HISTORIES)
            medians.append(statistics.median(daily))
    return {"growth_history": medians[0] / medians[1]}


def peer(program: Program) -> dict[str, float]:
    # A worker runs on the real clock, so every round is today's.
    lines = [line for seed in range(ROUNDS) for line in program.day(0, PEOPLE, seed=seed)]
    ours, theirs = [], []
    with streaming(program) as stream:
        for _ in range(TRIALS):
            theirs.append(show("Quix Streams, tuned", stream.quix_rate(lines), "events/s"))
            ours.append(show("worker", stream.worker_rate(lines), "events/s"))
    return {"worker_vs_quix": statistics.median(ours) / statistics.median(theirs)}


def latency(program: Program) -> dict[str, float]:
    lines, p99 = program.day(0, PEOPLE, LATENCY_SECONDS * RATE), []
    with streaming(program) as stream:
        with stream.forwarder() as running:
            stream.waits(running, lines)  # warms the broker's JVM
        for name, consumer in (("forwarder", stream.forwarder()), ("worker", stream.worker())):
            with consumer as running:
                waits = stream.waits(running, lines)
            show(f"{name}, median of {len(waits):,} waits", percentile_ms(waits, 50), "ms")
            p99.append(show(f"{name}, 99th percentile", percentile_ms(waits, 99), "ms"))
    return {"p99_vs_passthrough": p99[1] / p99[0]}


if __name__ == "__main__":
    parts = {f.__name__: f for f in (stores, history, peer, latency, against_release, revising)}
    chosen, file = arguments(__doc__, list(parts))
    program, ratios = Program(datetime.now(UTC).date()), {}
    for name in chosen:
        ratios |= parts[name](program)
    conclude(ratios, file)
