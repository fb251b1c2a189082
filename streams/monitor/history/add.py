"""Adds events to histories. A history is a set: order and repetition change nothing."""

from collections import defaultdict
from collections.abc import Sequence
from enum import StrEnum
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from streams.events.identity import event_id
from streams.events.schema import SIMULATED, Enrolled, Event, Note
from streams.events.times import DAY_MS, MINUTE_MS, stamp
from streams.monitor.compiled import compiled
from streams.monitor.history import corrections
from streams.monitor.history.entries import (
    DIRECT,
    ENTRY,
    NOTE,
    SAID,
    SHEET,
    SIZE,
    Table,
    joined,
    pack,
)
from streams.monitor.history.timeline import follow_zone
from streams.monitor.ragged import NONE, Bools, Floats, Ints
from streams.monitor.states import States

MAX_ENTRIES = 50_000
MAX_NOTES = 5_000
MAX_SIGNALS = 500_000
MAX_KINDS = 50  # of signals. It stops a sender who puts an id or a meal's name into `kind`.


class Outcome(StrEnum):
    ADDED = "added"
    DUPLICATE = "duplicate"
    CORRECTED = "corrected"  # it replaces an earlier revision, or an earlier sheet's cell
    CONFLICT = "conflict"  # its id and revision are taken by other content; both are kept
    OVERFLOW = "overflow"  # the history is at its limit, and the event is not kept
    ERASED = "erased"  # the participant was erased, and the event is not kept
    FAILED = "failed"  # the monitor fails on this event, so it is set aside


OUTCOMES = np.array(list(Outcome), object)
ADDED, DUPLICATE, CORRECTED, CONFLICT, OVERFLOW, ERASED, FAILED = range(len(Outcome))
REFUSALS = {
    Outcome.OVERFLOW: f"the participant is at the limit of {MAX_ENTRIES:,} weigh-ins and "
    f"appointments, of {MAX_SIGNALS:,} activities and measurements or {MAX_KINDS} kinds of them, "
    f"or of {MAX_NOTES:,} other events",
    Outcome.ERASED: "the participant was erased",
    Outcome.FAILED: "Weighpoint fails on this event; `weighpoint doctor` has the cause",
}


class News(NamedTuple):
    """Events in the order in which they were recorded. The arrays run parallel to them."""

    events: Sequence[Event]
    owner: Ints  # the place of its participant among the states
    recorded_at: Floats
    imported: Bools
    # For an event from a feed, the day on which it came: if it is dated earlier, it is backdated.
    fed_on: Ints | int = NONE

    def where(self, keep: Bools) -> list[Event]:
        return list(compress(self.events, keep.tolist()))


class Added(NamedTuple):
    outcome: Ints  # for each event, an index into OUTCOMES
    kept: Bools  # it became an entry
    restated: Bools  # it is a duplicate, but has now been stated in another way
    replaced: dict[int, list[int]]  # for a correction, the places of the entries that it replaces
    retractions: list[Event]  # that sheets imply; they became the last entries


