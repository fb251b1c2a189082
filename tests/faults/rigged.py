"""`weighpoint` with a fault: `python -m tests.faults.rigged FAULT ARGUMENTS...`."""

import os
import signal
import sys

from streams.database import commit, outbox
from streams.delivery import courier
from streams.engine import room, sweep
from streams.kafka import internals, publisher
from streams.kafka.cluster import Cluster
from streams.monitor.history import add
from streams.runtime.upkeep import Upkeep
from weighpoint.cli import main

POISON_KG = 77.777


def strike(how):
    print(f"Rigged: {fault}", flush=True)
    os.kill(os.getpid(), how)


def around_the_write(before=None, after=None):
    """`after` falls between the commit and the write of states."""
    write, struck = commit.write, []

    def rigged(db, changes):
        first = changes.advance and changes.rows and not struck
        if first:
            struck.append(True)
        if first and before:
            strike(before)
        number = write(db, changes)
        if first and after:
            strike(after)
        return number

    commit.write = rigged


def after_part_of_a_history():
    room.MOST_PEOPLE = room.ENOUGH_PEOPLE = 6  # so the first batch has about ten events
    around_the_write(after=signal.SIGKILL)


def after_the_send(sent=outbox.sent):
    def rigged(db, messages):
        if messages[0].queue == outbox.ALERTS_QUEUE:
            strike(signal.SIGKILL)
        sent(db, messages)

    outbox.sent = rigged


def before_the_commit():
    async def rigged(*_):
        strike(signal.SIGKILL)

    internals._Thread._commit = rigged


def poison(entries_of=add.entries_of):
    """Stands in for a bug that one kind of event brings out."""

    def rigged(events, *more):
        for event in events:
            if getattr(event, "weight", None) == POISON_KG:
                raise ZeroDivisionError(event.participant_id)
        return entries_of(events, *more)

    return rigged


def hurry(connection=Cluster._connection):
    """So that no test waits long for a dead process's claim, or for word that Kafka is away."""
    publisher._LEASE_SECONDS = courier.LEASE_SECONDS = sweep.LEASE_SECONDS = 2
    Cluster._connection = lambda cluster: connection(cluster) | {"bootstrap_timeout_ms": 2_000}


FAULTS = {
    "none": lambda: None,
    "no upkeep survey": lambda: setattr(Upkeep, "survey", lambda _: None),
    "kill before the write": lambda: around_the_write(before=signal.SIGKILL),
    "kill after the write": after_part_of_a_history,
    "kill after the send": after_the_send,
    "kill before the commit": before_the_commit,
    "freeze before the write": lambda: around_the_write(before=signal.SIGSTOP),
    "terminate before the write": lambda: around_the_write(before=signal.SIGTERM),
    "poison": lambda: setattr(add, "entries_of", poison()),
}

if __name__ == "__main__":
    fault = sys.argv.pop(1)
    hurry()
    FAULTS[fault]()
    main()
