"""Adds events to histories. A history is a set: order and repetition change nothing."""

from collections import defaultdict
from collections.abc import Sequence
from enum import StrEnum
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from streams.events.identity import event_id
from streams.events.schema import SIMULATED, Enrolled, Event, Note
from streams.events.times import stamp
from streams.monitor.compiled import borrowing, compiled
from streams.monitor.history import corrections
from streams.monitor.history.entries import (
    DIRECT,
    ENTRY,
    NOTE,
    ROW,
    SHEET,
    Table,
    days_of,
    entries_of,
    joined,
    packed_after,
    table_of,
)
from streams.monitor.history.timeline import follow_zone
from streams.monitor.ragged import NONE, Bools, Floats, Ints, bounds_of
from streams.monitor.states import States

MAX_ENTRIES = 50_000
MAX_NOTES = 5_000
MAX_SIGNALS = 500_000
MAX_KINDS = 50  # of signals. It stops a sender who puts an id or a meal's name into `kind`.
_FEWEST_BUCKETS = 32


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
    """Appends an entry for each event that is new, and says what became of each."""
    headers, owner = states.headers, news.owner
    if not len(owner):
        return Added(owner, news.imported, news.imported, {}, [])
    new = _as_entries(states, news, program_zone)
    outcome, place, other, flagged = _append_by_person(states, new, owner, limited)
    kept = _is_kept(outcome)
    headers["digest_until"][owner[kept]] = 0  # so that `digest` fits them again
    restated = ~kept & (flagged > 0)
    _add_flags(states, owner[restated], other[restated], flagged[restated])
    _note_what_changed(states, news, new, kept, program_zone)

    replaced = {i: [int(other[i])] for i in np.flatnonzero(outcome == CORRECTED).tolist()}
    added = Added(outcome, kept, restated, replaced, [])
    rows = np.flatnonzero(kept & (flagged > 0)).tolist()  # of sheets, about a time that had a row
    if not rows:
        return added
    rivals = [(i, news.events[i], int(owner[i]), int(place[i])) for i in rows]
    return _with_corrections(states, added, rivals, program_zone)


def _as_entries(states: States, news: News, program_zone: str) -> Table:
    own_zones = np.full(len(states), None)
    for zone, in_it in states.by_zone():
        own_zones[in_it & states.headers["own_zone"]] = zone
    new = entries_of(news.events, own_zones[news.owner].tolist(), program_zone)
    new["flags"] |= ~news.imported * np.uint16(DIRECT)
    return new


def _with_corrections(
    states: States, added: Added, rows: list[tuple[int, Event, int, int]], program_zone: str
) -> Added:
    """Retracts what earlier sheets said about the times of these rows."""
    stale, implied = corrections.implied(states, rows)
    added.outcome[[i for i in stale if added.outcome[i] == ADDED]] = CORRECTED
    whose = np.array([person for person, _ in implied], np.int64)
    retractions = News([each for _, each in implied], whose, np.zeros(len(whose)), whose >= 0)
    also = add(states, retractions, program_zone, limited=False)
    return added._replace(replaced=added.replaced | stale, retractions=retractions.where(also.kept))


def _append_by_person(states: States, new: Table, owner: Ints, limited: bool) -> Ints:
    """Groups the new entries by person, and appends them. Returns what `_compare` found for
    each, in the order of `new`."""
    order, arrivals = owner.argsort(kind="stable"), np.bincount(owner, minlength=len(states))
    rows, who = new.view(ROW).take(order), arrivals.nonzero()[0]
    limits = (MAX_ENTRIES, MAX_SIGNALS, MAX_NOTES, MAX_KINDS) if limited else (1 << 62,) * 4
    compared, bounds = np.empty((4, len(new)), np.int64), bounds_of(arrivals[who])
    for some in states.slices(who):
        own = bounds[some.start : some.stop + 1]
        theirs = slice(own[0], own[-1])
        compared[:, order[theirs]] = _append(states, who[some], rows[theirs], own - own[0], limits)
    return compared


def _append(states: States, who: Ints, new: Table, bounds: Ints, limits: tuple[int, ...]) -> Ints:
    """Adds those of the new entries that are to be kept. Returns what `_compare` found."""
    old = joined(states.entries.take(who))
    compared = _compare(*old, new.view(ENTRY), bounds, *limits)
    kept = _is_kept(compared[0])
    more = packed_after(*old, new[kept].view(ENTRY), bounds_of(kept)[bounds])
    states.entries.append(who, more)
    return compared


def _is_kept(outcome: Ints) -> Bools:
    kept: Bools = (outcome != DUPLICATE) & (outcome != OVERFLOW)
    return kept


def _add_flags(states: States, owner: Ints, place: Ints, flags: Ints) -> None:
    for person in set(owner.tolist()):
        table, theirs = table_of(states.entries[person]), owner == person
        np.bitwise_or.at(table["flags"], place[theirs], flags[theirs].astype(np.uint16))
        states.set_entries(person, table)


