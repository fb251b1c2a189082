"""A later version of a table corrects the earlier one.

The log keeps both rows. The retraction of the earlier is worked out here, in the order in which
the rows were recorded, and so is the same each time that a state is rebuilt.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from streams.events.identity import id_key
from streams.events.schema import Event, Retracted
from streams.events.sheets import contradicts, takes_back_the_weight
from streams.monitor.history.entries import NOTE, RETRACTION, SHEET, table_of, targets
from streams.monitor.states import States

Row = tuple[int, Event, int, int]  # its number among the news, the event, its owner, and its place

_WEIGHTS = 0  # kinds come in fours: units of weight, outcomes of a visit, and notes


def implied(
    states: States, rows: Sequence[Row]
) -> tuple[dict[int, list[int]], list[tuple[int, Event]]]:
    """The places that each new row corrects, and the retractions that say so with their owners."""
    theirs: defaultdict[int, dict[int, tuple[int, Event]]] = defaultdict(dict)
    for number, event, person, place in rows:
        theirs[person][place] = number, event
    stale, retractions = dict[int, list[int]](), list[tuple[int, Event]]()
    for person, new in theirs.items():
        for number, places, implies in _walk(states, person, new):
            stale[number] = places
            retractions += [(person, each) for each in implies]
    return stale, retractions


def _walk(
    states: States, person: int, new: dict[int, tuple[int, Event]]
) -> Iterator[tuple[int, list[int], list[Retracted]]]:
    table = table_of(states.entries[person])
    keys, about = table["key"].tolist(), targets(table).tolist()
    places = np.flatnonzero(table["kind"] == NOTE).tolist()
    notes = dict(zip(places, states.details_of(person).notes, strict=True))
    slots: defaultdict[tuple[int, ...], list[int]] = defaultdict(list)
    retractions: defaultdict[int, list[int | None]] = defaultdict(list)  # their keys, by target

    def standing(slot: tuple[int, ...], spared: set[int]) -> list[int]:
        return [
            place
            for place in slots[slot]
            if keys[place] not in spared
            and all(each in retractions for each in retractions.get(keys[place], ()))
        ]

    columns = table[["kind", "ms", "clock", "source", "signal", "flags"]].tolist()
    for place, (kind, *when, flags) in enumerate(columns):
        if place in new:
            number, row = new[place]
            spared = {keys[place], *map(_number, row.sheet or ())}
            stale = standing((kind // 4, *when), spared)
            if place in notes:
                stale = [old for old in stale if contradicts(notes[place], notes.get(old))]
            if stale and takes_back_the_weight(row):
                stale += standing((_WEIGHTS, *when), spared)
            if stale:
                yield number, stale, [_retraction(row, keys[old]) for old in stale]
            for old in stale:
                retractions[keys[old]].append(None)
        if kind == RETRACTION:
            retractions[about[place]].append(keys[place])
        elif flags & SHEET:
            slots[kind // 4, *when].append(place)


def _retraction(row: Event, key: int) -> Retracted:
    target = key.to_bytes(8, "little").hex()
    return Retracted(participant_id=row.participant_id, time=row.time, target_id=target)


def _number(event_id: str) -> int:
    return int.from_bytes(id_key(event_id), "little")
