"""FHIR, CloudEvents and the shapes of JSON, which are alike in a message and in a file."""

import base64
import json

import pytest

from streams.errors import Unreadable
from streams.events import messages
from streams.events.messages import read_message
from streams.monitor.history.log import gather
from tests.events.support import enrolments, rejected, visits, weights
from tests.support import PARSER, person, record

EVENT = record("weigh_in", 0, weight=80, unit="kg")


def parse(value):
    return read_message(value if isinstance(value, bytes) else json.dumps(value).encode(), PARSER)


def lines(*values):
    return "\n".join(map(json.dumps, values)).encode()


def observation(kg=80, loinc="29463-7", code="kg", **fields):
    return {
        "resourceType": "Observation",
        "id": "o1",
        "status": "final",
        "code": {"coding": [{"code": "local"}, {"system": "http://loinc.org", "code": loinc}]},
        "subject": {"reference": "Patient/p1"},
        "effectiveDateTime": "2025-01-06",
        "valueQuantity": {"value": kg, "unit": "lb", "code": code},
    } | fields


def appointment(status, **fields):
    actors = [{"actor": {"reference": each}} for each in ("Practitioner/d", "Patient/p1")]
    start = "2025-01-06T09:00:00Z"
    return {
        "resourceType": "Appointment",
        "id": "a1",
        "status": status,
        "start": start,
        "participant": actors,
    } | fields


def bundle(*resources):
    entries = [{"fullUrl": f"urn:uuid:{n}", "resource": each} for n, each in enumerate(resources)]
    return {"resourceType": "Bundle", "type": "collection", "entry": entries}


def cloud_event(**fields):
    return {"specversion": "1.0", "id": "1", "source": "/app", "type": "app.weighed"} | fields


PATIENT = {"resourceType": "Patient", "id": "p1", "gender": "female", "birthDate": "1974-01-07"}
SHAPES = [
    lines(EVENT),
    b"\xef\xbb\xbf" + lines(EVENT) + b"\r\n\r\n",
    json.dumps(EVENT, indent=2).encode(),
    json.dumps([EVENT], indent=2).encode(),
    lines([EVENT]),
    lines(cloud_event(data=EVENT)),
    lines([cloud_event(data=[EVENT])]),
    lines(cloud_event(data_base64=base64.b64encode(lines(EVENT)).decode())),
    lines(cloud_event(data=observation())),
    lines(observation(80_000, code="g")),
    lines(observation(subject={"reference": "https://ehr.example/r4/Patient/p1/_history/2"})),
    json.dumps(bundle(observation()), indent=1).encode(),
]


@pytest.mark.parametrize("body", SHAPES, ids=range(len(SHAPES)))
def test_every_shape_gives_the_same_weight(read, body):
    for parsed in (parse(body), read(body)):
        assert [(e.participant_id, e.time, e.kg) for e in parsed.events] == [
            ("p1", "2025-01-06", 80)
        ]
        assert parsed.rejections == []


@pytest.mark.parametrize("pack", [lines, lambda *all: lines(all), lambda *all: lines(bundle(*all))])
def test_rows_are_lines_or_places_and_other_resources_are_counted(read, pack):
    body = pack(
        observation(loinc="8867-4"), observation(3), {"resourceType": "Goal"}, observation()
    )
    parsed, reading = parse(body), read(body)
    assert (parsed.rows, parsed.skipped, reading.skipped) == ([4], 2, 2)
    assert list(rejected(parsed)) == list(rejected(reading)) == [2]
    assert json.loads(parsed.texts[0])["valueQuantity"]["value"] == 3


def test_a_damaged_first_line_costs_only_itself(read):
    body = b'{"type":"weigh_in",\n\xff\n' + lines(EVENT | {"participant_id": "Zoë"})
    for parsed in (parse(body), read(body.replace(b"\\u00eb", "ë".encode()))):
        assert (list(rejected(parsed)), weights(parsed)[0][0]) == ([1, 2], "Zoë")


