"""Turns a step's result into its commit: log rows, list rows, waits and messages."""

from collections import defaultdict
from functools import partial
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from streams.database.commit import Commit
from streams.delivery.routes import Router
from streams.delivery.scores import assessed
from streams.engine.batch import Batch
from streams.engine.timing import moment_for
from streams.events.times import midnight
from streams.monitor.alerts import Transition
from streams.monitor.header import UNKNOWN
from streams.monitor.history.add import DUPLICATE, News
from streams.monitor.history.log import Item, Listed
from streams.monitor.judge import Judged
from streams.monitor.participant import Participant
from streams.monitor.ragged import Ints
from streams.monitor.states import States
from streams.monitor.step import Stepped, days_at
from streams.state.people import Loaded

# A batch that is judged just before midnight may commit after the walk has passed its people.
_NEAR_MIDNIGHT_SECONDS = 120

_encode = msgspec.json.Encoder().encode


class Changes:
    def __init__(self, batch: Batch, loaded: Loaded, namespace: str, now: float) -> None:
        self._batch, self._before, self._now = batch, loaded.states, now
        self._router = Router(loaded.situation.config, namespace, now)
        self._items: defaultdict[int, list[Item]] = defaultdict(list)  # by place among the states
        self._commit = Commit(
            loaded.situation.installation,
            now,
            has_events=bool(batch.events),
            counted=loaded.store_answered,
            walked=batch.walked,
            messages=list(batch.messages),
            rejections=batch.rejections,
            advance=batch.advance,
        )
        if batch.surveyed:
            self._commit.waited = batch.everyone, moment_for(self._commit.seen, now)

    def with_actions(self) -> States:
        """The loaded states, with a coach's actions if the batch has any."""
        if not self._batch.answer:
            return self._before
        states = self._before.copy()
        for person in np.flatnonzero(states.headers["seq"]).tolist():
            if actions := self._batch.answer(Participant(states, person)):
                states.record(person, actions)
                self._items[person] += actions
        return states

    def commit_for(self, news: News, stepped: Stepped, failure: str | None) -> Commit:
        """It also moves the sequence numbers on, in the new headers."""
        self._log_events(news, stepped)
        self._log_and_route(stepped.transitions)
        for who, judged in stepped.parts:
            self._list(who, judged, failure)
            self._wait(judged)
        self._make_rows(stepped.states)
        if failure:
            self._flag(stepped.states, failure)
        else:
            self._send_scores(stepped.states)
        return self._commit

    def _log_events(self, news: News, stepped: Stepped) -> None:
        # An import's duplicates are kept too, so that the other import can be taken back.
        added = stepped.added
        logged = added.kept | added.restated | (news.imported & (added.outcome == DUPLICATE))
        items = self._items
        for person, event in zip(news.owner[logged].tolist(), news.where(logged), strict=True):
            items[person].append(event)
        for person, lot in stepped.lots:
            items[person].append(lot)

    def _log_and_route(self, transitions: list[Transition]) -> None:
        """Each goes into its person's log, and into the outbox for every destination."""
        for transition in transitions:
            self._items[self._before.places[transition.participant_id]].append(transition.alert)
            self._commit.messages += self._router.messages(transition)
        if self._router.config.routes and not self._batch.lists_only:
            changed = {each.alert.id for each in transitions}
            self._commit.handover = partial(self._router.handover, changed)

    def _list(self, who: Ints, judged: Judged, failure: str | None) -> None:
        before, states, commit = self._before, judged.states, self._commit
        relisted = judged.relisted | bool(failure)
        places = np.flatnonzero(relisted)
        theirs = states.take(places)  # so that the commit does not keep everyone else in memory
        for number, place in enumerate(places.tolist()):
            person = int(who[place])
            if self._items.get(person) or before.headers["seq"][person]:  # else there is nobody
                commit.relisted.append(participant := Participant(theirs, number))
                if failure or judged.roster_changed[place]:
                    commit.roster_changed.append(participant)
                self._items[person] = self._items[person] or [Listed(participant.status)]
        rank = states.headers["rank"]
        moved = np.flatnonzero(~relisted & (rank == rank) & (rank != before.headers["rank"][who]))
        commit.ranks |= _by_id(states, moved, rank)

    def _wait(self, judged: Judged) -> None:
        states, until, today = judged.states, judged.look_again, judged.day.today
        soon = days_at(self._now + _NEAR_MIDNIGHT_SECONDS, states) > today
        for person in np.flatnonzero(soon & judged.day.ongoing).tolist():
            zone = states.headers["zone"][person].decode()
            until[person] = min(until[person], midnight(int(today[person]) + 1, zone))
        self._commit.waits |= _by_id(states, np.flatnonzero(until < np.inf), until)

    def _flag(self, states: States, failure: str) -> None:
        self._commit.failures = {each.id: failure for each in self._commit.relisted}
        states.headers["rostered"] = UNKNOWN  # so that the next good step lifts the flag

    def _send_scores(self, states: States) -> None:
        config, namespace = self._router.config, self._router.namespace
        if config.kafka and not self._batch.lists_only:
            self._commit.messages += assessed(states, config.models, namespace, self._now)

    def _make_rows(self, states: States) -> None:
        """One row of the log for each person who has any item."""
        ids, now, by, import_id = states.ids, self._now, self._batch.by, self._batch.import_id
        appends = np.zeros(len(states), bool)
        appends[list(self._items)] = True
        states.headers["seq"] += appends
        seq = states.headers["seq"].tolist()
        backdated = (
            states.headers["backdated_at"] != self._before.headers["backdated_at"]
        ).tolist()
        self._commit.rows = [
            (ids[i], seq[i], now, by, import_id, backdated[i], _encode(items).decode())
            for i, items in self._items.items()
        ]
        self._commit.unchanged = _by_id(states, np.flatnonzero(~appends), states.headers["seq"])


def _by_id(states: States, who: Ints, column: NDArray[Any]) -> dict[str, Any]:
    return dict(zip([states.ids[i] for i in who.tolist()], column[who].tolist(), strict=True))
