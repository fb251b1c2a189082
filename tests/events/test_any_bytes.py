"""Whatever comes in, the answer is events, rejections or a refusal: never another exception."""

import copy
import json
import random
from contextlib import suppress

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streams.errors import Unreadable
from streams.events.messages import read_message
from streams.monitor.history.log import gather
from tests.events import test_exports as exports
from tests.events import test_groups as groups
from tests.events.support import xlsx, zipped
from tests.events.test_messages import EVENT, PATIENT, SHAPES, appointment, bundle, observation
from tests.support import PARSER, record

META = {"meta": {"versionId": "1", "lastUpdated": "2025-01-06T00:00:00Z"}}
DOCUMENTS = [
    *map(json.loads, SHAPES[2:]),
    EVENT | {"timezone": "Europe/Paris", "event_id": "e", "revision": 1, "sheet": ["a"]},
    record("enrolled", 0, starts_on="2025-01-06", ends_on="2025-06-01", profile={"age": 5}),
    record("paused", 0, until="2025-02-01"),
    bundle(PATIENT | META, appointment("booked", **META), observation(**META)),
    appointment("entered-in-error"),
]
AWKWARD = [
    *(None, True, -1, 10**30, 1e308, "", " ", "\x00", "\ud800", "9" * 5000, "../x", "nan", "²"),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "9999-12-31", "America"),
    *([], [[]], [None], {}, {"resourceType": []}, {"specversion": 1, "data": "{"}),
]
FILES = [
    *(exports.WITHINGS.format("kg"), exports.EUFY, exports.FITBIT, exports.APPLE, groups.SHEET),
    groups.dprp(*groups.REGULAR, groups.session("a", 99, "01/07", "MU")),
    "member;enrolled_on;ends_on;dob;timezone\n1;16 Jan 2025;20250601;29/02/68;UTC\n",
    "id,date,time,weight,unit,status,revision,coach\n1,45673,8:30 pm,13st 2,st,DNA,1,Kim\n",
    xlsx(A=[["member", "date", "kg"], [1, "2025-01-06", 80]]),
    zipped({"export.xml": exports.APPLE}),
    SHAPES[-1],
]


def check(parsed):
    """What is accepted can also be stored and sent on."""
    for event in parsed.events:
        gather([event], "Asia/Tokyo")
        assert PARSER.json(msgspec.json.encode(event)) == event
    msgspec.json.encode(parsed.rejections)


@settings(max_examples=600)
@given(
    st.sampled_from([b"", *SHAPES]), st.binary(max_size=60), st.integers(0, 400), st.integers(0, 9)
)
def test_no_bytes_make_the_parser_raise(body, noise, place, cut):
    check(read_message(body[:place] + noise + body[place + cut :], PARSER))


def paths(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from paths(value[key], (*path, key))


@pytest.mark.parametrize("document", DOCUMENTS, ids=range(len(DOCUMENTS)))
def test_no_value_in_any_field_makes_the_parser_raise(document):
    for *parents, last in list(paths(document))[1:]:
        for value in AWKWARD:
            inner = changed = copy.deepcopy(document)
            for key in parents:
                inner = inner[key]
            inner[last] = value
            check(read_message(json.dumps(changed).encode(), PARSER))


@pytest.mark.parametrize("content", FILES, ids=range(len(FILES)))
def test_a_damaged_file_is_read_or_refused(read, content):
    seeded = random.Random(5)
    pieces = [*(bytes([byte]) for byte in b'\x00\xff\n\r",;-/:. 09'), "²".encode(), b"9" * 30, b""]
    for _ in range(120):
        data = bytearray(content if isinstance(content, bytes) else content.encode())
        for _ in range(seeded.randint(1, 4)):
            place = seeded.randrange(len(data))
            data[place : place + seeded.randint(0, 2)] = seeded.choice(pieces)
        with suppress(Unreadable):
            check(read(bytes(data), participant="me", unit="kg"))