def test_a_document_that_is_cut_short_is_refused_whole(read):
    body = json.dumps([EVENT, EVENT], indent=2).encode()[:-20]
    assert (parse(body).events, len(parse(body).rejections)) == ([], 1)
    with pytest.raises(Unreadable, match="not valid JSON"):
        read(body)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (b" ", "empty"),
        (observation(code="cm"), "valueQuantity.code"),
        (observation(subject={"reference": "Group/1"}), "Patient"),
        (observation(effectiveDateTime="2025-01"), "ISO"),
        (observation(valueQuantity={"value": 200, "code": "kg", "comparator": ">"}), "> 200"),
        (appointment("booked", participant=[]), "Patient"),
        (cloud_event(data_base64="?"), "no JSON"),
        (b"[" * 9 + b"]" * 9, "nested"),
        (b"[" * 100_000, "not valid JSON"),
        ([EVENT | {"note": "x" * 300_000}], "256,000 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_rejection_names_its_cause(value, cause):
    (rejection,) = parse(value).rejections
    assert cause in rejection.reason


def test_a_message_past_the_limit_is_not_parsed(monkeypatch):
    monkeypatch.setattr(messages, "MAX_MESSAGE_BYTES", 100)
    assert "at most 100 bytes" in parse(lines(EVENT, EVENT)).rejections[0].reason


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {}),
        ({"versionId": "9"}, {"versionId": "10"}),
        ({"lastUpdated": "2025-01-06T10:00:00+02:00"}, {"lastUpdated": "2025-01-06T09:00:00Z"}),
    ],
)
@pytest.mark.parametrize("status", ["amended", "corrected"])
def test_an_amended_observation_replaces_in_any_order(first, second, status):
    events = parse([observation(81, status=status, meta=second), observation(meta=first)]).events
    for order in (events, events[::-1]):
        assert (person(order).summary.weigh_ins, person(order).summary.last_kg) == (1, 81)


@pytest.mark.parametrize("status", ["entered-in-error", "cancelled"])
def test_an_observation_in_error_is_retracted(status):
    events = parse([observation(), observation(status=status, valueQuantity=None)]).events
    assert person(events).summary.weigh_ins == 0


@pytest.mark.parametrize(
    ("status", "ours"),
    [
        *[(status, "attended") for status in ("fulfilled", "arrived", "checked-in")],
        *[("noshow", "missed"), ("booked", "scheduled"), ("cancelled", "cancelled")],
    ],
)
def test_appointments(status, ours):
    assert visits(parse(appointment(status)), "p1") == [("01-06T09:00:00Z", ours)]


def test_an_appointment_moves_on_without_versions():
    events = parse(
        [appointment("fulfilled"), appointment("booked"), appointment("proposed")]
    ).events
    assert gather(events, "UTC").histories()[0].conflicts() == []
    assert person(events).summary.last_active is not None
    in_error = parse(appointment("entered-in-error")).events
    assert person(events + in_error).summary.last_active is None


def test_a_patient_gives_a_profile_as_of_their_first_event(read):
    body = lines(bundle(PATIENT, observation(subject={"reference": "urn:uuid:0"})))
    for parsed in (parse(body), read(body), read(lines(PATIENT, observation()))):
        details = enrolments(parsed)["p1"]
        assert (details.time, details.profile) == ("2025-01-06", {"sex": "female", "age": 50})


def test_a_patient_sent_again_does_not_restart_someone_who_left():
    again = PATIENT | {"meta": {"lastUpdated": "2025-03-01T00:00:00Z"}}
    events = parse([EVENT, record("exited", 1)]).events + parse(again).events
    assert person(events).summary.status == "exited"


@pytest.mark.parametrize("spelled", [str.upper, str.lower, " {} ".format])
@pytest.mark.parametrize(
    "word", ["Bundle", "Observation", "29463-7", "entered-in-error", "entry", "coding", "status"]
)
def test_a_padded_or_recased_keyword_of_fhir_reads_the_same(word, spelled):
    entries = [{"resource": observation(status=each)} for each in ("final", "entered-in-error")]
    text = json.dumps({"resourceType": "Bundle", "entry": entries})
    clean, typed = (
        read_message(text.replace(f'"{word}"', f'"{each}"').encode(), PARSER)
        for each in (word, spelled(word))
    )
    assert f'"{word}"' in text
    assert (len(typed.events), typed) == (2, clean)


def test_a_full_stop_after_a_weights_code_changes_nothing():
    text = json.dumps(observation())
    clean, typed = (
        read_message(each.encode(), PARSER) for each in (text, text.replace("29463-7", "29463-7."))
    )
    assert ("29463-7" in text, len(typed.events), typed) == (True, 1, clean)
