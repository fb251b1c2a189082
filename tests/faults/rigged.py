"""`weighpoint` with a fault: `python -m tests.faults.rigged FAULT ARGUMENTS...`."""

import os
import signal
import sys

from streams.store.redis import RedisStore

from streams.delivery import courier
from streams.kafka import app, ingest, publisher
from streams.kafka.cluster import Cluster
from streams.monitor.history import History
from weighpoint.cli import main

POISON_KG = 77.777


def strike(how):
    print(f"Rigged: {fault}", flush=True)
    os.kill(os.getpid(), how)


def around_the_write(before=None, after=None):
    write, struck = RedisStore.write, []

    def rigged(store, writes, *receipt):
        first = receipt and any(":" in name for name in receipt[0].marks) and writes and not struck
        if first:
            struck.append(True)
        if first and before:
            strike(before)
        conflicts = write(store, writes, *receipt)
        if first and after:
            strike(after)
        return conflicts

    RedisStore.write = rigged


def after_part_of_a_history():
    ingest._BYTES_AT_ONCE = 1000  # about ten events
    around_the_write(after=signal.SIGKILL)


def after_the_send():
    RedisStore.sent = lambda *_: strike(signal.SIGKILL)


def before_the_commit():
    async def rigged(*_):
        strike(signal.SIGKILL)

    app._Thread._commit = rigged


def poison(add=History.add):
    """Stands in for a bug that one kind of event brings out."""

    def rigged(history, event, *more):
        if getattr(event, "weight", None) == POISON_KG:
            raise ZeroDivisionError(event.participant_id)
        return add(history, event, *more)

    return rigged


def hurry(connection=Cluster._connection):
    """So that no test waits long for a dead process's claim, or for word that Kafka is away."""
    publisher._LEASE_SECONDS = courier.LEASE_SECONDS = 2
    Cluster._connection = lambda cluster: connection(cluster) | {"bootstrap_timeout_ms": 2_000}


FAULTS = {
    "none": lambda: None,
    "kill before the write": lambda: around_the_write(before=signal.SIGKILL),
    "kill after the write": after_part_of_a_history,
    "kill after the send": after_the_send,
    "kill before the commit": before_the_commit,
    "freeze before the write": lambda: around_the_write(before=signal.SIGSTOP),
    "terminate before the write": lambda: around_the_write(before=signal.SIGTERM),
    "poison": lambda: setattr(History, "add", poison()),
}

if __name__ == "__main__":
    fault = sys.argv.pop(1)
    hurry()
    FAULTS[fault]()
    main()
