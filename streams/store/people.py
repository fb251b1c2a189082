"""Reads participants without changing them."""

from collections.abc import Iterator
from itertools import islice

from streams.monitor.participant import Participant
from streams.store.contract import Store


def find(store: Store, participant_id: str) -> Participant | None:
    (stored,) = store.load([participant_id])
    return Participant.unpack(stored.state) if stored else None


def everyone(store: Store) -> Iterator[Participant]:
    ids = store.participant_ids()
    while page := list(islice(ids, 500)):
        yield from (Participant.unpack(stored.state) for stored in store.load(page) if stored)
