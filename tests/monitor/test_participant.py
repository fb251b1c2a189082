from zlib import crc32

import msgspec
import pytest
from msgspec.structs import astuple, replace

from streams.format import HEADER, bulk_size
from streams.monitor.features import features
from streams.monitor.history import Outcome
from streams.monitor.participant import Participant
from streams.monitor.summary import summarise
from tests.support import cohort_of, event, losing, person


def test_a_state_with_other_older_entries_is_damage_and_not_a_history():
    participant = person(losing(40))
    packed = bytearray(participant.pack())
    assert Participant.unpack(bytes(packed)) == participant
    packed[HEADER.size + 20] ^= 1  # inside the first weight
    with pytest.raises(msgspec.DecodeError):
        Participant.unpack(bytes(packed))


@pytest.mark.parametrize("cut", [0, 3, 32, 70])
def test_a_state_without_a_timeline_opens_wherever_its_bulk_ends(cut):
    participant = person([event("enrolled", 0, coach="c1"), *losing(40), event("paused", 40)])
    history = participant.history
    bulk = HEADER.pack(1, cut, 0) + history.entries[:cut]
    bare = astuple(replace(history, recent_entries=history.entries[cut:]))[:9]
    rest = msgspec.msgpack.encode([bare, *astuple(participant)[1:]])
    opened = Participant.unpack(bulk + rest + crc32(bulk).to_bytes(4, "little")).history
    assert (opened.events(), opened.timeline) == (history.events(), history.timeline)
    assert {opened.add(each) for each in history.events()} == {Outcome.DUPLICATE}


def test_the_stored_fields_that_every_reader_of_format_1_knows_keep_their_places():
    participant = person([event("enrolled", 0), *losing(40, source="scale")])
    history, state = participant.history, participant.pack()
    _, older, _ = HEADER.unpack_from(state)
    stored = msgspec.msgpack.decode(state[bulk_size(state) : -4])[0]
    notes, recent = msgspec.to_builtins(history.notes), history.entries[older:]
    known = ["p1", "UTC", False, recent, b"", [["scale", None]], notes, [], [*history.marked]]
    assert stored[:9] == known


def test_a_damaged_note_is_noticed_though_a_weigh_in_would_not_read_it():
    state = person([event("enrolled", 0), *losing(3)]).pack()
    with pytest.raises(msgspec.DecodeError):
        Participant.unpack(state.replace(b"enrolled", b"enrollex", 1))


def test_the_latest_enrolment_has_the_last_word_on_name_and_age():
    first = event("enrolled", 0, profile={"name": "Ann", "Age": "50 years", "smoker": True})
    later = event("enrolled", 5, profile={"name": "Anne", "Age": None, "DOB": "1960-01-01"})
    for until, name, age in [(4, "Ann", 50), (5, "Anne", 65)]:
        cohort = cohort_of([first, later], until=until)
        assert (summarise(cohort)[0].name, features(cohort)["age"]) == (name, age)
        assert (cohort.known_of(0)["age"], cohort.profile(0)["smoker"]) == (age, True)
