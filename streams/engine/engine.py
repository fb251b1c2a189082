"""Every change to a participant comes this way: `load`, then `draft`, then `write`.

`Engine._apply` takes those three in turn for one batch. For several, `overlap.py` does.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from functools import partial
from typing import NamedTuple

from streams import metrics
from streams.database import commit
from streams.engine import failures, room, timing
from streams.engine.batch import Applied, Batch
from streams.engine.changes import Changes
from streams.engine.options import Options
from streams.errors import Collision
from streams.monitor.day import Day
from streams.monitor.history.add import News
from streams.monitor.history.thinning import needs_whole, thin
from streams.monitor.judge import Scorer, no_models
from streams.monitor.rules.rule import Risk
from streams.monitor.states import States
from streams.monitor.step import Stepped, step
from streams.state.embedded import Embedded
from streams.state.packing import Patches
from streams.state.people import Loaded, People, Situation
from streams.state.store import Save

_ATTEMPTS_ALONE = 3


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
    save: Save  # writes those patches to the store


class Engine:
    def __init__(self, people: People, options: Options) -> None:
        self.people, self.db, self.options = people, people.db, options
        self.room = room.ENOUGH_PEOPLE  # how many people the next batch should have
        self.writer = ThreadPoolExecutor(1)  # for batches that overlap

    def apply(self, batch: Batch) -> Applied:
        """Durable once it returns. If the batch fails, the events at fault are set aside."""
        began, limit = self.clock(), self.options.failure_limit
        applied = failures.apply_around(batch, self._apply, self.db, limit, began)
        self.count(batch, applied, began)
        return applied

    def _apply(self, batch: Batch, failure: str | None) -> Applied:
        for verify in (False, True):
            with suppress(Collision):  # a state was stale, and is rebuilt when it is verified
                load = self.load(batch, verify=verify)
                draft = self.draft(load, failure)
                self.write(draft)
                return draft.applied
        return self._apply_alone(batch, failure)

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
        news, places = batch.news_for(loaded.states, now)
        self.people.rebuild(loaded, needs_whole(loaded.states, news), situation)

        changes = Changes(batch, situation, self.options.namespace, now)
        stepped = self._step(load, changes.answered(loaded.states), news, failure)
        to_commit = changes.commit_for(loaded, news, stepped, failure)

        patches = loaded.patches(stepped.states, situation.basis)
        save = self.people.saving(stepped.states, patches, situation.installation.generation)
        self.room = room.after(stepped.states) or self.room
        outcomes = batch.outcomes(places, stepped.added)
        applied = Applied(outcomes, stepped.transitions, list(to_commit.waits))
        return Draft(applied, to_commit, patches, save)

    def write(self, draft: Draft) -> None:
        """The commit first. If the process dies before the states follow, they are rebuilt."""
        with self.db.writing() if isinstance(self.people.store, Embedded) else nullcontext():
            number = commit.write(self.db, draft.commit)
            draft.save(number)

    def _step(self, load: Load, states: States, news: News, failure: str | None) -> Stepped:
        """The monitor's `step`, under the installation's settings."""
        batch, now, (seen, config, *_), _ = load
        score = no_models if failure else partial(_timed, config.models)
        deciding = not (failure or batch.lists_only)
        caution = timing.caution_for(batch, seen, now, self.options) if deciding else None
        given = states, news, timing.moment_for(seen, now), config.programs, score, caution
        stepped = step(*given, secret=seen.identity, outages=load.situation.outages)
        thin(stepped.states, news, config.programs)
        return stepped

    def _apply_alone(self, batch: Batch, failure: str | None) -> Applied:
        """Keeps other writers out, or a stream of small batches could stall a large one."""
        for _ in range(_ATTEMPTS_ALONE):
            with suppress(Collision):
                with self.db.writing():
                    self.db.keep_others_out()
                    draft = self.draft(self.load(batch, verify=True), failure)
                    number = commit.write(self.db, draft.commit)
                draft.save(number)
                return draft.applied
        raise Collision

    def clock(self) -> float:
        return self.people.clock()

    def count(self, batch: Batch, applied: Applied, began: float) -> None:
        """Counts a batch that has been written, in the metrics."""
        metrics.count_events(batch.events, applied.outcomes)
        metrics.count_alerts(applied.transitions)
        if batch.events:
            arrived = batch.arrived or began
            metrics.time_batch(began, arrived, self.clock(), len(applied.transitions))


def _timed(score: Scorer, day: Day) -> Sequence[Risk]:
    with metrics.MODEL_SECONDS.time():
        return score(day)
