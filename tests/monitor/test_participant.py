import msgspec
import pytest

from streams.format import HEADER
from streams.monitor.participant import Participant
from tests.support import losing, person


def test_a_state_with_other_older_entries_is_damage_and_not_a_history():
    participant = person(losing(40))
    packed = bytearray(participant.pack())
    assert Participant.unpack(bytes(packed)) == participant
    packed[HEADER.size + 20] ^= 1  # inside the first weight
    with pytest.raises(msgspec.DecodeError):
        Participant.unpack(bytes(packed))