def add(states: States, news: News, program_zone: str, *, limited: bool = True) -> Added:
    headers, owner = states.headers, news.owner
    if not len(owner):
        return Added(owner, news.imported, news.imported, {}, [])
    zones = np.where(headers["own_zone"], headers["zone"], b"")[owner].tolist()
    new = pack(news.events, list(map(bytes.decode, zones)), program_zone)
    new["flags"] |= np.where(news.imported, 0, DIRECT).astype(np.uint16)

    # From here on, each person's new entries lie together, as their old ones do.
    order = owner.argsort(kind="stable")
    new_bounds = owner[order].searchsorted(np.arange(len(states) + 1))
    rows = new.view((np.void, SIZE)).take(order)
    limits = (MAX_ENTRIES, MAX_SIGNALS, MAX_NOTES, MAX_KINDS) if limited else (1 << 62,) * 4
    arrivals = np.diff(new_bounds).tolist()
    old, bounds = joined(
        [own if n else b"" for own, n in zip(states.entries, arrivals, strict=True)]
    )
    old_words, words = (each.view("<u4").reshape(-1, SIZE // 4) for each in (old, rows))
    found = np.empty((4, len(new)), np.int64)
    found[:, order] = _compare(old, bounds, rows.view(ENTRY), new_bounds, old_words, words, *limits)
    outcome, place, other, flagged = found
    kept = (outcome != DUPLICATE) & (outcome != OVERFLOW)

    _append(states, rows[kept[order]].tobytes(), owner[kept])
    restated = ~kept & (flagged > 0)
    for i in np.flatnonzero(restated).tolist():
        _add_flags(states, owner[i], other[i], flagged[i])
    _note_what_changed(states, news, new, kept, program_zone)

    replaced = {i: [int(other[i])] for i in np.flatnonzero(outcome == CORRECTED).tolist()}
    rows_of_sheets = np.flatnonzero(kept & (flagged > 0)).tolist()
    stale, implied = corrections.implied(
        states, [(i, news.events[i], int(owner[i]), int(place[i])) for i in rows_of_sheets]
    )
    outcome[[i for i in stale if outcome[i] == ADDED]] = CORRECTED
    whose = np.array([person for person, _ in implied], np.int64)
    retractions = News([each for _, each in implied], whose, np.zeros(len(whose)), whose >= 0)
    also = add(states, retractions, program_zone, limited=False)
    return Added(outcome, kept, restated, replaced | stale, retractions.where(also.kept))


def _append(states: States, packed: bytes, owner: Ints) -> None:
    sizes, entries, begin = SIZE * np.bincount(owner), states.entries, 0
    who = np.flatnonzero(sizes)
    for person, end in zip(who.tolist(), sizes[who].cumsum().tolist(), strict=True):
        entries[person] += packed[begin:end]
        begin = end
    states.headers["digest_until"][who] = 0


def _add_flags(states: States, person: int, place: int, flags: int) -> None:
    entries = bytearray(states.entries[person])
    np.frombuffer(entries, ENTRY)["flags"][place] |= np.uint16(flags)
    states.entries[person] = bytes(entries)


def _note_what_changed(
    states: States, news: News, new: Table, kept: Bools, program_zone: str
) -> None:
    """Keeps notes and sources, and marks the episodes that have to be read again."""
    headers, owner = states.headers, news.owner
    is_note = kept & (new["kind"] == NOTE)
    amends = kept & ((new["kind"] > NOTE) | (new["revision"] > 0))
    day = (new["ms"] + new["offset"] * np.int64(MINUTE_MS)) // DAY_MS
    early = kept & (day < headers["episode_rests_on"][owner])
    backdated = kept & (day < news.fed_on)
    headers["backdated_at"][owner[backdated]] = news.recorded_at[backdated]
    headers["new_signals"] += np.bincount(owner[kept & (new["signal"] > 0)], minlength=len(states))
    headers["amended"][owner[amends]] = True
    headers["episode_until"][owner[is_note | amends | early]] = 0

    other_source = kept & (new["source"] != headers["last_source"][owner]) & (new["source"] > 0)
    headers["last_source"][owner[other_source]] = new["source"][other_source]
    theirs: defaultdict[int, list[int]] = defaultdict(list)
    noteworthy = np.flatnonzero(is_note | other_source)
    for i, person in zip(noteworthy.tolist(), owner[noteworthy].tolist(), strict=True):
        theirs[person].append(i)
    for person, places in theirs.items():
        details, header = states.details_of(person), headers[person]
        sources = filter(None, (news.events[i].source for i in places))
        details.sources = sorted({*details.sources, *sources})
        header["simulated"] = SIMULATED in details.sources
        if notes := {i: _as_kept(news.events[i]) for i in places if is_note[i]}:
            details.add_notes(notes.values())
        for i, note in notes.items():
            if isinstance(note, Enrolled) and not (note.details_only and header["enrolled_at"]):
                header["enrolled_at"] = news.recorded_at[i]
            if isinstance(note, Enrolled) and note.program:
                header["names_program"] = True
        states.set_details(person, details)
    for person in np.unique(owner[is_note | amends]).tolist():
        follow_zone(states, person, program_zone)


def _as_kept(note: Any) -> Note:
    kept: Note = replace(note, event_id=event_id(note), time=stamp(note.time).text(), sheet=None)
    return kept


@compiled
def _compare(
    old: Table,
    bounds: Ints,
    new: Table,
    new_bounds: Ints,
    old_words: NDArray[np.uint32],
    new_words: NDArray[np.uint32],
    max_entries: int,
    max_signals: int,
    max_notes: int,
    max_kinds: int,
) -> Ints:
    """Holds each new entry against those before it. The answer has four rows:

    its outcome; its place in its history; the place of the entry that it repeats or revises; and
    flags, which are those that a repeat adds, or SHEET for a row whose time another row has too.
    """
    found = np.zeros((4, len(new)), np.int64)
    longest = (np.diff(bounds) + np.diff(new_bounds)).max()
    # Two hash tables, by key and by time, whose buckets are chains of places.
    latest, earlier = np.empty((2, 2 * len(new)), np.int64), np.empty((2, longest), np.int64)
    origin, flags = np.empty(longest, np.int64), np.empty(longest, np.int64)
    names = np.empty(longest, np.int64)  # the codes of one person's signals, each once
    for person in range(len(bounds) - 1):
        first, size = bounds[person], bounds[person + 1] - bounds[person]
        arrivals = new_bounds[person + 1] - new_bounds[person]
        if not arrivals:
            continue
        buckets = 1
        while buckets < arrivals:
            buckets *= 2
        latest[:, :buckets], notes, old_size = -1, 0, size
        signals = kinds = 0
        for at in range(size):
            entry = old[first + at]
            flags[at], notes = entry["flags"], notes + (entry["kind"] >= NOTE)
            if entry["signal"]:
                signals, kinds = signals + 1, _with(names, kinds, entry["signal"])
            _chain(latest[0], earlier[0], _bucket(entry["key"], buckets), at)
            if entry["flags"] & SHEET:
                _chain(latest[1], earlier[1], _bucket(entry["ms"], buckets), at)

        for i in range(new_bounds[person], new_bounds[person + 1]):
            entry, outcome, other, highest = new[i], ADDED, -1, -1
            by_key, by_time = _bucket(entry["key"], buckets), _bucket(entry["ms"], buckets)
            at = latest[0, by_key]
            while at >= 0 and outcome != DUPLICATE:
                was = old[first + at] if at < old_size else new[origin[at]]
                if was["key"] == entry["key"]:
                    if was["revision"] > highest:
                        other, highest = at, was["revision"]
                    if was["revision"] == entry["revision"]:
                        outcome, other = DUPLICATE, at
                        for word in range(SAID // 4):
                            said = (
                                old_words[first + at, word]
                                if at < old_size
                                else new_words[origin[at], word]
                            )
                            if said != new_words[i, word]:
                                outcome = CONFLICT
                at = earlier[0, at]
            if outcome == ADDED and 0 <= highest < entry["revision"]:
                outcome = CORRECTED

            is_note, is_signal = entry["kind"] >= NOTE, entry["signal"] > 0
            more_kinds = _with(names, kinds, entry["signal"]) if is_signal else kinds
            if is_signal:
                full = signals >= max_signals or more_kinds > max(max_kinds, kinds)
            else:
                full = notes >= max_notes if is_note else size - notes - signals >= max_entries
            if outcome == DUPLICATE:
                found[3, i] = entry["flags"] & ~flags[other]
                flags[other] |= entry["flags"]
                if found[3, i] & SHEET:
                    _chain(latest[1], earlier[1], by_time, other)
            elif full:
                outcome = OVERFLOW
            else:
                if entry["flags"] & SHEET:
                    at = latest[1, by_time]
                    while at >= 0 and not found[3, i]:
                        was = old[first + at] if at < old_size else new[origin[at]]
                        alike = was["kind"] // 4 == entry["kind"] // 4
                        if alike and was["ms"] == entry["ms"] and was["signal"] == entry["signal"]:
                            found[3, i] = SHEET
                        at = earlier[1, at]
                    _chain(latest[1], earlier[1], by_time, size)
                _chain(latest[0], earlier[0], by_key, size)
                found[1, i], origin[size], flags[size] = size, i, entry["flags"]
                size, notes = size + 1, notes + is_note
                signals, kinds = signals + is_signal, more_kinds
            found[0, i], found[2, i] = outcome, other
    return found


@compiled
def _with(names: Ints, count: int, name: int) -> int:
    """Puts the name after the first `count` unless it is among them. Returns the new count."""
    for at in range(count):
        if names[at] == name:
            return count
    names[count] = name
    return count + 1


@compiled
def _bucket(number: int, buckets: int) -> int:
    mixed = np.uint64(number) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)
    return int(np.int64(mixed) & (buckets - 1))


@compiled
def _chain(latest: Ints, earlier: Ints, bucket: int, place: int) -> None:
    earlier[place], latest[bucket] = latest[bucket], place
