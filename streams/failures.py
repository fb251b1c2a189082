"""When a batch fails: finds the state or the event at fault, and lets the rest through."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from streams.jobs import Applied, Batch, Job, unchanged
from streams.monitor.history import History, Outcome
from streams.monitor.participant import Participant
from streams.quarantine import SetAside, cause
from streams.store.contract import Receipt
from streams.store.lists import DAMAGED

if TYPE_CHECKING:
    from streams.engine import Engine


def apply_around(engine: "Engine", batch: Batch) -> Applied:
    events = batch.events
    examine(engine, list({event.participant_id for event in events}))
    applied = Applied([Outcome.FAILED] * len(events), [])

    def attempt(places: Sequence[int]) -> None:
        receipt = Receipt(expects=batch.receipt.expects)
        some = Batch([events[place] for place in places], receipt, batch.settle)
        outcomes, changes = some.applied(engine.run(engine.job_for(some)))
        applied.changes.extend(changes)
        for place, outcome in zip(places, outcomes, strict=True):
            applied.outcomes[place] = outcome

    failed = [
        SetAside(events[i].participant_id, cause(error), event=msgspec.json.encode(events[i]))
        for i, error in engine.quarantine.search(range(len(events)), attempt)
    ]
    if failed:
        engine.quarantine.keep(failed)
    engine.store.write([], batch.receipt)
    return applied


def examine(engine: "Engine", ids: Sequence[str]) -> None:
    """Sets aside any of these whose stored state cannot be read or assessed."""

    def rehearse(some: Sequence[str]) -> None:
        found = [Participant.unpack(each.state) for each in engine.store.load(some) if each]
        for participant in found:
            participant.history.events()
        engine.assess(found, engine.clock(), np.ones(len(found), bool), None)

    engine.store.check_format()
    if unsound := dict(engine.quarantine.search(ids, rehearse)):
        # If an empty state fails as well, the fault is not theirs, and this raises.
        engine.run(Job(list(unsound), unchanged, unsound=unsound))


def stand_in(engine: "Engine", participant_id: str) -> Participant:
    """The empty participant who takes the place of a state that is set aside."""
    engine.store.check_format()  # what a newer version wrote is not damage
    # Nobody knows which lists they were in, so they are taken out of every one.
    anywhere = dict.fromkeys([*engine.store.list_names(), DAMAGED], math.nan)
    return Participant(History(participant_id, engine.rules.timezone), listings=anywhere)
