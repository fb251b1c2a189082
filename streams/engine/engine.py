"""Every change to a participant comes this way: `load`, then `draft`, then `write`.

To follow an event, start at `Engine._apply`, which takes those three in turn. `apply` calls it, and
finds the culprit if it fails. `overlap.py` takes the same three for many batches in a row.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from streams import metrics
from streams.database import commit, surveys
from streams.database.installation import Installation
from streams.engine import failures
from streams.engine.batch import Applied, Batch
from streams.engine.changes import Changes
from streams.errors import Collision
from streams.monitor.day import Day
from streams.monitor.decide import Caution
from streams.monitor.history.add import ERASED, OUTCOMES, News
from streams.monitor.history.thinning import needs_whole, thin
from streams.monitor.ragged import NONE, Ints
from streams.monitor.rules.rule import Risk
from streams.monitor.states import States
from streams.monitor.step import Scorer, days_at, no_models, step
from streams.state.embedded import Embedded
from streams.state.packing import Patches
from streams.state.people import Loaded, People, Situation
from streams.state.store import Save

# A watermark older than this means that the workers are behind, and alerts wait.
BEHIND_SECONDS = 60.0
_MOST_PEOPLE, _USUAL_BYTES = 2048, 6_000_000  # in a batch and its states; a worker has 400 MB
# Long histories may take more, so that a batch's fixed cost is still shared among many.
_ENOUGH_PEOPLE, _MOST_BYTES = 512, 12_000_000
_ATTEMPTS = 5


@dataclass(frozen=True)
class Options:
    namespace: str = "weighpoint"
    settle_seconds: float = 5
    backfill_seconds: float = 900
    failure_limit: int = 20
    has_kafka: bool = False  # this process knows of a broker


class Load(NamedTuple):
    """A batch with its people's states."""

    batch: Batch
    now: float
    situation: Situation
    loaded: Loaded


class Draft(NamedTuple):
    """A batch that has been worked out, and not yet written."""

    applied: Applied
    commit: commit.Commit
    patches: Patches  # of the states, for the batches that follow before they are saved
    save: Save  # from `People.saving`


