"""Entries come back from a state as they went in, though their second halves are left out."""

from zoneinfo import available_timezones

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from streams.monitor.blobs import Blobs
from streams.monitor.history.entries import ENTRY, code, joined, packed, packed_after

entries = st.lists(st.tuples(st.integers(-(2**50), 2**50), st.integers(0, 1), st.integers(0, 1)))


def table(rows):
    made = np.zeros(len(rows), ENTRY)
    made[["ms", "revision", "flags"]] = rows or made[["ms", "revision", "flags"]]
    return made


@given(st.lists(st.tuples(entries, entries), min_size=1, max_size=4))
def test_adding_to_packed_entries_is_packing_them_all(people):
    olds, news = ([packed(table(each[side])) for each in people] for side in (0, 1))
    added = packed_after(*joined(Blobs.of(olds)), *joined(Blobs.of(news)))
    whole = [old + more for old, more in zip(olds, added, strict=True)]
    assert whole == [packed(table(old + new)) for old, new in people]
    everyone = table([row for old, new in people for row in old + new])
    assert joined(Blobs.of(whole))[0].tobytes() == everyone.tobytes()


def test_a_run_of_like_entries_takes_half_the_room():
    assert len(packed(table([(ms, 0, 0) for ms in range(100)]))) == 101 * ENTRY.itemsize // 2


@given(entries, entries)
def test_entries_are_read_from_inside_a_loaded_value_and_from_what_was_added(old, new):
    stored = packed(table(old))
    (added,) = packed_after(*joined(Blobs.of([stored])), *joined(Blobs.of([packed(table(new))])))
    blobs = Blobs.within([b"odd" + stored + b"header"] * 2, 3, 3 + len(stored))
    blobs.append(np.array([0]), [added])
    assert list(blobs) == [blobs[0], blobs[1]] == [packed(table(old + new)), stored]
    assert joined(blobs)[0].tobytes() == table(old + new + old).tobytes()


def test_no_two_zones_share_a_code():
    zones = available_timezones()
    assert len(set(map(code, zones))) == len(zones) > 300
