"""Participants' states: from the store where it has them, and otherwise rebuilt from the log."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from streams import metrics
from streams.database import aliases, erasure, installation, log, settings, surveys, tables
from streams.database.connection import Database
from streams.database.installation import Installation
from streams.database.settings import Configuration, Stated
from streams.errors import Collision, Unavailable, WeighpointError
from streams.monitor.header import UNKNOWN
from streams.monitor.history.log import rebuild
from streams.monitor.judge import no_models
from streams.monitor.outages import Outages
from streams.monitor.participant import Participant, participants
from streams.monitor.ragged import Bools, Ints
from streams.monitor.states import States
from streams.monitor.step import NO_NEWS, step
from streams.state import packing
from streams.state.packing import Patches, Seals
from streams.state.store import Save, Store

logger = logging.getLogger(__name__)

_LOGS_AT_ONCE = 128
_REST_SECONDS = 1.0  # so that not every batch waits for a store that is away


class Situation(NamedTuple):
    """What a batch is worked out under. Its commit is refused if any of this has changed."""

    installation: Installation
    config: Configuration
    erased: frozenset[str]
    basis: int
    aliases: dict[str, str]

    @property
    def outages(self) -> Outages:
        return surveys.stored(self.installation).outages_of


@dataclass
class Loaded:
    """Some people's states, and what it takes to save them again."""

    states: States
    situation: Situation
    keys: list[str]
    seals: Seals  # of what the store holds
    rebuilt: Bools
    store_answered: bool = True

    def take(self, who: Ints) -> "Loaded":
        keys = [self.keys[person] for person in who.tolist()]
        own = keys, self.seals[who], self.rebuilt[who], self.store_answered
        return Loaded(self.states.take(who), self.situation, *own)