class Engine:
    def __init__(self, people: People, options: Options) -> None:
        self.people, self.db, self.options = people, people.db, options
        self.room = _ENOUGH_PEOPLE  # how many people the next batch should have
        self.writer = ThreadPoolExecutor(1)  # for batches that overlap

    def clock(self) -> float:
        return self.people.clock()

    def apply(self, batch: Batch) -> Applied:
        """Durable once it returns."""
        began = self.clock()
        applied = failures.apply_around(
            batch, self._apply, self.db, self.options.failure_limit, began
        )
        self.count(batch, applied, began)
        return applied

    def load(self, batch: Batch, unsaved: Sequence[Patches] = (), *, verify: bool = False) -> Load:
        """As if the `unsaved` states of the batches before were in the store already."""
        now, situation = self.clock(), self.people.situation()
        batch = batch.under(situation.aliases)
        loaded = self.people.load(batch.everyone, situation, unsaved, verify=verify)
        return Load(batch, now, situation, loaded)

    def draft(self, load: Load, failure: str | None = None) -> Draft:
        """Takes one step, and works out what has to be written.

        With a `failure`, it keeps the events and runs no rule or model.
        """
        batch, now, situation, loaded = load
        config, moment = situation.config, self._moment(situation.installation, now)
        news, places = _news(batch, loaded.states, now)
        self.people.rebuild(loaded, needs_whole(loaded.states, news), situation)

        changes = Changes(batch, situation, self.options.namespace, now, moment)
        states = changes.answered(loaded.states)
        score = no_models if failure else partial(_timed, config.models)
        deciding = not (failure or batch.lists_only)
        caution = self._caution(batch, situation.installation, now) if deciding else None
        secret, outages = situation.installation.identity, situation.outages
        stepped = step(
            states, news, moment, config.programs, score, caution, secret=secret, outages=outages
        )
        thin(stepped.states, news, config.programs)
        to_commit = changes.commit_for(loaded, news, stepped, failure)

        outcomes = np.full(len(batch.events), ERASED)
        outcomes[places] = stepped.added.outcome
        applied = Applied(OUTCOMES[outcomes].tolist(), stepped.transitions, list(to_commit.waits))
        patches = loaded.patches(stepped.states, situation.basis)  # with the commit's numbers
        if size := int(stepped.states.headers["stored_size"].sum()):
            each = size / len(states)
            wanted = max(int(_USUAL_BYTES / each), _ENOUGH_PEOPLE)
            self.room = min(wanted, _MOST_PEOPLE, int(_MOST_BYTES / each) + 1)
        save = self.people.saving(stepped.states, patches, situation.installation.generation)
        return Draft(applied, to_commit, patches, save)

    def write(self, draft: Draft) -> None:
        """The commit first. If the process dies before the states follow, they are rebuilt."""
        with self.db.writing() if isinstance(self.people.store, Embedded) else nullcontext():
            draft.save(commit.write(self.db, draft.commit))

    def watermark(self, seen: Installation, now: float) -> tuple[float, bool]:
        """The time up to which every event has been read, and whether that is too long ago."""
        if seen.read_to is None:
            return now, False
        return min(seen.read_to, now), seen.read_to < now - BEHIND_SECONDS

    def count(self, batch: Batch, applied: Applied, began: float) -> None:
        """In the metrics."""
        metrics.count_events(batch.events, applied.outcomes)
        metrics.count_alerts(applied.transitions)
        if batch.events:
            arrived = batch.arrived or began
            metrics.time_batch(began, arrived, self.clock(), len(applied.transitions))

    def _apply(self, batch: Batch, failure: str | None) -> Applied:
        """After a collision it rebuilds the states that are stale. After two it keeps other writers
        out, or a stream of small batches could hold a large one off for good."""
        for attempt in range(_ATTEMPTS):
            with suppress(Collision):
                if attempt < 2:
                    draft = self.draft(self.load(batch, verify=attempt > 0), failure=failure)
                    self.write(draft)
                    return draft.applied
                with self.db.writing():
                    self.db.keep_others_out()
                    draft = self.draft(self.load(batch, verify=True), failure=failure)
                    number = commit.write(self.db, draft.commit)
                draft.save(number)
                return draft.applied
        raise Collision

    def _moment(self, seen: Installation, now: float) -> float:
        """As of when a batch is judged."""
        watermark, behind = self.watermark(seen, now)
        return now if behind else watermark

    def _caution(self, batch: Batch, seen: Installation, now: float) -> Caution:
        """What the batch's alerts have to wait for."""
        _, behind = self.watermark(seen, now)
        # With no worker in sight, an import that knows of no Kafka judges its own people.
        no_workers = not self.options.has_kafka and (seen.worker_seen or 0) < now - BEHIND_SECONDS
        waits_for_workers = behind and not (batch.import_id and no_workers)
        # What came from Kafka is surveyed only once the watermark has passed it.
        surveyed_by = now if batch.advance else self._moment(seen, now)
        return Caution(
            settle_seconds=self.options.settle_seconds,
            backfill_seconds=self.options.backfill_seconds,
            stops=surveys.stored(seen).stops,
            unsurveyed_until=0 if batch.surveyed else surveyed_by,
            behind_until=now if waits_for_workers else 0,
        )


def _timed(score: Scorer, day: Day) -> Sequence[Risk]:
    with metrics.MODEL_SECONDS.time():
        return score(day)


def _news(batch: Batch, states: States, now: float) -> tuple[News, Ints]:
    """The events of those who have a state, and their places in the batch."""
    owner = states.places_of([event.participant_id for event in batch.events])
    places, events = np.flatnonzero(owner >= 0), batch.events
    if len(places) < len(events):
        events = [events[i] for i in places.tolist()]
    fed = np.broadcast_to(np.array(batch.fed, bool), owner.shape)[places]
    owner, size = owner[places], len(places)
    fed_on = np.where(fed, days_at(now, states)[owner], NONE) if fed.any() else NONE
    imported = np.full(size, bool(batch.import_id))
    return News(events, owner, np.full(size, now), imported, fed_on), places
