import json

import pytest

from streams.events.identity import event_id
from streams.events.messages import read_message
from streams.events.parse import BadEvent, Parser
from streams.events.times import to_day
from tests.support import on, record, weigh

parser = Parser(today=to_day(on(10)))


def parse(type="weigh_in", day=0, **fields):
    if type == "weigh_in":
        fields = {"weight": 80, "unit": "kg"} | fields
    return parser.json(json.dumps(record(type, day) | fields).encode())


@pytest.mark.parametrize(
    ("weight", "unit", "kg"),
    [
        (80, "kg", 80),
        (201.4, "lb", 91.3535),
        (13, "st", 82.5538),
        (80500, "g", 80.5),
        (200, "LBS", 90.7185),
    ],
)
def test_units(weight, unit, kg):
    assert parse(weight=weight, unit=unit).kg == pytest.approx(kg, abs=1e-4)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"weight": 3.1}, "outside 30-400 kg"),
        ({"weight": 0}, "outside 30-400 kg"),
        ({"weight": 900, "unit": "lb"}, "outside 67-881 lb"),
        ({"weight": "heavy"}, "weight"),
        ({"unit": None}, "unit"),
        ({"time": 0}, "time"),
        ({"time": "0"}, "not an ISO date"),
        ({"time": "1999-12-31"}, "before 2000"),
        ({"time": "2099-01-01"}, "after tomorrow"),
        ({"time": "9999-12-31T23:59:59-23:00"}, "after tomorrow"),
        ({"day": 12}, "after tomorrow"),
        ({"participant_id": " "}, "participant_id"),
        ({"participant_id": "a\x00b"}, "control character"),
        ({"type": "hiccup"}, "hiccup"),
        ({"type": "enrolled", "timezone": "Mars/Olympus"}, "time zone"),
        ({"type": "enrolled", "starts_on": "2025-02-01", "ends_on": "2025-01-01"}, "ends_on"),
        ({"type": "paused", "until": "2024-01-01"}, "before the pause"),
        ({"type": "appointment", "status": "attended", "day": 30}, "after tomorrow"),
        ({"type": "appointment", "status": "scheduled", "time": "2099-01-01"}, "three years"),
    ],
)
def test_a_rejection_names_its_cause(fields, cause):
    with pytest.raises(BadEvent, match=cause):
        parse(**fields)


def test_late_today_tomorrow_and_bookings_are_accepted():
    assert parse(time=f"{on(10)}T23:59:59").kg == parse(day=11).kg == 80
    assert parse("appointment", 200, status="scheduled").status == "scheduled"


def test_ids_are_text_without_padding():
    assert [parse(participant_id=id).participant_id for id in (7, "007", " p1 ")] == [
        "7",
        "007",
        "p1",
    ]


def test_a_bad_line_costs_only_itself():
    good = json.dumps(record("resumed", 0)).encode()
    parsed = read_message(b"\n".join([good, b"", b"{oops", b"[" * 100_000, b"\xff", good]), parser)
    assert [each.row for each in parsed.rejections] == [3, 4, 5]
    assert parsed.rows == [1, 6]


def test_a_derived_id_follows_the_content_and_not_its_spelling():
    utc, paris = weigh(0, 80, clock="T07:00:00Z"), weigh(0, 80, clock="T08:00+01:00")
    assert event_id(utc) == event_id(paris) != event_id(weigh(0, 80.1, clock="T07:00:00Z"))


def test_a_number_too_long_to_store_is_refused_by_name():
    assert parse("enrolled", profile={"mrn": 2**64 - 1}).profile == {"mrn": 2**64 - 1}
    with pytest.raises(BadEvent, match=r"profile\.mrn is too long"):
        parse("enrolled", profile={"mrn": 2**64})
