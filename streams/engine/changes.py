"""Turns a step's result into its commit: log rows, list rows, waits and messages."""

from collections import defaultdict
from functools import partial

import msgspec
import numpy as np

from streams.database.commit import Commit
from streams.delivery.routes import Router
from streams.delivery.scores import assessed
from streams.engine.batch import Batch
from streams.events.times import midnight
from streams.monitor.header import UNKNOWN
from streams.monitor.history.add import DUPLICATE, News
from streams.monitor.history.log import Item, Listed
from streams.monitor.participant import Participant
from streams.monitor.states import States
from streams.monitor.step import Stepped, days_at
from streams.state.people import Loaded, Situation

# A batch that is judged just before midnight may commit after the walk has passed its people.
_NEAR_MIDNIGHT_SECONDS = 120

_encode = msgspec.json.Encoder().encode


class Changes:
    def __init__(
        self, batch: Batch, situation: Situation, namespace: str, now: float, moment: float
    ) -> None:
        self._batch, self._now, self._moment = batch, now, moment
        self._router = Router(situation.config, namespace, now)
        self._items: defaultdict[int, list[Item]] = defaultdict(list)  # by place among the states
        self._commit = Commit(situation.installation, now, has_events=bool(batch.events))

    def answered(self, states: States) -> States:
        """With the coach's actions, if the batch has any."""
        if self._batch.answer:
            states = states.copy()
            for person in np.flatnonzero(states.headers["seq"]).tolist():
                if actions := self._batch.answer(Participant(states, person)):
                    states.record(person, actions)
                    self._items[person] += actions
        return states

    def commit_for(
        self, loaded: Loaded, news: News, stepped: Stepped, failure: str | None
    ) -> Commit:
        """It also moves the sequence numbers on, in the new headers."""
        batch, commit, before = self._batch, self._commit, loaded.states
        self._log_events(news, stepped)
        for person, lot in stepped.lots:
            self._items[person].append(lot)
        self._log_alerts(before, stepped)
        if self._router.config.routes and not batch.lists_only:
            commit.handover = partial(
                self._router.handover, {t.alert.id for t in stepped.transitions}
            )
        self._list(before, stepped, failure)
        self._schedule(stepped)
        self._number_rows(before, stepped.states)
        if (router := self._router).config.kafka and not (failure or batch.lists_only):
            models, namespace = router.config.models, router.namespace
            commit.messages += assessed(stepped.states, models, namespace, self._now)
        commit.messages += batch.messages
        commit.rejections = batch.rejections
        commit.advance, commit.walked = batch.advance, batch.walked
        commit.counted = loaded.store_answered
        return commit

    def _log_events(self, news: News, stepped: Stepped) -> None:
        # An import's duplicates are kept too, so that the other import can be taken back.
        added = stepped.added
        logged = added.kept | added.restated | (news.imported & (added.outcome == DUPLICATE))
        items = self._items
        for person, event in zip(news.owner[logged].tolist(), news.where(logged), strict=True):
            items[person].append(event)

    def _log_alerts(self, before: States, stepped: Stepped) -> None:
        for transition in stepped.transitions:
            self._items[before.places[transition.participant_id]].append(transition.alert)
            self._commit.messages += self._router.messages(transition)

    def _list(self, before: States, stepped: Stepped, failure: str | None) -> None:
        states, commit = stepped.states, self._commit
        relisted = stepped.relisted | bool(failure)
        who = np.flatnonzero(relisted)
        theirs = states.take(who)  # so that the commit does not keep everyone else in memory
        for place, person in enumerate(who.tolist()):
            if self._items.get(person) or before.headers["seq"][person]:  # else there is nobody
                commit.relisted.append(participant := Participant(theirs, place))
                if failure or stepped.roster_changed[person]:
                    commit.roster_changed.append(participant)
                self._items[person] = self._items[person] or [Listed(participant.status)]
        rank = states.headers["rank"]
        moved = np.flatnonzero(~relisted & (rank == rank) & (rank != before.headers["rank"]))
        commit.ranks = dict(
            zip([states.ids[i] for i in moved.tolist()], rank[moved].tolist(), strict=True)
        )
        if failure:
            commit.failures = {each.id: failure for each in commit.relisted}
            states.headers["rostered"] = UNKNOWN  # so the next step that succeeds lifts the flag

    def _schedule(self, stepped: Stepped) -> None:
        states, until = stepped.states, stepped.look_again
        if self._batch.surveyed:
            self._commit.waited = self._batch.everyone, self._moment
        today = states.headers["as_of"]
        soon = days_at(self._now + _NEAR_MIDNIGHT_SECONDS, states) > today
        for person in np.flatnonzero(soon & stepped.ongoing).tolist():
            zone = states.headers["zone"][person].decode()
            until[person] = min(until[person], midnight(int(today[person]) + 1, zone))
        waiting = np.flatnonzero(until < np.inf).tolist()
        self._commit.waits = {states.ids[person]: float(until[person]) for person in waiting}

    def _number_rows(self, before: States, states: States) -> None:
        ids, now, by, import_id = states.ids, self._now, self._batch.by, self._batch.import_id
        appends = np.zeros(len(states), bool)
        appends[list(self._items)] = True
        states.headers["seq"] += appends
        seq = states.headers["seq"].tolist()
        backdated = (states.headers["backdated_at"] != before.headers["backdated_at"]).tolist()
        self._commit.rows = [
            (ids[i], seq[i], now, by, import_id, backdated[i], _encode(items).decode())
            for i, items in self._items.items()
        ]
        self._commit.unchanged = {ids[i]: seq[i] for i in np.flatnonzero(~appends).tolist()}
