"""Every change to a participant comes this way: `load`, then `draft`, then `write`.

`Engine.attempt` takes those three in turn for one batch. For a backlog, `overlap.py` does.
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
from streams.state.people import Loaded, People
from streams.state.store import Save

_ATTEMPTS_ALONE = 3


class Load(NamedTuple):
    """A batch with its people's states."""

    batch: Batch
    loaded: Loaded
    now: float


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
        applied = failures.apply_around(batch, self.attempt, self.db, limit, began)
        self.count(batch, applied, began)
        return applied

    def attempt(self, batch: Batch, failure: str | None) -> Applied:
        """Given the cause of a `failure`, it keeps the events and runs no rule or model."""
        for verify in (False, True):
            with suppress(Collision):  # a state was stale, and is rebuilt when it is verified
                load = self.load(batch, verify=verify)
                draft = self.draft(load, failure)
                self.write(draft)
                return draft.applied
        return self._attempt_alone(batch, failure)

    def load(self, batch: Batch, unsaved: Sequence[Patches] = (), *, verify: bool = False) -> Load:
        """As if the `unsaved` states of the batches before were in the store already."""
        now, situation = self.clock(), self.people.situation()
        batch = batch.under(situation.aliases)
        return Load(batch, self.people.load(batch.everyone, situation, unsaved, verify=verify), now)

    def draft(self, load: Load, failure: str | None = None) -> Draft:
        """Takes one step of the monitor, and works out what has to be written."""
        batch, loaded, now = load
        news, places = batch.news_for(loaded.states, now)
        self.people.rebuild(loaded, needs_whole(loaded.states, news))  # usually nobody
        changes = Changes(batch, loaded, self.options.namespace, now)

        stepped = self._step(load, changes.with_actions(), news, failure)

        to_commit = changes.commit_for(news, stepped, failure)
        patches, save = self.people.saving(loaded, stepped.states)
        self.room = room.after(stepped.states) or self.room
        outcomes = batch.outcomes(places, stepped.added)
        applied = Applied(outcomes, stepped.transitions, list(to_commit.waits))
        return Draft(applied, to_commit, patches, save)

    def write(self, draft: Draft) -> None:
        """The commit first. If the process dies before the states follow, they are rebuilt."""
        in_one = isinstance(self.people.store, Embedded)  # the states lie in the database too
        with self.db.writing() if in_one else nullcontext():
            number = commit.write(self.db, draft.commit)
            draft.save(number)

    def _step(self, load: Load, states: States, news: News, failure: str | None) -> Stepped:
        """The monitor's `step`, under the installation's settings."""
        batch, now, situation = load.batch, load.now, load.loaded.situation
        seen, config = situation.installation, situation.config
        decides = not (failure or batch.lists_only)
        stepped = step(
            states,
            news,
            timing.moment_for(seen, now),
            config.programs,
            score=no_models if failure else partial(_timed, config.models),
            caution=timing.caution_for(batch, seen, now, self.options) if decides else None,
            secret=seen.identity,
            outages=situation.outages,
        )
        thin(stepped.states, news, config.programs)
        return stepped

    def _attempt_alone(self, batch: Batch, failure: str | None) -> Applied:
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