class People:
    def __init__(
        self,
        db: Database,
        store: Store,
        stated: Stated | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.db, self.store, self.stated, self.clock = db, store, stated or Stated(), clock
        self._situation: Situation | None = None
        self._away_until = 0.0

    def situation(self) -> Situation:
        found, known = installation.read(self.db), self._situation
        if known is None or known.installation.version != found.version:
            config = settings.configuration(self.db, self.stated)
            versions = [card.version for card in config.models.cards.values()]
            basis = packing.basis(found.generation, config.programs, versions)
            known = Situation(found, config, erasure.keys(self.db), basis, aliases.read(self.db))
        self._situation = known = known._replace(installation=found)
        return known

    @property
    def last_situation(self) -> Situation:
        """Every batch and every page reads it afresh."""
        return self._situation or self.situation()

    @property
    def config(self) -> Configuration:
        return self.last_situation.config

    # For writers.

    def load(
        self,
        ids: Sequence[str],
        situation: Situation,
        unsaved: Sequence[Patches] = (),
        *,
        verify: bool,
    ) -> Loaded:
        """The erased are left out. Unless it is asked to verify them, states may be stale."""
        ids, keys = _not_erased(ids, situation)
        fetched = self._fetch(keys, situation.installation)
        values = [b""] * len(keys) if fetched is None else fetched
        for patches in unsaved:
            patches.apply(keys, values)
        states, seals, sound = packing.unpack(ids, values, situation.basis)
        if verify:
            sound &= self._are_current(states, sound)
        loaded = Loaded(states, situation, keys, seals, ~sound, fetched is not None)
        self.rebuild(loaded, np.flatnonzero(~sound))
        return loaded

    def rebuild(self, loaded: Loaded, who: Ints) -> None:
        """Replaces these states with whole ones, from the log."""
        loaded.rebuilt[who] = True
        for some in _pages(who):
            logs = log.read(self.db, [loaded.states.ids[i] for i in some.tolist()])
            rebuilt = rebuild(logs, loaded.situation.config.rules.timezone).states
            rebuilt.headers["seq"] = seqs_now = list(map(len, logs.values()))
            loaded.states.put(some, rebuilt)
            metrics.REBUILT.inc(sum(map(bool, seqs_now)))

    def saving(self, loaded: Loaded, after: States) -> tuple[Patches, Save]:
        """What turns the loaded states into these, and what writes that to the store.

        A failure to save loses nothing: those states are rebuilt when they are next needed.
        """
        situation = loaded.situation
        patches = packing.patches(after, loaded.keys, loaded.seals, situation.basis)
        to_store = self.store.saving(after, patches, situation.installation.generation)

        def save(commit: int) -> None:
            if time.monotonic() >= self._away_until:
                try:
                    to_store(commit)
                except Unavailable as fault:
                    self._rest(fault)

        return patches, save

    def purge(self) -> None:
        """Makes Redis and the database agree on who is erased, after either was restored."""
        seen, _, erased, *_ = self.situation()
        if undone := self.store.remember_erased(erased, seen.identity) - erased:
            logger.warning("A restore had undone %d erasures. They are repeated.", len(undone))
            erasure.repeat(self.db, undone, self.clock())
            with self.db.writing():  # also those of whom the copy knows nothing
                self.db.put(tables.erased, [(key, self.clock()) for key in undone], replacing=())
                installation.revise(self.db)
        self.store.erase(erased | undone)

    # For readers. They always see all that is in the log.

    def states(self, ids: Sequence[str]) -> States:
        """Of those among them who exist, as last judged."""
        wanted = [id for id in dict.fromkeys(ids) if id and id.isprintable()]
        try:
            return self._states(wanted)
        except Collision:  # the database had gone back, and has a new generation now
            return self._states(wanted)

    def readable(self, ids: Sequence[str]) -> list[States]:
        """As `states`, in parts. One person on whom the monitor fails must not stop a survey."""
        try:
            return [self.states(ids)]
        except WeighpointError:
            raise
        except Exception:
            halves = (ids[: len(ids) // 2], ids[len(ids) // 2 :]) if len(ids) > 1 else ()
            return [states for half in halves for states in self.readable(half)]

    def find(self, participant_id: str) -> Participant | None:
        return next(iter(self.some([participant_id])), None)

    def some(self, ids: Sequence[str]) -> list[Participant]:
        return participants(self.states(ids))

    def whole(self, ids: Sequence[str]) -> list[Participant]:
        """With their `history`, which only the log has."""
        stored = self.states(ids)
        logs, situation = log.read(self.db, stored.ids), self.situation()
        rebuilt = rebuild(logs, situation.config.rules.timezone)
        # The entries are the rebuilt ones, whose order is that of the history's events.
        states, histories = rebuilt.states, rebuilt.histories()
        sizes = np.array(list(map(len, logs.values())), np.int64)
        same = np.flatnonzero(stored.headers["seq"] == sizes)
        stored.entries = states.entries
        states.put(same, stored.take(same))
        self._judge(states, np.flatnonzero(stored.headers["seq"] != sizes), situation)
        found = participants(states, histories)
        return list(compress(found, states.entries.sizes))

    def everyone(self) -> Iterator[Participant]:
        for page in log.pages_of_ids(self.db):
            yield from self.whole(page)

    def _states(self, ids: list[str]) -> States:
        situation = self.situation()
        loaded = self.load(ids, situation, verify=True)
        states, exists = loaded.states, loaded.states.entries.sizes > 0
        if len(fresh := np.flatnonzero(loaded.rebuilt & exists)):
            self._judge(states, fresh, situation)
            own = loaded.take(fresh)
            _, save = self.saving(own, own.states)
            save(situation.installation.commits)
        return states if exists.all() else states.take(np.flatnonzero(exists))

    def _judge(self, states: States, who: Ints, situation: Situation) -> None:
        """Gives rebuilt states their figures. It decides no alert, and writes no list."""
        if not len(who):
            return
        given = states.take(who), NO_NEWS, self.clock(), situation.config.programs
        try:
            judged = step(*given, situation.config.models, None, outages=situation.outages).states
        except Exception:  # the engine flags them; their page must still open
            judged = step(*given, no_models, None).states
        judged.headers["rostered"] = UNKNOWN
        states.put(who, judged)

    def _are_current(self, states: States, among: Bools) -> Bools:
        """False for those of them whose log has moved on, or gone back."""
        seqs = zip(states.ids, states.headers["seq"].tolist(), strict=True)
        stale = set(log.differing(self.db, dict(compress(seqs, among))))
        return np.array([id not in stale for id in states.ids], bool)

    def _fetch(self, keys: list[str], seen: Installation) -> list[bytes] | None:
        """None while the store is away."""
        if time.monotonic() >= self._away_until:
            try:
                values, commit = self.store.load(keys, seen.generation)
            except Unavailable as fault:
                self._rest(fault)
            else:
                if commit <= seen.commits or commit <= installation.read(self.db).commits:
                    return values
                logger.error("The database has gone back to an older copy. States are rebuilt.")
                metrics.DATABASE_REWOUND.inc()
                installation.renew(self.db, seen.generation)
                raise Collision
        return None

    def _rest(self, fault: Unavailable) -> None:
        if time.monotonic() > self._away_until + 60 * _REST_SECONDS:
            logger.warning("%s Going on from the log, more slowly.", fault)
        self._away_until = time.monotonic() + _REST_SECONDS


def _not_erased(ids: Sequence[str], situation: Situation) -> tuple[list[str], list[str]]:
    """Their ids and their keys."""
    keys = list(map(erasure.key_of, ids))
    if situation.erased.isdisjoint(keys):
        return list(ids), keys
    kept = [key not in situation.erased for key in keys]
    return list(compress(ids, kept)), list(compress(keys, kept))


def _pages(who: Ints) -> list[Ints]:
    return [who[first : first + _LOGS_AT_ONCE] for first in range(0, len(who), _LOGS_AT_ONCE)]
