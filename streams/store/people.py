"""Reads participants without changing them. `coach` is None for everyone's people."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from urllib.parse import unquote

import msgspec

from streams.monitor.participant import Participant
from streams.store import lists
from streams.store.contract import Store

SEARCHED = 2000


def find(store: Store, participant_id: str) -> Participant | None:
    return next(iter(load(store, [participant_id])), None)


def load(store: Store, ids: Sequence[str]) -> list[Participant]:
    found = []
    for stored in filter(None, store.load(ids)):
        # The engine reports a damaged state and sets it aside. It must not break a page first.
        with suppress(msgspec.DecodeError, IndexError, UnicodeError):
            found.append(Participant.from_parts(stored.bulk, stored.rest))
    return found


def everyone(store: Store) -> Iterator[Participant]:
    ids = store.participant_ids()
    while page := list(islice(ids, 500)):
        yield from load(store, page)


def listed(store: Store, name: str, *, limit: int, offset: int = 0) -> list[Participant]:
    page = load(store, [id for id, _ in store.listed(name, limit=limit, offset=offset)])
    return [each for each in page if name in each.listings]  # one may have moved in between


def count_up_to(store: Store, name: str, most: int) -> int:
    """Counting costs SQLite as much as the list is long, so a page stops at `most`."""
    return most if store.listed(name, limit=1, offset=most - 1) else store.count(name)


def coaches(store: Store) -> list[str]:
    """All who have a participant, past or present; and UNASSIGNED, if anyone is."""
    return _last_parts(store.list_names(f"{lists.ROSTER}/"))


def groups(store: Store, coach: str | None) -> list[str]:
    return _last_parts(store.list_names(f"{lists.of(lists.GROUPS, coach)}/"))


def members(store: Store, group: str, coach: str | None, limit: int) -> list[Participant]:
    """A group's people who are still in the program."""
    found: list[Participant] = []
    for each in coaches(store) if coach is None else [coach]:
        found += listed(store, lists.group(each, group), limit=limit - len(found))
    return found


def search(store: Store, text: str, coach: str | None) -> list[Participant]:
    """Any part of an id, name or group among the first SEARCHED; beyond them, whole words."""
    roster, wanted = lists.of(lists.ROSTER, coach), lists.words(text)
    ids = {text}
    for name in (roster, *map(lists.named, wanted[:4])):
        ids.update(id for id, _ in store.listed(name, limit=SEARCHED))

    def matches(each: Participant) -> bool:
        assert each.summary
        known = " ".join(lists.words(f"{each.id} {each.summary.name or ''}"))
        known += " " + " ".join(lists.words(each.summary.group or ""))
        return each.id == text or (bool(wanted) and all(word in known for word in wanted))

    found = [each for each in load(store, sorted(ids)) if roster in each.listings and matches(each)]
    return sorted(found, key=lambda each: (each.id != text, each.listings.get(lists.WORKLIST, 1)))


def _last_parts(names: Iterable[str]) -> list[str]:
    return sorted({unquote(name.rpartition("/")[2]) for name in names})
