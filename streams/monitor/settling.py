"""Works out afresh which events are void or confirmed, so that their order cannot matter."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from streams.events.identity import event_key, id_key
from streams.events.schema import Confirmed, Note, Retracted
from streams.monitor.entries import CONFIRMED, ENTRY, SHEET, STAFF, VOID


class Settled(NamedTuple):
    notes: list[Note]
    void_notes: list[Note]
    marked: set[bytes]
    entries: bytes


def settle(every_note: list[Note], entries: bytes, names: list[tuple[int, str, int]]) -> Settled:
    notes = [(event_key(note), note) for note in every_note]
    table = np.frombuffer(entries, ENTRY).copy()
    revisions = np.zeros(len(table), np.int64)
    newest: defaultdict[bytes, int] = defaultdict(int)
    for index, name, revision in names:
        if revision:
            revisions[index] = revision
            newest[id_key(name)] = max(newest[id_key(name)], revision)
    for key, note in notes:
        newest[key] = max(newest[key], note.revision)
    current = [(key, note) for key, note in notes if note.revision == newest[key]]

    # A retraction can itself be retracted, which brings its target back.
    undone = _targets(current, Retracted, unless=set())
    retracted = _targets(current, Retracted, unless=undone)
    confirmed = _targets(current, Confirmed, unless=retracted)
    in_force = [note for key, note in current if key not in retracted]
    void_notes = [n for key, n in notes if key in retracted or n.revision < newest[key]]
    marked = {key for key, _ in notes} | undone | confirmed

    def having(keys: set[bytes]) -> np.ndarray:
        return np.isin(table["key"], np.frombuffer(b"".join(keys), "<u8"))

    void = having(retracted)
    for key, revision in newest.items():
        if revision:
            void |= having({key}) & (revisions < revision)
    table["flags"] = table["flags"] & (STAFF | SHEET) | void * VOID | having(confirmed) * CONFIRMED
    return Settled(in_force, void_notes, marked, table.tobytes())


def _targets(
    notes: list[tuple[bytes, Note]], kind: type[Retracted | Confirmed], unless: set[bytes]
) -> set[bytes]:
    return {id_key(n.target_id) for key, n in notes if isinstance(n, kind) and key not in unless}