def _note_what_changed(
    states: States, news: News, new: Table, kept: Bools, program_zone: str
) -> None:
    """Keeps notes and sources, and marks the episodes that have to be read again."""
    headers, owner = states.headers, news.owner
    is_note = kept & (new["kind"] == NOTE)
    amends = kept & ((new["kind"] > NOTE) | (new["revision"] > 0))
    day = days_of(new)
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
    max_entries: int,
    max_signals: int,
    max_notes: int,
    max_kinds: int,
) -> Ints:
    """Holds each new entry against those before it. The answer has four rows:

    its outcome; its place in its history; the place of the entry that it repeats or revises; and
    flags, which are those that a repeat adds, or SHEET for a row whose time another row has too.
    """
    compared = np.zeros((4, len(new)), np.int64)
    longest = 0
    for person in range(len(bounds) - 1):
        longest = max(longest, bounds[person + 1] - bounds[person] + len(new))
    # Two hash tables, by key and by time. A bucket has its latest place, and each the one before.
    by_key = np.empty(2 * len(new) + _FEWEST_BUCKETS, np.int64)
    by_time = np.empty_like(by_key)
    key_before, time_before = np.empty(longest, np.int64), np.empty(longest, np.int64)
    origin, flags = np.empty(longest, np.int64), np.empty(longest, np.int64)
    names = np.empty(longest, np.int64)  # the codes of one person's signals, each once
    for person in range(len(bounds) - 1):
        first, size = bounds[person], bounds[person + 1] - bounds[person]
        buckets = _FEWEST_BUCKETS
        while buckets < new_bounds[person + 1] - new_bounds[person]:
            buckets *= 2
        by_key[:buckets], by_time[:buckets], old_size = -1, -1, size
        notes = signals = kinds = 0
        for at in range(size):
            entry = old[first + at]
            flags[at], notes = entry["flags"], notes + (entry["kind"] >= NOTE)
            if entry["signal"]:
                signals, kinds = signals + 1, _with(names, kinds, entry["signal"])
            its_key = _bucket(entry["key"], buckets)
            key_before[at], by_key[its_key] = by_key[its_key], at
            if entry["flags"] & SHEET:
                its_time = _bucket(entry["ms"], buckets)
                time_before[at], by_time[its_time] = by_time[its_time], at

        for i in range(new_bounds[person], new_bounds[person + 1]):
            entry, outcome, other, highest = new[i], ADDED, -1, -1
            its_key, its_time = _bucket(entry["key"], buckets), _bucket(entry["ms"], buckets)
            at = by_key[its_key]
            while at >= 0 and outcome != DUPLICATE:
                was = old[first + at] if at < old_size else new[origin[at]]
                if was["key"] == entry["key"]:
                    if was["revision"] > highest:
                        other, highest = at, was["revision"]
                    if was["revision"] == entry["revision"]:
                        outcome, other = DUPLICATE if _said(was) == _said(entry) else CONFLICT, at
                at = key_before[at]
            if outcome == ADDED and 0 <= highest < entry["revision"]:
                outcome = CORRECTED

            is_note, is_signal = entry["kind"] >= NOTE, entry["signal"] > 0
            more_kinds = _with(names, kinds, entry["signal"]) if is_signal else kinds
            if is_signal:
                full = signals >= max_signals or more_kinds > max(max_kinds, kinds)
            else:
                full = notes >= max_notes if is_note else size - notes - signals >= max_entries
            if outcome == DUPLICATE:
                compared[3, i] = entry["flags"] & ~flags[other]
                flags[other] |= entry["flags"]
                if compared[3, i] & SHEET:
                    time_before[other], by_time[its_time] = by_time[its_time], other
            elif full:
                outcome = OVERFLOW
            else:
                if entry["flags"] & SHEET:
                    at = by_time[its_time]
                    while at >= 0 and not compared[3, i]:
                        was = old[first + at] if at < old_size else new[origin[at]]
                        alike = was["kind"] // 4 == entry["kind"] // 4
                        if alike and was["ms"] == entry["ms"] and was["signal"] == entry["signal"]:
                            compared[3, i] = SHEET
                        at = time_before[at]
                    time_before[size], by_time[its_time] = by_time[its_time], size
                key_before[size], by_key[its_key] = by_key[its_key], size
                compared[1, i], origin[size], flags[size] = size, i, entry["flags"]
                size, notes = size + 1, notes + is_note
                signals, kinds = signals + is_signal, more_kinds
            compared[0, i], compared[2, i] = outcome, other
    return compared


@borrowing
def _with(names: Ints, count: int, name: int) -> int:
    """Puts the name after the first `count` unless it is among them. Returns the new count."""
    for at in range(count):
        if names[at] == name:
            return count
    names[count] = name
    return count + 1


@borrowing
def _bucket(number: int, buckets: int) -> int:
    mixed = np.uint64(number) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)
    return int(np.int64(mixed) & (buckets - 1))


@borrowing
def _said(entry: Any) -> tuple[Any, ...]:
    """All but its key, its revision, and what follows from the person's zone or from the sender."""
    what = entry["kind"], entry["signal"], np.float64(entry["value"]).view(np.int64)
    return (*what, entry["ms"], entry["clock"], entry["stated_offset"], entry["source"])
