"""Slow measurements: a deep backlog, a midnight under load, a million people, a replay."""

import time
from datetime import UTC, datetime, timedelta

from sqlalchemy import text

from benchmarks.batch_work import ZHOU_PEOPLE, replay_seconds
from benchmarks.report import conclude, show
from benchmarks.setting import ROOT, arguments
from benchmarks.stream import RATE, packed, percentile_ms, produce, streaming
from benchmarks.worklist import page_ms
from benchmarks.workload import PEOPLE, Program, chunks
from streams.database import installation, outbox, surveys
from streams.engine.sweep import due_since

BACKLOG, SLEEPERS, MILLION, MILLION_READINGS = 1_000_000, 200_000, 1_000_000, 30


def backlog(program: Program) -> dict[str, float]:
    """Half of it is one event a message, and half is a hundred."""
    with streaming(program) as stream:
        cluster, waiting = stream.cluster(), 0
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
    """New events arrive while everyone's midnight is overdue."""
    lines, yesterday = program.day(0, SLEEPERS, 3 * RATE), Program(program.today - timedelta(1))
    with streaming(program) as stream, stream.worker(SLEEPERS, program=yesterday) as worker:
        engine, began = worker.engine, time.time()
        assert due_since(engine, began), "midnight was over before the events began"
        waits = stream.waits(worker, lines)
        worker.wait_for(lambda: not due_since(engine, began))
    show(f"event to alert during midnight, median of {len(waits)}", percentile_ms(waits, 50), "ms")
    show("  99th percentile", percentile_ms(waits, 99), "ms")
    return {}


def million(program: Program) -> dict[str, float]:
    """A real worker finds a million people whose midnight is due. Then each of them weighs in."""
    yesterday = Program(program.today - timedelta(1), MILLION_READINGS, readings_a_row=1000)
    with streaming(program) as stream, stream.worker(MILLION, program=yesterday) as worker:
        engine, db, began = worker.engine, worker.engine.db, time.time()
        worker.wait_for(lambda: surveys.stored(installation.read(db)).people)
        show(f"the survey of {MILLION:,} people", (surveyed := time.time()) - began, "s")
        worker.wait_for(lambda: not due_since(engine, began) and not outbox.backlogs(db), 3600)
        show("their midnight, with its messages sent", time.time() - surveyed, "s")

        lines, seconds = yesterday.day(1, MILLION, MILLION), 0.0
        for part in chunks(lines, MILLION // 5):  # a longer pause would end the worker's session
            expected, released = worker.stored() + len(part), worker.release(part)
            worker.wait_for(lambda n=expected: worker.stored() == n and not outbox.backlogs(db))
            seconds += time.time() - released
        show("a weigh-in from each", seconds, "s")
        show("the worker's peak", worker.peak_megabytes(), "MB")
        show("Redis", engine.people.store.server_info()["used_memory"] / 1e6, "MB")
        show("PostgreSQL", db.value(text("SELECT pg_database_size('postgres')")) / 1e6, "MB")
        for page, milliseconds in page_ms(engine).items():
            show(f"the worklist of {page}", milliseconds, "ms")
    return {}


def replay(_: Program) -> dict[str, float]:
    small, large = (replay_seconds(ROOT, people) for people in (ZHOU_PEOPLE, 10 * ZHOU_PEOPLE))
    return {"growth_replay": large / small}


if __name__ == "__main__":
    parts = {part.__name__: part for part in (backlog, morning, million, replay)}
    chosen, file = arguments(__doc__, list(parts))
    program, ratios = Program(datetime.now(UTC).date()), {}
    for name in chosen:
        ratios |= parts[name](program)
    conclude(ratios, file)
