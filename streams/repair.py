"""Brings back what was set aside, from its own bytes, the snapshots and Kafka."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import closing, suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from streams import failures, quarantine, snapshot
from streams.archive import Archive
from streams.engine import Engine
from streams.errors import Unreadable, WeighpointError
from streams.events.messages import read_message
from streams.events.parse import Parser
from streams.events.schema import Event
from streams.importing import parser_for
from streams.jobs import Job, unchanged
from streams.monitor.history import Outcome
from streams.store.lists import DAMAGED

if TYPE_CHECKING:
    from streams.kafka.cluster import Cluster


class Repaired(NamedTuple):
    sources: dict[str, list[str]]  # for each participant, where their history came from
    events: int  # set aside before, and applied now


def repair(engine: Engine, archive: Archive, cluster: "Cluster | None") -> Repaired:
    store, parser = engine.store, parser_for(engine.rules, engine.clock())
    failures.examine(engine, engine.watch.survey().unreadable)
    damaged = [id for id, _ in store.listed(DAMAGED, limit=store.count(DAMAGED))]
    sources: dict[str, list[str]] = {id: [] for id in damaged}
    set_aside = quarantine.everything(store)

    for item in set_aside:  # an upgrade may have mended what failed
        id = item.participant_id
        if item.state and id in sources and _absorbed(engine, id, item.state):
            sources[id].append("its own last state")
    wanted = set(damaged)
    for path, _ in archive.snapshots(store):
        with suppress(Unreadable):
            for person in [p for p in (snapshot.people(path) if wanted else ()) if p.id in wanted]:
                if _absorbed(engine, person.id, person.state):
                    sources[person.id].append(f"the snapshot {path.parent.name}")
                    wanted.remove(person.id)
    if cluster and damaged:
        for id in _from_kafka(engine, cluster, parser, sources.keys()):
            sources[id].append("Kafka")
    engine.run(Job(damaged, unchanged, repaired=True))

    applied = 0
    for item in set_aside:
        if item.event:
            try:
                events = read_message(item.event, parser).events
            except Exception:
                continue
            if Outcome.FAILED in engine.apply(events).outcomes:
                continue
            applied += len(events)
        store.delete(quarantine.TABLE, quarantine.key(item))
    while engine.sweep().results:
        pass
    return Repaired(sources, applied)


def _absorbed(engine: Engine, id: str, state: bytes) -> bool:
    try:
        return engine.update([id], partial(snapshot.absorb, state=state)).results.get(id, False)
    except WeighpointError:
        raise
    except Exception:
        return False


def _from_kafka(
    engine: Engine, cluster: "Cluster", parser: Parser, ids: Collection[str]
) -> list[str]:
    """Messages may be keyed wrongly, so every one is read."""
    from streams.kafka.reader import Reader
    from streams.kafka.recovery import announced, recall

    own: defaultdict[str, list[Event]] = defaultdict(list)
    with closing(Reader(cluster, cluster.events)) as reader:
        for message in reader.everything():
            with suppress(Exception):  # such a message is set aside already
                for event in read_message(message.value or b"", parser).events:
                    if event.participant_id in ids:
                        own[event.participant_id].append(event)
    for events in own.values():
        engine.apply(events)
    recall(engine, ids, announced(cluster))
    return list(own)
